#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <functional>
#include <mutex>

namespace rdmatgt {

// Lets an event loop make system calls that nearly always return at once, such as a write to the
// page cache, without trusting them to. If one does not return, a spare thread takes the loop
// over, and the thread that was held up becomes a spare once it is free.
class Relay {
 public:
  // A call that sleeps is given up on after one to two ticks.
  static constexpr std::chrono::milliseconds kTick{10};

  // Has `drive` called on one thread at a time, and watches over it from the calling thread.
  // `drive` returns true to end the run, and false when leave() told it so.
  void run(const std::function<bool()>& drive);

  // Brackets a call that might block. The stack must hold nothing that the loop needs.
  uint64_t enter();
  // False if the loop has passed to another thread: touch nothing of it any more.
  bool leave(uint64_t ticket) { return state_.compare_exchange_strong(ticket, ticket + 1); }

 private:
  void serve(const std::function<bool()>& drive);
  bool wait_for_stall(std::unique_lock<std::mutex>& lock);

  std::atomic<uint64_t> state_ = 0;  // Counts up; odd during a call.
  std::atomic<bool> dormant_ = false;
  std::mutex mutex_;
  std::condition_variable watcher_;
  std::condition_variable spares_;
  int driver_ = 0;  // Its thread ID.
  unsigned spare_count_ = 0;
  bool vacant_ = false;
  bool ended_ = false;
};

}  // namespace rdmatgt
