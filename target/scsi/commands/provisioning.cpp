#include <algorithm>

#include "target/scsi/commands/block_range.h"
#include "target/scsi/commands/handlers.h"
#include "target/scsi/commands/limits.h"
#include "target/scsi/commands/parameter_data.h"

// Thin provisioning and WRITE SAME (SBC-3, 4.7).
namespace rdmatgt::scsi {
namespace {

using volume::IoStatus;
using volume::Range;

constexpr uint64_t kZeroStepBytesMax = 256 * kMiB;
constexpr Duration kQuickStep = std::chrono::milliseconds(2);
constexpr uint32_t kZeroBufferBytes = 256 * kKiB;
constexpr size_t kStatusDescriptorsMax = 256;

// A step holds the file's lock, so steps grow only while they are quick, as they are over holes.
Async<Outcome> zero_range(Command& command, Range range, bool deallocate) {
  Outcome outcome;
  uint64_t step = 4 * kStepBytes;
  for (uint64_t at = range.offset; at < range.end();) {
    const bool paced = !deallocate && command.is_limited();
    if (paced) step = kStepBytes;
    // Steps end on page boundaries, or a hole would leave a page behind at each.
    const Range piece{at, std::min(range.end() - at, step - at % kPhysicalBlockBytes)};
    if (paced) outcome = co_await command.pace(piece.length);
    if (outcome.good()) outcome = begin_write(command, piece);
    if (!outcome.good()) co_return outcome;
    const Instant start = command.executor().now();
    const IoStatus status = co_await command.volume().zero(command.executor(), piece, deallocate,
                                                           command.buffer(kZeroBufferBytes));
    if (status != IoStatus::kOk) co_return write_outcome(status);
    const bool quick = command.executor().now() - start < kQuickStep;
    step = std::clamp<uint64_t>(quick ? step * 2 : step / 2, kStepBytes, kZeroStepBytesMax);
    at = piece.end();
  }
  co_return outcome;
}

Async<Outcome> fill_range(Command& command, Range range, const ByteVector& block) {
  const uint32_t step = std::min<uint64_t>(range.length, kStepBytes);
  Outcome outcome = co_await command.take_work_buffer(step);
  if (!outcome.good()) co_return outcome;
  for (size_t at = 0; at < step; at += block.size()) {
    std::copy_n(block.data(), block.size(), command.buffer(step).subspan(at).begin());
  }
  for (uint64_t at = range.offset; at < range.end(); at += step) {
    const Range piece{at, std::min<uint64_t>(range.end() - at, step)};
    if (command.is_limited()) outcome = co_await command.pace(piece.length);
    if (outcome.good()) outcome = begin_write(command, piece);
    if (!outcome.good()) co_return outcome;
    const IoStatus status = co_await command.volume().fill(
        command.executor(), at, command.buffer(piece.length), block.size());
    if (status != IoStatus::kOk) co_return write_outcome(status);
  }
  co_return outcome;
}

Outcome parse_unmap_list(const Command& command, Bytes list, std::vector<Range>& ranges) {
  constexpr size_t kHeaderBytes = 8;
  constexpr size_t kDescriptorBytes = 16;
  if (list.size() < kHeaderBytes) return sense::kParameterListLength;
  // A last descriptor that is cut short is ignored.
  const size_t count =
      std::min<size_t>(load_be<2>(list, 2), list.size() - kHeaderBytes) / kDescriptorBytes;
  if (count > kUnmapDescriptorsMax) return sense::kInvalidFieldInParameters;
  for (size_t i = 0; i < count; ++i) {
    const size_t at = kHeaderBytes + i * kDescriptorBytes;
    const BlockRange blocks{load_be<8>(list, at), load_be<4>(list, at + 8)};
    if (!blocks.fits(command.state().blocks)) return sense::kLbaOutOfRange;
    ranges.push_back(blocks.in_bytes(command.block_bytes()));
  }
  return {};
}

}  // namespace

Async<Outcome> write_same(Command& command) {
  constexpr uint8_t kUnmap = 0x08;
  const uint8_t flags = command.cdb()[1];
  const uint8_t no_data = cdb_bytes_of(command.cdb()[0]) == 16 ? 0x01 : 0;
  if ((flags & ~(kUnmap | no_data)) != 0) co_return invalid_cdb_field(1);
  const BlockRange blocks = BlockRange::of(command.cdb());
  if (!blocks.fits(command.state().blocks)) co_return sense::kLbaOutOfRange;
  // A count of 0 would otherwise wipe the rest of the disk.
  if (blocks.blocks == 0) co_return invalid_cdb_field(blocks.count_field);
  const uint32_t data_bytes = (flags & no_data) != 0 ? 0 : command.block_bytes();
  if (command.task().out_bytes != data_bytes) co_return sense::kInvalidFieldInCommandIu;
  Outcome outcome = co_await command.receive(data_bytes);
  if (!outcome.good()) co_return outcome;

  const Bytes received = command.buffer(data_bytes);
  const ByteVector block(received.begin(), received.end());
  const Range range = blocks.in_bytes(command.block_bytes());
  // Unmapped blocks read as zeros, so any other pattern has to be written.
  if (std::ranges::any_of(block, [](uint8_t byte) { return byte != 0; })) {
    outcome = co_await fill_range(command, range, block);
  } else {
    const bool deallocate = (flags & kUnmap) != 0 && command.state().thin;
    outcome = co_await command.take_work_buffer(kZeroBufferBytes);
    if (outcome.good()) outcome = co_await zero_range(command, range, deallocate);
  }
  if (outcome.good()) outcome = co_await command.commit(false);
  co_return outcome;
}

Async<Outcome> unmap(Command& command) {
  if (!command.state().thin) co_return sense::kInvalidOpcode;
  if ((command.cdb()[1] & 0x01) != 0) co_return invalid_cdb_field(1);  // ANCHOR
  const uint32_t list_bytes = load_be<2>(command.cdb(), 7);
  Outcome outcome = co_await command.receive(list_bytes);
  if (!outcome.good() || list_bytes == 0) co_return outcome;
  std::vector<Range> ranges;
  outcome = parse_unmap_list(command, command.buffer(list_bytes), ranges);
  if (outcome.good()) outcome = co_await command.take_work_buffer(kZeroBufferBytes);
  for (const Range& range : ranges) {
    if (outcome.good()) outcome = co_await zero_range(command, range, true);
  }
  if (outcome.good()) outcome = co_await command.commit(false);
  co_return outcome;
}

Async<Outcome> get_lba_status(Command& command) {
  const uint32_t block_bytes = command.block_bytes();
  const uint64_t capacity = command.state().blocks;
  const uint32_t allocation_bytes = load_be<4>(command.cdb(), 10);
  uint64_t lba = load_be<8>(command.cdb(), 2);
  if (lba >= capacity) co_return sense::kLbaOutOfRange;

  ParameterData data;
  data.zeros(8);
  const size_t room = std::clamp<size_t>(allocation_bytes, 24, 8 + 16 * kStatusDescriptorsMax);
  while (lba < capacity && data.size() + 16 <= room) {
    const Outcome begun = command.begin_disk();
    if (!begun.good()) co_return begun;
    const BlockRange rest{lba, std::min<uint64_t>(capacity - lba, 1U << 31)};
    const Range range = rest.in_bytes(block_bytes);
    volume::Extent extent{true, range.length};
    if (command.state().thin) extent = co_await command.volume().extent(command.executor(), range);
    // A block that is partly mapped is mapped.
    const bool mapped = extent.mapped || extent.length < block_bytes;
    const uint64_t blocks =
        (mapped ? round_up(extent.length, block_bytes) : extent.length) / block_bytes;
    data.put<8>(lba).put<4>(blocks).put<1>(mapped ? 0 : 1).zeros(3);
    lba += blocks;
  }
  co_return command.reply(data.set_length<4>(0).bytes(), allocation_bytes);
}

}  // namespace rdmatgt::scsi
