#include "target/iscsi/tcp/mover.h"

#include <algorithm>

namespace rdmatgt::iscsi::tcp {
namespace {

using Route = Connection::Route;

constexpr size_t kScratchBytes = 68 * kKiB;
// More than this for each pass would keep others waiting, and leave the CPU's cache unwritten.
constexpr size_t kReadBytesPerPass = 64 * kKiB;
// A peer that asks faster than it reads is first not listened to, and then given up.
constexpr size_t kPauseBacklogBytes = 256 * kKiB;
constexpr size_t kBacklogBytesMax = 8 * kMiB;

}  // namespace

void TcpCommand::fetch(uint32_t end_bytes) { mover_->fetch(*this, end_bytes); }

void TcpCommand::cancel_fetch() {
  mover_->forget(*this);
  fetched(scsi::sense::kDataPhaseError);
}

Mover::Mover(Executor& executor, Pools& pools, std::unique_ptr<Stream> stream)
    : executor_(executor),
      pools_(pools),
      stream_(std::move(stream)),
      reader_(*this),
      outbox_(pools.pdus, [this](Command& command) { connection_->tasks().release(command); }),
      end_of_pass_(executor, [this] { end_of_pass(); }) {
  pools_.scratch.resize(kScratchBytes);
}

Result<> Mover::start(Connection& connection) {
  connection_ = &connection;
  stream_->start(*this);
  return {};
}

void Mover::enter_full_feature(const Parameters& parameters) {
  parameters_ = &parameters;
  const Digests digests{.header = parameters.header_digest, .data = parameters.data_digest};
  reader_.use(digests);
  outbox_.use(digests);
}

// Receiving

bool Mover::on_readable() {
  size_t total = 0;
  while (!closing_ && total < kReadBytesPerPass) {
    const auto [bytes, more] = reader_.read(*stream_, pools_.scratch);
    if (bytes > 0) {
      total += bytes;
    } else if (bytes == 0) {
      connection_->on_lost("the host closed the connection", true);
    } else if (bytes != -EAGAIN) {
      connection_->on_lost("cannot receive: " + errno_text(static_cast<int>(-bytes)), false);
    }
    if (!more) break;
  }
  return total > 0;
}

uint8_t* Mover::on_header(const Request& header) {
  if (outbox_.backlog_bytes() > kBacklogBytesMax) {
    connection_->on_lost("the host asks for more than it reads", false);
  }
  route_ = connection_->route(header);
  switch (route_) {
    case Route::kCommand: return begin_command(header);
    case Route::kDataOut: return begin_data_out(header);
    case Route::kControl:
      control_data_.resize(header.data_bytes.value());
      return control_data_.data();
    default: return nullptr;
  }
}

void Mover::on_pdu(const Request& header) {
  if (route_ == Route::kControl) {
    return connection_->on_control(header, std::exchange(control_data_, {}));
  }
  TcpCommand* command = std::exchange(receiving_, nullptr);
  if (command == nullptr) return;
  if (route_ == Route::kDataOut) return end_data_out(*command, header);
  if (command->offset_ < command->unasked_bytes) {
    return expect_data(*command, kNoTag, command->unasked_bytes);
  }
  connection_->tasks().arrived(*command);
}

void Mover::on_bad_header_digest() {
  connection_->on_lost("a header digest is wrong; the network is damaging data", false);
}

void Mover::on_bad_data_digest(const Request& header) {
  connection_->on_violation(header, "a data digest is wrong; the network is damaging data",
                            RejectReason::kDataDigest);
}

uint8_t* Mover::begin_command(const Request& header) {
  TcpCommand& command = pools_.commands.acquire();
  command.mover_ = this;
  command.r2t_count_ = 0;
  command.offset_ = header.data_bytes.value();
  command.problem_ = scsi::sense::kNone;
  connection_->tasks().begin(header, command);
  receiving_ = &command;
  return command.buffer.data();
}

uint8_t* Mover::begin_data_out(const Request& header) {
  const auto found = std::ranges::find_if(owing_, [&header](const TcpCommand& command) {
    return command.tag == header.task_tag.value() &&
           command.transfer_tag_ == header.argument.value();
  });
  if (found == owing_.end()) return nullptr;  // Data that was under way when its task was aborted.
  TcpCommand& command = *found;
  receiving_ = &command;

  const uint32_t bytes = header.data_bytes.value();
  if (header.data_sn() != command.data_sn_++) {
    command.problem_ = scsi::sense::kDigestError;  // RFC 7143, 7.9: a PDU must have been lost.
  } else if (header.offset() != command.offset_ || bytes > command.burst_end_ - command.offset_) {
    command.problem_ = scsi::sense::kDataPhaseError;
  }
  if (command.problem_ != scsi::sense::kNone) return nullptr;
  if (bytes > 0 && found == owing_.begin()) owed_since_ = executor_.now();
  const uint32_t offset = std::exchange(command.offset_, command.offset_ + bytes);
  return command.buffer ? command.buffer.slice(offset, bytes).bytes.data() : nullptr;
}

void Mover::end_data_out(TcpCommand& command, const Request& header) {
  const bool whole = command.offset_ == command.burst_end_;
  if (!whole && !header.has(flag::kFinal)) return;
  forget(command);
  const bool failed = command.problem_ != scsi::sense::kNone;
  if (command.transfer_tag_ == kNoTag) {
    // What is missing is fetched, and that is also where a problem comes out.
    if (command.buffer) command.received_bytes = failed ? 0 : command.offset_;
    return connection_->tasks().arrived(command);
  }
  if (failed) return command.fetched(command.problem_);
  if (!whole) return command.fetched(scsi::sense::kDataPhaseError);
  command.received_bytes = command.offset_;
  if (command.offset_ < command.fetch_end_) return ask_for_burst(command);
  command.fetched(scsi::sense::kNone);
}

void Mover::fetch(TcpCommand& command, uint32_t end_bytes) {
  if (closing_) return command.fetched(scsi::sense::kDataPhaseError);
  if (command.problem_ != scsi::sense::kNone || end_bytes <= command.received_bytes) {
    return command.fetched(command.problem_);
  }
  command.offset_ = command.received_bytes;
  command.fetch_end_ = end_bytes;
  ask_for_burst(command);
}

void Mover::ask_for_burst(TcpCommand& command) {
  const uint32_t bytes = std::min(command.fetch_end_ - command.offset_, parameters_->burst_bytes);
  last_transfer_tag_ = (last_transfer_tag_ + 1) % kNoTag;
  expect_data(command, last_transfer_tag_, command.offset_ + bytes);

  Reply r2t = Reply::make(Opcode::kReadyToTransfer, static_cast<uint32_t>(command.tag));
  r2t.lun = command.lun;
  r2t.transfer_tag = last_transfer_tag_;
  r2t.data_sn = command.r2t_count_++;
  r2t.offset = command.offset_;
  r2t.count = bytes;
  connection_->window().stamp(r2t);
  send(r2t, {});
}

void Mover::expect_data(TcpCommand& command, uint32_t transfer_tag, uint32_t end_bytes) {
  command.transfer_tag_ = transfer_tag;
  command.data_sn_ = 0;
  command.burst_end_ = end_bytes;
  if (owing_.empty()) owed_since_ = executor_.now();
  owing_.push_back(command);
}

// Nothing that arrives after this reaches the command's buffer.
void Mover::forget(TcpCommand& command) {
  if (receiving_ == &command) {
    receiving_ = nullptr;
    reader_.discard_data();
  }
  if (!owing_.empty() && &owing_.front() == &command) owed_since_ = executor_.now();
  command.ListHook<Owing>::unlink();
}

void Mover::recycle(Command& command) {
  auto& own = static_cast<TcpCommand&>(command);
  forget(own);
  pools_.commands.release(own);
}

// Sending

void Mover::send(Reply header, Bytes data) {
  if (closing_) return;
  outbox_.add_copy(header, data);
  end_of_pass_.schedule();
}

void Mover::deliver(Command& command, const Reply& status, Bytes sense) {
  if (closing_) return connection_->tasks().release(command);
  end_of_pass_.schedule();
  const bool has_data = command.reply_bytes > 0;
  const bool status_in_data = has_data && command.status == scsi::Status::kGood;
  const uint32_t data_pdus = queue_data_in(command, status, status_in_data);
  if (status_in_data) return;

  Reply response = status;
  response.data_sn = data_pdus + static_cast<TcpCommand&>(command).r2t_count_;
  outbox_.add_copy(response, sense);
  if (!has_data) connection_->tasks().release(command);
}

// Returns the number of PDUs.
uint32_t Mover::queue_data_in(Command& command, const Reply& status, bool with_status) {
  uint32_t count = 0;
  for (uint32_t offset = 0; offset < command.reply_bytes;) {
    const uint32_t left = command.reply_bytes - offset;
    const uint32_t left_in_burst = parameters_->burst_bytes - offset % parameters_->burst_bytes;
    const uint32_t bytes = std::min({left, left_in_burst, parameters_->send_segment_bytes});
    const bool last = bytes == left;

    Reply header = status;
    header.opcode = Opcode::kDataIn;
    header.transfer_tag = kNoTag;
    header.data_sn = count++;
    header.offset = offset;
    if (last && with_status) {
      header.flags |= flag::kHasStatus;
    } else {
      header.flags = last || bytes == left_in_burst ? flag::kFinal : 0;
      header.status = 0;
      header.stat_sn = 0;
      header.count = 0;
    }
    outbox_.add_borrowed(header, command.buffer.slice(offset, bytes).bytes,
                         last ? &command : nullptr);
    offset += bytes;
  }
  return count;
}

void Mover::on_writable() {
  if (!closing_) flush();
}

void Mover::flush() {
  const ssize_t sent = outbox_.flush(*stream_);
  if (sent < 0) {
    return connection_->on_lost("cannot send: " + errno_text(static_cast<int>(-sent)), false);
  }
  if (outbox_.empty()) {
    blocked_since_.reset();
    if (finishing_) return close({});
  } else if (sent > 0 || !blocked_since_) {
    blocked_since_ = executor_.now();
  }
  stream_->want(outbox_.backlog_bytes() < kPauseBacklogBytes, !outbox_.empty());
}

void Mover::end_of_pass() {
  if (!closing_) return flush();
  outbox_.clear();
  if (stream_) {
    stream_.reset();
    connection_->on_closed();
  }
}

// The end

const char* Mover::stall() const {
  const Instant overdue = executor_.now() - kPeerDeadline;
  if (blocked_since_ && *blocked_since_ <= overdue) return "the host has stopped reading";
  if (!owing_.empty() && owed_since_ <= overdue) return "the host does not send the data it owes";
  return nullptr;
}

void Mover::finish() {
  finishing_ = true;
  end_of_pass_.schedule();
}

// Commands that wait for data are cancelled or dropped as their session closes.
void Mover::close(const std::string&) {
  closing_ = true;
  reader_.stop();
  end_of_pass_.schedule();
}

}  // namespace rdmatgt::iscsi::tcp
