#pragma once

#include <atomic>
#include <cstdint>

#include "base/executor.h"

namespace rdmatgt::scsi {

// A limit on commands and bytes for each second, shared by all threads.
class Throttle {
 public:
  // 0 is no limit. A change forgets what was booked.
  void set(uint64_t iops, uint64_t bytes_per_second);
  bool active() const { return commands_.rate() != 0 || bytes_.rate() != 0; }
  // Changes with the limits.
  uint32_t version() const { return version_.load(std::memory_order_relaxed); }
  // Books one command, and returns the time at which it may start.
  Instant book(Instant now, uint64_t bytes);
  // For a command that did not start after all.
  void cancel(uint64_t bytes);

 private:
  class Meter {
   public:
    bool set(uint64_t per_second);
    uint64_t rate() const { return per_second_.load(std::memory_order_relaxed); }
    Instant book(Instant now, uint64_t amount);
    void cancel(uint64_t amount);

   private:
    std::atomic<uint64_t> per_second_ = 0;
    std::atomic<Instant> paid_until_{};
  };

  Meter commands_;
  Meter bytes_;
  std::atomic<uint32_t> version_ = 0;
};

}  // namespace rdmatgt::scsi
