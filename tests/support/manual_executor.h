#pragma once

#include <deque>
#include <memory>
#include <vector>

#include "base/executor.h"

namespace rdmatgt::testing {

// An executor that runs only when a test tells it to, on a clock that the test moves.
class ManualExecutor final : public Executor {
 public:
  ManualExecutor() { set_now(Instant() + std::chrono::hours(1)); }

  void post(std::function<void()> action) override { posted_.push_back(std::move(action)); }

  // One pass; says whether anything ran.
  bool step() {
    bool ran = !posted_.empty();
    for (auto& action : std::exchange(posted_, {})) action();
    ran |= run_due_timers();
    return run_deferred() || ran;
  }
  void move_clock(Duration time) { set_now(now() + time); }
  using Executor::next_deadline;

 private:
  std::deque<std::function<void()>> posted_;
};

// Several executors that stand for threads, on one clock.
class ManualThreads {
 public:
  explicit ManualThreads(size_t count) : executors_(count) {}

  ManualExecutor& operator[](size_t index) { return executors_[index]; }
  size_t size() const { return executors_.size(); }

  // Runs until nothing is left to do at the present time.
  void run() {
    for (bool ran = true; std::exchange(ran, false);) {
      for (auto& executor : executors_) ran |= executor.step();
    }
  }

  // Moves the clock, stopping at each timer on the way.
  void advance(Duration time) {
    const Instant end = executors_[0].now() + time;
    for (run(); executors_[0].now() < end; run()) {
      Instant next = end;
      for (auto& executor : executors_)
        next = std::min(next, executor.next_deadline().value_or(end));
      for (auto& executor : executors_) executor.move_clock(next - executor.now());
    }
  }

  // Runs, and returns the result of a coroutine that must have ended by then.
  template <class T>
  T finish(Async<T> work) {
    run();
    return work.result();
  }

 private:
  std::deque<ManualExecutor> executors_;
};

}  // namespace rdmatgt::testing
