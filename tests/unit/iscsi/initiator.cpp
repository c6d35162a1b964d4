#include "tests/unit/iscsi/initiator.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <random>

namespace rdmatgt::iscsi {
namespace {

constexpr size_t kIserHeaderBytes = 28;
constexpr uint8_t kSimple = 1;

void append(ByteVector& to, Bytes bytes) { to.insert(to.end(), bytes.begin(), bytes.end()); }

void append_digest(ByteVector& to, size_t from) {
  const uint32_t digest = crc32c(Bytes(to).subspan(from));
  for (int shift = 0; shift < 32; shift += 8) to.push_back(digest >> shift);
}

void expect_digest(Bytes covered) {
  EXPECT_EQ(boost::endian::load_little_u32(covered.data() + covered.size()), crc32c(covered));
}

}  // namespace

ByteVector join_keys(const Keys& keys) {
  ByteVector text;
  for (const std::string& key : keys) append(text, text_bytes({key.c_str(), key.size() + 1}));
  return text;
}

ByteVector pattern(size_t bytes, uint32_t seed) {
  std::minstd_rand random(seed);
  ByteVector data(bytes);
  for (uint8_t& byte : data) byte = random();
  return data;
}

uint32_t crc32c(Bytes bytes) {
  uint32_t state = ~0U;
  for (const uint8_t byte : bytes) {
    state ^= byte;
    for (int bit = 0; bit < 8; ++bit) state = (state >> 1) ^ ((state & 1) != 0 ? 0x82f63b78 : 0);
  }
  return ~state;
}

std::string Pdu::key(const std::string& name) const {
  Pairs pairs = parse_pairs(bytes_text(data)).value();
  return take_value(pairs, name).value_or("(none)");
}

scsi::Sense Pdu::sense() const {
  if (data.size() < 16) return {};
  return {data[4], data[14], data[15]};
}

bool Initiator::has_reply() {
  threads_.run();
  collect();
  return !replies_.empty();
}

Pdu Initiator::take() {
  if (!has_reply()) throw std::runtime_error("the target has sent nothing");
  Pdu pdu = std::move(replies_.front());
  replies_.pop_front();
  return pdu;
}

Pdu Initiator::ask(const Request& header, Bytes data) {
  send(header, data);
  return take();
}

Request Initiator::request(Opcode opcode, bool immediate) {
  Request header{};
  header.opcode_byte = static_cast<uint8_t>(opcode) | (immediate ? flag::kImmediate : 0);
  header.flags = flag::kFinal;
  header.task_tag = ++last_tag_;
  header.cmd_sn = immediate ? cmd_sn : cmd_sn++;
  return header;
}

Request Initiator::login_request(uint8_t flags) {
  Request header = request(Opcode::kLogin, true);
  header.flags = flags;
  header.lun = isid << 16;
  return header;
}

Request Initiator::test_unit_ready() {
  Request header = request(Opcode::kCommand);
  header.flags |= kSimple;
  return header;
}

Request Initiator::read(uint32_t lba, uint32_t bytes) {
  Request header = test_unit_ready();
  header.flags |= flag::kRead;
  header.argument = bytes;
  header.tail[0] = 0x28;
  store_be<4>(header.tail, 2, lba);
  store_be<2>(header.tail, 7, bytes / kBlock);
  return header;
}

Request Initiator::write(uint32_t lba, uint32_t bytes) {
  Request header = read(lba, bytes);
  header.flags ^= flag::kRead | flag::kWrite;
  header.tail[0] = 0x2a;
  return header;
}

Request Initiator::manage(ManageFunction function, const Request* victim) {
  Request header = request(Opcode::kManage, true);
  header.flags |= static_cast<uint8_t>(function);
  header.argument = victim != nullptr ? victim->task_tag.value() : kNoTag;
  if (victim != nullptr) store_be<4>(header.tail, 0, victim->cmd_sn.value());
  return header;
}

Request Initiator::ping() {
  Request header = request(Opcode::kNopOut, true);
  header.argument = kNoTag;
  return header;
}

Request Initiator::text_request(uint32_t transfer_tag) {
  if (transfer_tag != kNoTag) --last_tag_;
  Request header = request(Opcode::kText);
  header.argument = transfer_tag;
  return header;
}

Request data_out(const Request& command, uint32_t transfer_tag, uint32_t data_sn, uint32_t offset,
                 bool last) {
  Request header{.opcode_byte = static_cast<uint8_t>(Opcode::kDataOut)};
  header.flags = last ? flag::kFinal : 0;
  header.task_tag = command.task_tag;
  header.argument = transfer_tag;
  store_be<4>(header.tail, 4, data_sn);
  store_be<4>(header.tail, 8, offset);
  return header;
}

// Level-triggered, like a socket.
class TcpInitiator::Stream final : public tcp::Stream {
 public:
  Stream(TcpInitiator& owner, Executor& executor, Endpoint local, Endpoint peer)
      : poll(executor, [this] { announce(); }),
        owner_(owner),
        local_(std::move(local)),
        peer_(std::move(peer)) {
    owner.stream_ = this;
  }
  ~Stream() override { owner_.stream_ = nullptr; }

  void start(Handler& handler) override { handler_ = &handler; }
  void want(bool readable, bool writable) override {
    readable_ = readable;
    writable_ = writable;
    if (can_read() || can_write()) poll.schedule();
  }

  ssize_t receive(std::span<const iovec> parts) override {
    ++owner_.receive_calls;
    ByteVector& source = owner_.to_target_;
    if (source.empty()) return owner_.hung_up_ ? 0 : -EAGAIN;
    size_t moved = 0;
    for (const iovec& part : parts) {
      const size_t bytes =
          std::min(part.iov_len, std::min(source.size(), owner_.bytes_per_call) - moved);
      std::memcpy(part.iov_base, source.data() + moved, bytes);
      moved += bytes;
    }
    source.erase(source.begin(), source.begin() + static_cast<ssize_t>(moved));
    return static_cast<ssize_t>(moved);
  }

  ssize_t send(std::span<const iovec> parts) override {
    ++owner_.send_calls;
    if (owner_.room_ == 0) return -EAGAIN;
    size_t moved = 0;
    for (const iovec& part : parts) {
      const size_t bytes =
          std::min(part.iov_len, std::min(owner_.room_, owner_.bytes_per_call) - moved);
      append(owner_.from_target_, {static_cast<const uint8_t*>(part.iov_base), bytes});
      moved += bytes;
    }
    owner_.room_ -= moved;
    return static_cast<ssize_t>(moved);
  }

  const Endpoint& local() const override { return local_; }
  const Endpoint& peer() const override { return peer_; }

  Deferred poll;

 private:
  bool can_read() const { return owner_.hung_up_ || (readable_ && !owner_.to_target_.empty()); }
  bool can_write() const { return writable_ && owner_.room_ > 0; }
  void announce() {
    if (can_write()) handler_->on_writable();
    if (can_read()) handler_->on_readable();
    want(readable_, writable_);
  }

  TcpInitiator& owner_;
  Endpoint local_;
  Endpoint peer_;
  Handler* handler_ = nullptr;
  bool readable_ = true;
  bool writable_ = false;
};

std::unique_ptr<tcp::Stream> TcpInitiator::connect(Executor& executor, const Endpoint& from,
                                                   const Endpoint& to) {
  return std::make_unique<Stream>(*this, executor, to, from);
}

ByteVector TcpInitiator::encode(Request header, Bytes data, Bytes extra_header) const {
  header.data_bytes = data.size();
  header.extra_header_words = extra_header.size() / 4;
  ByteVector bytes;
  append(bytes, wire_bytes(header));
  append(bytes, extra_header);
  if (digests) append_digest(bytes, 0);
  const size_t data_start = bytes.size();
  append(bytes, data);
  bytes.resize(round_up(bytes.size(), 4));
  if (digests && !data.empty()) append_digest(bytes, data_start);
  return bytes;
}

void TcpInitiator::run() {
  if (stream_ != nullptr) stream_->poll.schedule();
  threads_.run();
}

void TcpInitiator::send_bytes(Bytes bytes) {
  append(to_target_, bytes);
  run();
}

void TcpInitiator::send_data(const Request& command, uint32_t transfer_tag, Bytes data,
                             uint32_t offset, uint32_t bytes, uint32_t segment_bytes) {
  for (uint32_t data_sn = 0; bytes > 0; ++data_sn) {
    const uint32_t part = std::min(bytes, segment_bytes);
    send(data_out(command, transfer_tag, data_sn, offset, part == bytes),
         data.subspan(offset, part));
    offset += part;
    bytes -= part;
  }
}

void TcpInitiator::hang_up() {
  hung_up_ = true;
  run();
}

void TcpInitiator::give_room(size_t bytes) {
  room_ = bytes;
  run();
}

void TcpInitiator::collect() {
  Bytes rest = from_target_;
  while (const auto header = read_wire<Reply>(rest)) {
    const size_t length = header->data_bytes.value();
    const size_t start = kHeaderBytes + (digests ? 4 : 0);
    const size_t end = start + round_up(length, 4) + (digests && length > 0 ? 4 : 0);
    if (rest.size() < end) break;
    if (digests) expect_digest(rest.first(kHeaderBytes));
    if (digests && length > 0) expect_digest(rest.subspan(start, round_up(length, 4)));
    replies_.push_back({*header, {rest.data() + start, rest.data() + start + length}});
    rest = rest.subspan(end);
  }
  from_target_ = ByteVector(rest.begin(), rest.end());
}

ByteVector IserInitiator::encode(const Request& header, Bytes data,
                                 std::optional<cm::RemoteMemory> buffer) {
  ByteVector message(kIserHeaderBytes);
  message[0] = 0x10;
  if (buffer) {
    const bool writes = header.has(flag::kWrite);
    message[0] |= writes ? 0x08 : 0x04;
    store_be<4>(message, writes ? 4 : 16, buffer->key);
    store_be<8>(message, writes ? 8 : 20, buffer->address);
  }
  append(message, wire_bytes(header));
  append(message, data);
  return message;
}

void IserInitiator::send_with(Request header, std::optional<cm::RemoteMemory> buffer, Bytes data) {
  header.data_bytes = data.size();
  send_bytes(encode(header, data, buffer));
}

void IserInitiator::send_bytes(Bytes message) {
  peer.send(message);
  threads_.run();
}

void IserInitiator::collect() {
  while (!peer.inbox.empty()) {
    const testing::FakePeer::Message message = peer.take();
    EXPECT_EQ(message.bytes.at(0), 0x10);
    const Reply header = read_wire<Reply>(message.bytes, kIserHeaderBytes).value();
    const Bytes data = Bytes(message.bytes).subspan(kIserHeaderBytes + kHeaderBytes);
    EXPECT_EQ(data.size(), header.data_bytes.value());
    replies_.push_back({header, {data.begin(), data.end()}, message.invalidated});
  }
}

}  // namespace rdmatgt::iscsi
