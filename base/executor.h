#pragma once

#include <boost/intrusive/set.hpp>
#include <chrono>
#include <functional>
#include <optional>

#include "base/async.h"
#include "base/list.h"

namespace rdmatgt {

using Clock = std::chrono::steady_clock;
using Instant = Clock::time_point;
using Duration = Clock::duration;

class Executor;
class FileIo;

// Calls its action once when it is due. Destroying it cancels it; the action may do that too.
class Timer : public boost::intrusive::set_base_hook<
                  boost::intrusive::link_mode<boost::intrusive::auto_unlink>> {
 public:
  Timer(Executor& executor, std::function<void()> action)
      : executor_(executor), action_(std::move(action)) {}
  Timer(const Timer&) = delete;

  void arm(Duration delay);  // Replaces an earlier deadline.
  void cancel() { unlink(); }
  bool armed() const { return is_linked(); }
  bool operator<(const Timer& other) const { return due_ < other.due_; }

 private:
  friend class Executor;
  Executor& executor_;
  std::function<void()> action_;
  Instant due_;
};

// Calls its action once at the end of the loop's pass, however often it was scheduled. This is how
// doorbells and socket writes are batched, and how an object gets off its caller's stack.
// Destroying it cancels it; the action may do that too.
class Deferred : public ListHook<> {
 public:
  Deferred(Executor& executor, std::function<void()> action)
      : executor_(executor), action_(std::move(action)) {}
  Deferred(const Deferred&) = delete;

  void schedule();
  void cancel() { unlink(); }

 private:
  friend class Executor;
  Executor& executor_;
  std::function<void()> action_;
};

// One thread of control and its clock: all that the protocol engines know of either, so that a
// simulator can stand behind them. Only post() may be called from elsewhere.
class Executor {
 public:
  Executor() = default;
  Executor(const Executor&) = delete;
  virtual ~Executor() = default;

  // The time at which this step of the pass began; reading it is free.
  Instant now() const { return now_; }
  // Runs the action on this executor, later and in the order of posting. Any thread may call it.
  virtual void post(std::function<void()> action) = 0;
  // Null where the executor has no real files behind it.
  virtual FileIo* file_io() { return nullptr; }

  Async<> sleep(Duration delay);
  // Lets everything else that is ready have its turn.
  Async<> yield();

 protected:
  void set_now(Instant now) { now_ = now; }
  // Each says whether it ran anything.
  bool run_due_timers();
  bool run_deferred();
  bool has_deferred() const { return !deferred_.empty(); }
  std::optional<Instant> next_deadline() const;

 private:
  friend class Timer;
  friend class Deferred;
  Instant now_;
  boost::intrusive::multiset<Timer, boost::intrusive::constant_time_size<false>> timers_;
  List<Deferred> deferred_;
};

inline void Deferred::schedule() {
  if (!is_linked()) executor_.deferred_.push_back(*this);
}

// Runs a coroutine on `there`, and ends on `here` once it has ended. `job` lives until then.
Async<> run_on(Executor& here, Executor& there, const std::function<Async<>()>& job);

}  // namespace rdmatgt
