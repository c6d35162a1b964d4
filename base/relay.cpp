#include "base/relay.h"

#include <unistd.h>

#include <thread>
#include <vector>

#include "base/files.h"

namespace rdmatgt {
namespace {

// A thread that only lacks a CPU is not held up by its disk, and a spare would fare no better.
bool is_runnable(int thread) {
  const std::string status =
      read_file(fmt::format("/proc/self/task/{}/stat", thread), 4 * kKiB).value_or("");
  const size_t name_end = status.rfind(") ");
  return name_end != std::string::npos && status.compare(name_end, 3, ") R") == 0;
}

}  // namespace

void Relay::run(const std::function<bool()>& drive) {
  std::vector<std::jthread> crew;
  std::unique_lock lock(mutex_);
  ended_ = false;
  do {
    vacant_ = true;
    if (spare_count_ == 0) crew.emplace_back([&] { serve(drive); });
    spares_.notify_one();
  } while (wait_for_stall(lock));
  spares_.notify_all();
}

uint64_t Relay::enter() {
  const uint64_t ticket = ++state_;
  if (dormant_) {
    const std::lock_guard lock(mutex_);
    dormant_ = false;
    watcher_.notify_one();
  }
  return ticket;
}

// Spares stay alive, because the kernel cancels the io_uring requests of a thread that exits.
void Relay::serve(const std::function<bool()>& drive) {
  std::unique_lock lock(mutex_);
  while (!ended_) {
    ++spare_count_;
    spares_.wait(lock, [this] { return vacant_ || ended_; });
    --spare_count_;
    if (ended_) return;
    vacant_ = false;
    driver_ = ::gettid();
    lock.unlock();
    const bool finished = drive();
    lock.lock();
    if (finished) {
      ended_ = true;
      watcher_.notify_one();
    }
  }
}

// True once it has taken the loop from a thread that is held up; false when the run has ended.
bool Relay::wait_for_stall(std::unique_lock<std::mutex>& lock) {
  for (;;) {
    uint64_t seen = state_;
    if (watcher_.wait_for(lock, kTick, [this] { return ended_; })) return false;
    if (seen % 2 == 1) {
      if (state_ != seen || is_runnable(driver_)) continue;
      if (state_.compare_exchange_strong(seen, seen + 1)) return true;
      continue;
    }
    // An idle loop should cost no wake-ups.
    dormant_ = true;
    if (state_ == seen) watcher_.wait(lock, [this] { return !dormant_ || ended_; });
    dormant_ = false;
  }
}

}  // namespace rdmatgt
