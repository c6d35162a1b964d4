#include "target/iscsi/iser/mover.h"

#include <algorithm>

namespace rdmatgt::iscsi::iser {
namespace {

using Route = Connection::Route;

constexpr size_t kHeadersBytes = sizeof(Header) + kHeaderBytes;
static_assert(kHeadersBytes + kIserSegmentBytes <= cm::kMessageBytesMax);
static_assert(kHeadersBytes + kLeanIserSegmentBytes <= cm::kLeanMessageBytesMax);

constexpr uint32_t kLoginReceives = 2;
// Pings, their answers and a logout come on top of the tasks.
constexpr uint32_t kSessionReceives = kWindowCommands + kImmediateTasksMax + 4;
// Linux and libiscsi receive no more than this in a normal session, whatever was negotiated.
constexpr uint32_t kSessionSegmentBytes = 128;
// Far more than the window allows, because a completion may come after the peer's next command.
constexpr uint32_t kSessionSendsMax = 8 * kSessionReceives;
constexpr uint32_t kLoginSendsMax = 16;

}  // namespace

void IserCommand::fetch(uint32_t end_bytes) { mover_->fetch(*this, end_bytes); }

void IserCommand::on_completion(bool ok) { mover_->on_command_completion(*this, ok); }

Result<> Mover::start(Connection& connection) {
  connection_ = &connection;
  const std::unique_ptr<cm::Request> request = std::move(request_);
  const auto offer = read_wire<ConnectData>(request->handshake().request_data);
  invalidates_ = offer && (offer->flags & ConnectData::kNoInvalidation) == 0;
  ConnectData answer{.flags = ConnectData::kNoZeroBasedAddresses};
  if (!invalidates_) answer.flags |= ConnectData::kNoInvalidation;

  auto channel = request->accept(wire_bytes(answer), kLoginReceives, *this);
  if (!channel) return pass_on(channel);
  channel_ = std::move(*channel);
  return {};
}

Result<> Mover::reserve() { return channel_->reserve_receives(kSessionReceives); }

uint32_t Mover::send_segment_bytes() const {
  if (parameters_->rdma_extensions) return kSessionSegmentBytes;
  // For discovery, Linux declares more than the one buffer that it posts.
  return std::min(parameters_->send_segment_bytes, kIserSegmentBytes);
}

void Mover::describe(Description& lines) const {
  const cm::Handshake& handshake = channel_->handshake();
  lines.emplace_back("Device", fmt::format("{} port {}", handshake.device, handshake.port));
  lines.emplace_back("RemoteInvalidation", invalidates_ ? "Yes" : "No");
}

void Mover::on_message(Bytes message) {
  if (sends_under_way_ > (parameters_ != nullptr ? kSessionSendsMax : kLoginSendsMax)) {
    return connection_->on_lost("the host asks for more than it receives", false);
  }
  const auto header = read_wire<Header>(message);
  auto request = read_wire<Request>(message, sizeof(Header));
  if (!request || (header->flags & Header::kOpcodeMask) != Header::kControl) {
    return connection_->on_violation({}, "a message is not an iSER control PDU");
  }
  const size_t data_offset = kHeadersBytes + request->extra_header_bytes();
  // libiscsi 1.19 announces immediate data but sends none, and offers its whole buffer instead.
  if (request->opcode() == Opcode::kCommand && message.size() == data_offset &&
      (header->flags & Header::kWriteKeyValid) != 0) {
    request->data_bytes = 0;
  }
  if (data_offset + request->data_bytes.value() > message.size()) {
    return connection_->on_violation(*request, "a message is shorter than its header says");
  }
  const Bytes data = message.subspan(data_offset, request->data_bytes.value());

  const Route route = connection_->route(*request);
  if (route == Route::kCommand) on_command(*header, *request, data);
  if (route == Route::kControl) connection_->on_control(*request, data);
  if (route == Route::kDataOut) {
    connection_->on_violation(*request, "a Data-Out PDU came despite InitialR2T=Yes");
  }
}

void Mover::on_command(const Header& header, const Request& request, Bytes data) {
  const bool writes = request.has(flag::kWrite);
  std::optional<cm::RemoteMemory> remote;
  if (writes && (header.flags & Header::kWriteKeyValid) != 0) {
    remote = {header.write_address.value(), header.write_key.value()};
  } else if (!writes && (header.flags & Header::kReadKeyValid) != 0) {
    remote = {header.read_address.value(), header.read_key.value()};
  } else if ((writes || request.has(flag::kRead)) && request.argument.value() > data.size()) {
    return connection_->on_violation(request, "a command gives no key for its buffer");
  }

  IserCommand& command = pools_.commands.acquire();
  command.mover_ = this;
  command.remote_ = remote;
  Tasks& tasks = connection_->tasks();
  tasks.begin(request, command);
  if (command.buffer) std::copy_n(data.data(), data.size(), command.buffer.data());
  tasks.arrived(command);
}

void Mover::fetch(IserCommand& command, uint32_t end_bytes) {
  const uint32_t offset = command.received_bytes;
  if (end_bytes <= offset) return command.fetched(scsi::sense::kNone);
  if (closing_) return command.fetched(scsi::sense::kDataPhaseError);
  CHECK(command.remote_.has_value());
  command.fetch_end_ = end_bytes;
  channel_->read(command.buffer.slice(offset, end_bytes - offset),
                 {command.remote_->address + offset - command.unasked_bytes, command.remote_->key},
                 &command);
}

void Mover::on_command_completion(IserCommand& command, bool ok) {
  if (const auto end_bytes = std::exchange(command.fetch_end_, std::nullopt)) {
    if (ok) command.received_bytes = *end_bytes;
    return command.fetched(ok ? scsi::sense::kNone : scsi::sense::kDataPhaseError);
  }
  --sends_under_way_;
  connection_->tasks().release(command);
}

void Mover::send(Reply header, Bytes data) {
  if (!closing_) post(header, data, std::nullopt, *this);
}

void Mover::deliver(Command& command, const Reply& status, Bytes sense) {
  if (closing_) return connection_->tasks().release(command);
  auto& own = static_cast<IserCommand&>(command);
  std::optional<uint32_t> invalidate;
  if (invalidates_ && own.remote_) invalidate = own.remote_->key;
  if (command.reply_bytes == 0) {
    post(status, sense, invalidate, *this);
    return connection_->tasks().release(command);
  }
  CHECK(own.remote_.has_value());
  channel_->write(command.buffer.slice(0, command.reply_bytes), *own.remote_, nullptr);
  post(status, sense, invalidate, own);
}

void Mover::post(Reply header, Bytes data, std::optional<uint32_t> invalidate,
                 cm::Completion& done) {
  const Header control{.flags = Header::kControl};
  header.data_bytes = data.size();
  ByteVector& message = pools_.message;
  message.resize(kHeadersBytes + data.size());
  std::memcpy(message.data(), &control, sizeof control);
  std::memcpy(message.data() + sizeof control, &header, sizeof header);
  std::copy_n(data.data(), data.size(), message.data() + kHeadersBytes);
  ++sends_under_way_;
  channel_->send(message, invalidate, &done);
}

void Mover::on_completion(bool) {
  --sends_under_way_;
  if (finishing_) finish();
}

void Mover::finish() {
  finishing_ = true;
  if (sends_under_way_ == 0) close("the session has ended");
}

void Mover::recycle(Command& command) {
  pools_.commands.release(static_cast<IserCommand&>(command));
}

void Mover::close(const std::string& reason) {
  if (std::exchange(closing_, true)) return;
  if (channel_) return channel_->close(reason);
  connection_->on_closed();
}

void Mover::on_closing(const std::string& reason) {
  closing_ = true;
  connection_->on_lost(reason, reason == cm::kPeerDisconnected);
}

void Mover::on_closed() { connection_->on_closed(); }

}  // namespace rdmatgt::iscsi::iser
