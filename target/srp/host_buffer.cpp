#include "target/srp/host_buffer.h"

namespace rdmatgt::srp {
namespace {

HostBuffer::Segment segment_of(const MemoryDescriptor& descriptor) {
  return {{descriptor.address.value(), descriptor.key.value()}, descriptor.bytes.value()};
}

}  // namespace

bool HostBuffer::parse(Bytes iu, size_t& offset, BufferFormat format, uint8_t count,
                       std::optional<uint16_t> immediate_offset) {
  bytes_ = 0;
  immediate_ = {};
  external_table_.reset();
  segments_.clear();
  switch (format) {
    case BufferFormat::kNone: return true;
    case BufferFormat::kDirect: {
      const auto descriptor = read_wire<MemoryDescriptor>(iu, offset);
      if (!descriptor) return false;
      offset += sizeof(MemoryDescriptor);
      bytes_ = descriptor->bytes.value();
      segments_.emplace_back() = segment_of(*descriptor);
      return true;
    }
    case BufferFormat::kIndirect: return parse_indirect(iu, offset, count);
    case BufferFormat::kImmediate:
      return immediate_offset && parse_immediate(iu, offset, *immediate_offset);
  }
  return false;
}

bool HostBuffer::parse_indirect(Bytes iu, size_t& offset, uint8_t count) {
  const auto descriptor = read_wire<IndirectDescriptor>(iu, offset);
  if (!descriptor) return false;
  const size_t start = offset + sizeof(IndirectDescriptor);
  const size_t included_bytes = count * sizeof(MemoryDescriptor);
  const Segment table = segment_of(descriptor->table);
  if (included_bytes > iu.size() - start || table.bytes % sizeof(MemoryDescriptor) != 0 ||
      table.bytes / sizeof(MemoryDescriptor) > kSegmentsMax) {
    return false;
  }
  offset = start + included_bytes;
  bytes_ = descriptor->total_bytes.value();
  if (table.bytes <= included_bytes) return load_table(iu.subspan(start, table.bytes));
  external_table_ = table;
  return true;
}

bool HostBuffer::parse_immediate(Bytes iu, size_t& offset, uint16_t data_offset) {
  const auto length = read_wire<Be32>(iu, offset);
  offset += sizeof(Be32);
  if (!length || data_offset < offset || data_offset > iu.size() ||
      length->value() > iu.size() - data_offset) {
    return false;
  }
  bytes_ = length->value();
  immediate_ = iu.subspan(data_offset, bytes_);
  return true;
}

bool HostBuffer::load_table(Bytes table) {
  external_table_.reset();
  uint64_t total = 0;
  for (size_t at = 0; const auto entry = read_wire<MemoryDescriptor>(table, at);
       at += sizeof(MemoryDescriptor)) {
    total += segments_.emplace_back(segment_of(*entry)).bytes;
  }
  return total == bytes_;
}

}  // namespace rdmatgt::srp
