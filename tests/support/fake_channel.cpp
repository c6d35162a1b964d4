#include "tests/support/fake_channel.h"

#include <algorithm>

namespace rdmatgt::testing {

class FakeChannel final : public cm::Channel {
 public:
  explicit FakeChannel(FakePeer& peer) : peer_(peer) { peer.channel_ = this; }
  ~FakeChannel() override {
    CHECK(peer_.closed_);
    peer_.channel_ = nullptr;
  }

  void send(Bytes message, std::optional<uint32_t> invalidate, cm::Completion* done) override {
    peer_.queue({.message = {{message.begin(), message.end()}, invalidate}, .completion = done});
  }
  void write(BufferSlice source, cm::RemoteMemory destination, cm::Completion* done) override {
    peer_.queue({FakePeer::Operation::Kind::kWrite, {}, source.bytes, destination, done});
  }
  void read(BufferSlice destination, cm::RemoteMemory source, cm::Completion* done) override {
    peer_.queue({FakePeer::Operation::Kind::kRead, {}, destination.bytes, source, done});
  }
  Result<> reserve_receives(uint32_t count) override {
    if (peer_.out_of_resources) return fail("cannot register receive buffers");
    peer_.receives = std::max(peer_.receives, count);
    return {};
  }
  void close(std::string reason) override { peer_.close(std::move(reason)); }
  const cm::Handshake& handshake() const override { return peer_.handshake; }
  uint64_t id() const override { return reinterpret_cast<uintptr_t>(this); }

 private:
  FakePeer& peer_;
};

class FakeRequest final : public cm::Request {
 public:
  explicit FakeRequest(FakePeer& peer) : peer_(peer) {}
  ~FakeRequest() override {
    if (!peer_.accepted_ && !peer_.rejected()) peer_.rejection.emplace();
  }

  const cm::Handshake& handshake() const override { return peer_.handshake; }
  Result<std::unique_ptr<cm::Channel>> accept(Bytes private_data, uint32_t receives,
                                              cm::Channel::Handler& handler) override {
    CHECK(!peer_.accepted_ && !peer_.rejected() && private_data.size() <= cm::kReplyDataBytesMax);
    if (peer_.out_of_resources) return fail("cannot create a queue pair");
    peer_.accepted_ = true;
    peer_.handler_ = &handler;
    peer_.receives = receives;
    peer_.handshake.reply_data.assign(private_data.begin(), private_data.end());
    return std::make_unique<FakeChannel>(peer_);
  }
  void reject(Bytes private_data) override {
    CHECK(!peer_.accepted_ && !peer_.rejected());
    peer_.rejection.emplace(private_data.begin(), private_data.end());
  }

 private:
  FakePeer& peer_;
};

FakePeer::FakePeer(Executor& executor) : advance_(executor, [this] { advance(); }) {
  handshake.device = "fake0";
  handshake.port = 1;
  handshake.local = Endpoint{*IpAddress::parse("192.0.2.1"), 5555};
  handshake.peer = Endpoint{*IpAddress::parse("192.0.2.2"), 40000};
}

FakePeer::~FakePeer() { CHECK(channel_ == nullptr); }

std::unique_ptr<cm::Request> FakePeer::request(Bytes private_data) {
  handshake.request_data.assign(private_data.begin(), private_data.end());
  handshake.request_data.resize(std::max<size_t>(private_data.size(), 56));
  return std::make_unique<FakeRequest>(*this);
}

void FakePeer::send(Bytes message) {
  if (!connected()) return;
  if (message.size() > handshake.message_bytes_max) return close("the peer's message is too long");
  handler_->on_message(message);
}

void FakePeer::disconnect() {
  if (channel_ != nullptr) close(std::string(cm::kPeerDisconnected));
}

FakePeer::Message FakePeer::take() {
  CHECK(!inbox.empty());
  Message message = std::move(inbox.front());
  inbox.pop_front();
  return message;
}

cm::RemoteMemory FakePeer::expose(ByteVector contents) {
  const auto key = static_cast<uint32_t>(regions_.size() + 0x100);
  const uint64_t address = uint64_t{key} << 32;
  regions_[key] = {address, std::move(contents)};
  return {address, key};
}

void FakePeer::resume() {
  stalled_ = false;
  advance_.schedule();
}

void FakePeer::let_through(size_t operations) {
  allowance_ = operations;
  advance_.schedule();
}

void FakePeer::queue(Operation operation) {
  if (closed_) return CHECK(operation.completion == nullptr);
  operations_.push_back(std::move(operation));
  advance_.schedule();
}

void FakePeer::close(std::string reason) {
  if (std::exchange(closing_, true)) return;
  close_reason = std::move(reason);
  advance_.schedule();
}

void FakePeer::advance() {
  for (size_t left = std::exchange(allowance_, 0);
       !operations_.empty() && !closing_ && (!stalled_ || left-- > 0);) {
    if (!carry_out(operations_.front())) {
      close("remote access error");
      break;
    }
    cm::Completion* completion = operations_.front().completion;
    operations_.pop_front();
    if (completion != nullptr) completion->on_completion(true);
  }
  if (!closing_ || closed_) return;
  if (!std::exchange(told_closing_, true)) {
    handler_->on_closing(close_reason);
    return advance_.schedule();
  }
  while (!operations_.empty()) {
    cm::Completion* completion = operations_.front().completion;
    operations_.pop_front();
    if (completion != nullptr) completion->on_completion(false);
  }
  closed_ = true;
  handler_->on_closed();
}

bool FakePeer::carry_out(Operation& operation) {
  if (operation.kind == Operation::Kind::kSend) {
    if (const auto key = operation.message.invalidated) {
      if (!regions_.contains(*key) || !std::exchange(regions_[*key].valid, false)) return false;
    }
    inbox.push_back(std::move(operation.message));
    return true;
  }
  const auto found = regions_.find(operation.remote.key);
  if (found == regions_.end() || !found->second.valid) return false;
  ByteVector& contents = found->second.contents;
  const uint64_t offset = operation.remote.address - found->second.address;
  if (offset > contents.size() || operation.local.size() > contents.size() - offset) return false;
  if (operation.kind == Operation::Kind::kWrite) {
    ++writes;
    std::ranges::copy(operation.local, contents.data() + offset);
  } else {
    ++reads;
    std::copy_n(contents.data() + offset, operation.local.size(), operation.local.data());
  }
  return true;
}

}  // namespace rdmatgt::testing
