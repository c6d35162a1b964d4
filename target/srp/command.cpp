#include "target/srp/command.h"

#include <algorithm>

#include "target/srp/connection.h"

namespace rdmatgt::srp {
namespace {

// A command with more segments moves them in turns, which bounds what a channel has to hold.
constexpr unsigned kSegmentsPerTurn = 64;

std::optional<scsi::Attribute> attribute_of(uint8_t field) {
  switch (field & 0x07) {
    case 0: return scsi::Attribute::kSimple;
    case 1: return scsi::Attribute::kHeadOfQueue;
    case 2: return scsi::Attribute::kOrdered;
    case 4: return scsi::Attribute::kAca;
    default: return std::nullopt;
  }
}

}  // namespace

bool Command::parse(const CommandIu& header, Bytes iu) {
  size_t offset = sizeof(CommandIu) + (header.more_cdb_bytes & ~3U);
  const auto known_attribute = attribute_of(header.attribute);
  if (!known_attribute || offset > iu.size() ||
      !out_.parse(iu, offset, BufferFormat(header.formats >> 4), header.out_count,
                  connection_.terms().immediate_offset) ||
      !in_.parse(iu, offset, BufferFormat(header.formats & 0x0f), header.in_count, std::nullopt)) {
    return false;
  }
  lun = header.lun.value();
  cdb = header.cdb;
  attribute = *known_attribute;
  out_bytes = out_.bytes();
  in_bytes = in_.bytes();
  return true;
}

void Command::start(const CommandIu& header, Bytes iu) {
  tag = header.tag.value();
  received_bytes = 0;
  if (!parse(header, iu)) {
    // SRP has a response code for this, but ib_srp would take it for success.
    out_bytes = in_bytes = 0;
    fail_with(scsi::sense::kInvalidFieldInCommandIu);
    send_status(nullptr);
    return connection_.release(*this);
  }
  scsi::Session& session = connection_.session();
  const Bytes data = out_.immediate_data();
  if (!data.empty() && session.stage(*this, static_cast<uint32_t>(data.size()))) {
    std::copy_n(data.data(), data.size(), buffer.data());
  }
  session.submit(*this);
}

bool Command::is_mute() const { return silent() || connection_.ending(); }

Async<scsi::Sense> Command::load_table(HostBuffer& host) {
  const HostBuffer::Segment table = *host.external_table();
  const Buffer copy = connection_.buffers().acquire(table.bytes);
  if (!copy) co_return scsi::sense::kDataPhaseError;
  connection_.channel().read(copy.slice(0, table.bytes), table.memory, this);
  const bool ok = co_await completed_.wait();
  if (!ok) co_return scsi::sense::kDataPhaseError;
  co_return host.load_table(copy.first(table.bytes)) ? scsi::sense::kNone
                                                     : scsi::sense::kInvalidFieldInCommandIu;
}

// Moves those bytes of the buffer. The last writes to the initiator are only started, so that the
// status can join their chain; after a failure nothing is under way.
Async<scsi::Sense> Command::move_data(Direction direction, uint32_t begin, uint32_t end) {
  HostBuffer& host = direction == Direction::kOut ? out_ : in_;
  if (host.external_table() && !is_mute()) {
    const scsi::Sense problem = co_await load_table(host);
    if (problem != scsi::sense::kNone) co_return problem;
  }
  if (is_mute()) co_return scsi::sense::kDataPhaseError;

  uint32_t segment_end = 0;
  unsigned started = 0;
  for (const HostBuffer::Segment& segment : host.segments()) {
    const uint32_t segment_begin = std::exchange(segment_end, segment_end + segment.bytes);
    const uint32_t from = std::max(begin, segment_begin);
    const uint32_t to = std::min(end, segment_end);
    if (from >= to) continue;
    const BufferSlice local = buffer.slice(from, to - from);
    const cm::RemoteMemory remote{segment.memory.address + (from - segment_begin),
                                  segment.memory.key};
    const bool waits = to == end ? direction == Direction::kOut : ++started % kSegmentsPerTurn == 0;
    if (direction == Direction::kOut) {
      connection_.channel().read(local, remote, waits ? this : nullptr);
    } else {
      connection_.channel().write(local, remote, waits ? this : nullptr);
    }
    if (waits) {
      const bool ok = co_await completed_.wait();
      if (!ok || is_mute()) co_return scsi::sense::kDataPhaseError;
    }
    if (to == end) co_return scsi::sense::kNone;
  }
  co_return begin >= end ? scsi::sense::kNone : scsi::sense::kInvalidFieldInCommandIu;
}

Async<> Command::receive_data(uint32_t end_bytes) {
  CHECK(end_bytes <= out_bytes);
  const scsi::Sense problem = co_await move_data(Direction::kOut, received_bytes, end_bytes);
  if (problem == scsi::sense::kNone) received_bytes = std::max(received_bytes, end_bytes);
  fetched(problem);
}

void Command::respond() {
  if (reply_bytes > 0) return send_data().detach();
  if (is_mute()) {
    connection_.keep_credit();
  } else {
    send_status(nullptr);
  }
  connection_.finish(*this);
}

Async<> Command::send_data() {
  const scsi::Sense problem = co_await move_data(Direction::kIn, 0, reply_bytes);
  if (problem != scsi::sense::kNone) {
    fail_with(problem);
    co_return respond();
  }
  send_status(this);
  co_await completed_.wait();
  connection_.finish(*this);
}

void Command::fail_with(scsi::Sense cause) {
  status = scsi::Status::kCheckCondition;
  sense.encode(cause, false);
  reply_bytes = wanted_in_bytes = wanted_out_bytes = 0;
}

void Command::send_status(cm::Completion* completion) {
  ResponseIu response{.tag = Be64(tag), .status = static_cast<uint8_t>(status)};
  if (wanted_out_bytes > out_bytes) {
    response.flags |= kOutOverflow;
    response.out_residual = wanted_out_bytes - out_bytes;
  } else if (wanted_out_bytes < out_bytes) {
    response.flags |= kOutUnderflow;
    response.out_residual = out_bytes - wanted_out_bytes;
  }
  // Linux reads only underflows, so what was not sent must never be hidden by an overflow.
  if (reply_bytes < in_bytes) {
    response.flags |= kInUnderflow;
    response.in_residual = in_bytes - reply_bytes;
  } else if (wanted_in_bytes > in_bytes) {
    response.flags |= kInOverflow;
    response.in_residual = wanted_in_bytes - in_bytes;
  }
  const Bytes sense_data = status == scsi::Status::kCheckCondition ? sense.bytes() : Bytes();
  if (!sense_data.empty()) response.flags |= kHasSense;
  response.sense_bytes = static_cast<uint32_t>(sense_data.size());
  connection_.send_response(response, sense_data, completion);
}

}  // namespace rdmatgt::srp
