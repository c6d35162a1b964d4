#pragma once

#include <optional>

#include "tests/sim/server.h"
#include "tests/support/fake_channel.h"
#include "tests/support/memory_store.h"

namespace rdmatgt::fuzz {

// An input is a series of these. Each is a byte of flags, a 16-bit length, and that many bytes.
struct Frame {
  // What happens before the bytes are sent.
  static constexpr uint8_t kStallDisk = 0x01;
  static constexpr uint8_t kStallPeer = 0x02;
  static constexpr uint8_t kLetTimePass = 0x04;
  // The target gets no turn between this frame and the next.
  static constexpr uint8_t kHurry = 0x08;

  static std::optional<Frame> take(Bytes& input);
  void append_to(ByteVector& input) const;
  bool has(uint8_t flag) const { return (flags & flag) != 0; }

  uint8_t flags = 0;
  ByteVector bytes;  // A copy, so that AddressSanitizer sees where they end.
};

// The data path in memory. Host 0 may write the first volume and read the second. Whatever a peer
// sends, the second stays as it is, only a listed host without CHAP gets in, and the target can
// stop.
class Bench final : private EventSink {
 public:
  Bench();

  testing::ManualThreads& threads() { return threads_; }
  sim::Server& server() { return server_; }

  void before(const Frame& frame);
  void after(const Frame& frame);
  // Call it while the peers are still there.
  void finish();

  // The first frame is the REQ's private data, the second is the peer's memory, and the others are
  // its messages.
  void play_rdma(config::Protocol protocol, Bytes input);

 private:
  void report(Event event) override;
  sim::Server::Backings backings() const;

  testing::ManualThreads threads_{1};
  std::shared_ptr<testing::MemoryStore> writable_ = std::make_shared<testing::MemoryStore>();
  std::shared_ptr<testing::MemoryStore> read_only_ = std::make_shared<testing::MemoryStore>();
  sim::Server server_;
};

// The key and address of the peer's memory in play_rdma().
constexpr cm::RemoteMemory kPeerMemory{uint64_t{0x100} << 32, 0x100};

}  // namespace rdmatgt::fuzz
