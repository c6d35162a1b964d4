#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "base/address.h"
#include "base/buffer_pool.h"
#include "base/bytes.h"
#include "base/result.h"

// What a protocol engine sees of RDMA. Everything here belongs to one I/O thread. No call on a
// Channel or a Request calls back before it returns.
namespace rdmatgt::cm {

// The connection manager's parameters, as they stand in a REQ or a REP on the wire.
struct Parameters {
  bool flow_control = true;
  uint8_t initiator_depth = 4;
  uint8_t responder_resources = 4;
  uint8_t rnr_retry_count = 7;
  bool srq = true;
  bool operator==(const Parameters&) const = default;
};

// The longest message that a Channel receives. It holds an SRP or iSER command with 8 KiB of data.
constexpr uint32_t kMessageBytesMax = 8192 + 128;
// The same while receive memory is short. It holds any command that carries no data.
constexpr uint32_t kLeanMessageBytesMax = 4096 + 128;

enum class Fabric : uint8_t { kInfiniBand, kRoce, kIwarp };

struct Handshake {
  std::string device;
  uint8_t port = 0;
  Fabric fabric = Fabric::kRoce;
  // Both are missing for a native InfiniBand connection.
  std::optional<Endpoint> local;
  std::optional<Endpoint> peer;
  Parameters request;
  uint8_t request_retry_count = 0;
  ByteVector request_data;
  // Filled in by accept().
  Parameters reply;
  ByteVector reply_data;
  uint32_t message_bytes_max = kMessageBytesMax;  // Known before accept().
};

struct RemoteMemory {
  uint64_t address = 0;
  uint32_t key = 0;
};

// Called exactly once, when the adapter has let go of this operation and of all before it.
// `ok` is false only on a channel that is closing.
class Completion {
 public:
  virtual void on_completion(bool ok) = 0;

 protected:
  ~Completion() = default;
};

// The reason that on_closing() gives after an orderly disconnect by the peer.
constexpr std::string_view kPeerDisconnected = "the initiator disconnected";

// One reliable connection. Operations are carried out in order. They wait here while the send
// queue is full, and are posted together at the end of the loop's pass. On a channel that is
// closing they fail. A peer that stops taking them is disconnected after a deadline.
class Channel {
 public:
  class Handler {
   public:
    // The bytes are valid only during the call.
    virtual void on_message(Bytes message) = 0;
    // The connection is ending, whichever side began that; no message follows. Called once.
    virtual void on_closing(const std::string& reason) = 0;
    // Every completion so far has been called, and the channel may be destroyed, even from here.
    // Operations that are started after this must carry no completion; they are dropped.
    virtual void on_closed() = 0;

   protected:
    ~Handler() = default;
  };

  virtual ~Channel() = default;

  // Copies the message. `invalidate` makes it a send with invalidate of that remote key.
  virtual void send(Bytes message, std::optional<uint32_t> invalidate, Completion* completion) = 0;
  // The memory must stay untouched until this operation's completion, or a later one's.
  virtual void write(BufferSlice source, RemoteMemory destination, Completion* completion) = 0;
  virtual void read(BufferSlice destination, RemoteMemory source, Completion* completion) = 0;

  // Raises the number of messages that the peer may have under way, as after a login.
  virtual Result<> reserve_receives(uint32_t count) = 0;
  // The one way to end a connection; later calls do nothing. Operations not yet done are lost.
  virtual void close(std::string reason) = 0;
  virtual const Handshake& handshake() const = 0;
  // Names the channel in a Dump. Unique in the process.
  virtual uint64_t id() const = 0;
};

// The most receives that one Channel can reserve.
constexpr uint32_t kReceivesMax = 256;

// The most private data that a REP can carry.
constexpr size_t kReplyDataBytesMax = 196;

// A REQ that waits for its answer. Destroying it unanswered rejects it.
class Request {
 public:
  virtual ~Request() = default;

  virtual const Handshake& handshake() const = 0;
  // Answers with the listener's REP parameters. `receives` buffers are posted first. After a
  // failure the request can still be rejected.
  virtual Result<std::unique_ptr<Channel>> accept(Bytes private_data, uint32_t receives,
                                                  Channel::Handler& handler) = 0;
  virtual void reject(Bytes private_data) = 0;
};

}  // namespace rdmatgt::cm
