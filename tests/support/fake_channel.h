#pragma once

#include <deque>
#include <map>
#include <memory>
#include <optional>
#include <string>

#include "base/executor.h"
#include "cm/channel.h"

namespace rdmatgt::testing {

class FakeChannel;

// The initiator's end of one RDMA connection, and its memory. It must outlive the request and the
// channel. Operations are carried out when the executor runs, in order, as on an adapter.
class FakePeer {
 public:
  struct Message {
    ByteVector bytes;
    std::optional<uint32_t> invalidated;
  };

  // From 192.0.2.2 to 192.0.2.1; change `handshake` before request() for anything else.
  explicit FakePeer(Executor& executor);
  FakePeer(const FakePeer&) = delete;
  ~FakePeer();

  // The private data is padded to 56 bytes, as the connection manager does.
  std::unique_ptr<cm::Request> request(Bytes private_data);
  bool accepted() const { return accepted_; }
  bool rejected() const { return rejection.has_value(); }
  bool connected() const { return channel_ != nullptr && !closing_; }
  bool channel_exists() const { return channel_ != nullptr; }

  // Calls the handler at once. Dropped unless connected.
  void send(Bytes message);
  void disconnect();
  // The oldest message from the target, which must exist.
  Message take();

  // An access outside a region, or with an invalidated key, ends the connection.
  cm::RemoteMemory expose(ByteVector contents);
  ByteVector& memory(cm::RemoteMemory region) { return regions_.at(region.key).contents; }

  // While stalled, operations wait. Closing still fails them.
  void stall() { stalled_ = true; }
  void resume();
  // While stalled, lets this many through at the executor's next pass.
  void let_through(size_t operations);
  size_t waiting_operations() const { return operations_.size(); }

  cm::Handshake handshake;  // reply_data holds what accept() sent.
  std::optional<ByteVector> rejection;
  std::deque<Message> inbox;
  std::string close_reason;
  uint32_t receives = 0;          // What the target has reserved.
  bool out_of_resources = false;  // Makes accept() and reserve_receives() fail.
  unsigned reads = 0;
  unsigned writes = 0;

 private:
  friend class FakeChannel;
  friend class FakeRequest;
  struct Region {
    uint64_t address = 0;
    ByteVector contents;
    bool valid = true;
  };
  struct Operation {
    enum class Kind { kSend, kWrite, kRead } kind = Kind::kSend;
    Message message;
    MutableBytes local;
    cm::RemoteMemory remote;
    cm::Completion* completion = nullptr;
  };

  void queue(Operation operation);
  void close(std::string reason);
  void advance();
  bool carry_out(Operation& operation);

  Deferred advance_;
  FakeChannel* channel_ = nullptr;
  cm::Channel::Handler* handler_ = nullptr;
  std::map<uint32_t, Region> regions_;
  std::deque<Operation> operations_;
  size_t allowance_ = 0;
  bool accepted_ = false;
  bool stalled_ = false;
  bool closing_ = false;
  bool told_closing_ = false;
  bool closed_ = false;
};

}  // namespace rdmatgt::testing
