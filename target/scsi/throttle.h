#pragma once

#include <atomic>
#include <cstdint>

#include "base/executor.h"

namespace rdmatgt::scsi {

// A limit on commands and bytes for each second, shared by all threads.
class Throttle {
 public:
  // 0 is no limit. Commands that are waiting keep their turn for at most a second.
  void set(uint64_t iops, uint64_t bytes_per_second);
  bool active() const { return commands_.rate() != 0 || bytes_.rate() != 0; }
  // Changes with the limits.
  uint32_t version() const { return version_.load(std::memory_order_relaxed); }
  // Books one command, and returns the time at which it may start.
  Instant book(Instant now, uint64_t bytes);

 private:
  class Meter {
   public:
    void set(uint64_t per_second);
    uint64_t rate() const { return per_second_.load(std::memory_order_relaxed); }
    Instant book(Instant now, uint64_t amount);

   private:
    std::atomic<uint64_t> per_second_ = 0;
    std::atomic<Instant> paid_until_{};
  };

  Meter commands_;
  Meter bytes_;
  std::atomic<uint32_t> version_ = 0;
};

}  // namespace rdmatgt::scsi
