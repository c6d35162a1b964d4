#include "tests/bench/memory_host.h"

#include <algorithm>

namespace rdmatgt::bench {
namespace {

constexpr uint32_t kSectorBytes = 512;
constexpr size_t kIserHeaderBytes = 28;
constexpr size_t kPduHeaderBytes = 48;
constexpr uint8_t kIserControl = 0x10, kIserWriteKey = 0x08, kIserReadKey = 0x04;

// Offsets are those of RDMA CM's form of SRP_LOGIN_REQ.
ByteVector srp_login() {
  ByteVector iu(56);
  store_be<2>(iu, 8, 0x06);
  store_be<4>(iu, 12, 260);
  store_be<8>(iu, 24, 0xaa);
  store_be<8>(iu, 32, MemoryHost::kSrpTarget);
  store_be<8>(iu, 40, MemoryHost::kSrpTarget);
  return iu;
}

}  // namespace

class MemoryChannel final : public cm::Channel {
 public:
  explicit MemoryChannel(MemoryHost& host) : host_(host) {}

  void send(Bytes message, std::optional<uint32_t>, cm::Completion* completion) override {
    host_.take_reply(message);
    note(completion);
  }
  void write(BufferSlice, cm::RemoteMemory, cm::Completion* done) override { note(done); }
  void read(BufferSlice, cm::RemoteMemory, cm::Completion* done) override { note(done); }
  Result<> reserve_receives(uint32_t) override { return {}; }
  void close(std::string) override { host_.closing_ = true; }
  const cm::Handshake& handshake() const override { return host_.handshake_; }
  uint64_t id() const override { return 1; }

 private:
  void note(cm::Completion* completion) {
    if (completion != nullptr) host_.completions_.push_back(completion);
  }

  MemoryHost& host_;
};

class MemoryRequest final : public cm::Request {
 public:
  explicit MemoryRequest(MemoryHost& host) : host_(host) {}

  const cm::Handshake& handshake() const override { return host_.handshake_; }
  Result<std::unique_ptr<cm::Channel>> accept(Bytes, uint32_t,
                                              cm::Channel::Handler& handler) override {
    host_.handler_ = &handler;
    return std::make_unique<MemoryChannel>(host_);
  }
  void reject(Bytes) override { CHECK(false); }

 private:
  MemoryHost& host_;
};

MemoryHost::MemoryHost(EventLoop& loop, Options options)
    : loop_(loop), options_(options), login_sent_(!options.iser), logged_in_(!options.iser) {
  handshake_.local = handshake_.peer = Endpoint{IpAddress::parse("192.0.2.1").value(), 3260};
  handshake_.request_data = options.iser ? ByteVector{0x80, 0, 0, 0} : srp_login();
  loop.add(*this);
}

std::unique_ptr<cm::Request> MemoryHost::request() {
  return std::make_unique<MemoryRequest>(*this);
}

void MemoryHost::run(uint64_t commands) {
  wanted_ += commands;
  loop_.run();
}

bool MemoryHost::poll() {
  if (handler_ == nullptr) return false;
  completing_.swap(completions_);
  for (cm::Completion* completion : completing_) completion->on_completion(true);
  completing_.clear();
  if (closing_) {
    handler_->on_closing("closed");
    std::exchange(handler_, nullptr)->on_closed();
    return true;
  }
  if (!std::exchange(login_sent_, true)) send_login();
  const uint64_t end = logged_in_ ? std::min(wanted_, ended_ + kDepth) : 0;
  while (sent_ < end) send_command();
  return true;
}

void MemoryHost::send_login() {
  std::string keys = fmt::format(
      "InitiatorName=iqn.2027-01.test:host;TargetName={};RDMAExtensions=Yes;", kIserTarget);
  std::ranges::replace(keys, ';', '\0');
  ByteVector message(kIserHeaderBytes + kPduHeaderBytes);
  message[0] = kIserControl;
  store_be<2>(message, kIserHeaderBytes, 0x4387);  // From the operational stage to full feature.
  store_be<4>(message, kIserHeaderBytes + 4, keys.size());
  message.insert(message.end(), keys.begin(), keys.end());
  handler_->on_message(message);
}

// In both protocols the CDB is at byte 32 of a 48-byte header.
void MemoryHost::send_command() {
  std::array<uint8_t, kIserHeaderBytes + kPduHeaderBytes> message{};
  const MutableBytes header = MutableBytes(message).subspan(options_.iser ? kIserHeaderBytes : 0);
  const bool writes = options_.writes;
  if (options_.iser) {
    message[0] = kIserControl | (writes ? kIserWriteKey : kIserReadKey);
    store_be<2>(header, 0, writes ? 0x01a1 : 0x01c1);
    store_be<4>(header, 16, sent_);
    store_be<4>(header, 20, kTransferBytes);
    store_be<4>(header, 24, sent_);
  } else {
    header[0] = 0x02;
    header[5] = writes ? 0x10 : 0x01;  // One direct descriptor.
    store_be<8>(header, 8, sent_);
    store_be<4>(header, 60, kTransferBytes);
  }
  constexpr uint32_t kSectors = kTransferBytes / kSectorBytes;
  header[32] = writes ? 0x2a : 0x28;
  store_be<4>(header, 34, random_() % (options_.span_bytes / kTransferBytes) * kSectors);
  store_be<2>(header, 39, kSectors);
  ++sent_;
  handler_->on_message(message);
}

void MemoryHost::take_reply(Bytes message) {
  if (!std::exchange(logged_in_, true)) return;
  if (message[options_.iser ? kIserHeaderBytes + 3 : 19] != 0) ++failures_;
  if (++ended_ == wanted_) loop_.stop();
}

}  // namespace rdmatgt::bench
