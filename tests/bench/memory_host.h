#pragma once

#include <random>
#include <vector>

#include "base/event_loop.h"
#include "cm/channel.h"

namespace rdmatgt::bench {

// An SRP or iSER initiator and its adapter, in memory. It moves no data and allocates nothing, so
// that what remains is the target's own cost. As a poller it stands where the CQ would.
class MemoryHost final : public Poller {
 public:
  static constexpr uint32_t kDepth = 32;
  static constexpr uint32_t kTransferBytes = 4096;
  static constexpr uint64_t kSrpTarget = 1;
  static constexpr const char* kIserTarget = "iqn.2027-01.test:store";

  struct Options {
    bool iser = false;
    bool writes = false;
    uint64_t span_bytes = 0;
  };

  MemoryHost(EventLoop& loop, Options options);

  // Give this to the engine; the host then logs in by itself.
  std::unique_ptr<cm::Request> request();
  // Runs the loop until that many commands have ended, kDepth at a time.
  void run(uint64_t commands);
  // Commands that have not ended with GOOD.
  uint64_t failures() const { return failures_; }

  bool poll() override;
  void arm() override {}

 private:
  friend class MemoryChannel;
  friend class MemoryRequest;
  void send_login();
  void send_command();
  void take_reply(Bytes message);

  EventLoop& loop_;
  const Options options_;
  cm::Handshake handshake_;
  cm::Channel::Handler* handler_ = nullptr;
  std::vector<cm::Completion*> completions_;
  std::vector<cm::Completion*> completing_;
  std::minstd_rand random_;
  bool login_sent_ = false;
  bool logged_in_ = false;
  bool closing_ = false;
  uint64_t wanted_ = 0;
  uint64_t sent_ = 0;
  uint64_t ended_ = 0;
  uint64_t failures_ = 0;
};

}  // namespace rdmatgt::bench
