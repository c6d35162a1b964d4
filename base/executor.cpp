#include "base/executor.h"

namespace rdmatgt {
namespace {

Async<> run_and_report(const std::function<Async<>()>& job, Executor& home, Pending<bool>& ended) {
  co_await job();
  home.post([&ended] { ended.set(true); });
}

}  // namespace

void Timer::arm(Duration delay) {
  unlink();
  due_ = executor_.now() + delay;
  executor_.timers_.insert(*this);
}

Async<> Executor::sleep(Duration delay) {
  Pending<bool> rang;
  Timer timer(*this, [&rang] { rang.set(true); });
  timer.arm(delay);
  co_await rang.wait();
}

Async<> Executor::yield() {
  Pending<bool> turn;
  Deferred later(*this, [&turn] { turn.set(true); });
  later.schedule();
  co_await turn.wait();
}

bool Executor::run_due_timers() {
  bool ran = false;
  while (!timers_.empty() && timers_.begin()->due_ <= now_) {
    Timer& timer = *timers_.begin();
    timer.unlink();
    timer.action_();
    ran = true;
  }
  return ran;
}

bool Executor::run_deferred() {
  if (deferred_.empty()) return false;
  // What these schedule waits for the next pass, so that nothing can starve the loop.
  List<Deferred> batch;
  batch.swap(deferred_);
  while (!batch.empty()) {
    Deferred& deferred = batch.front();
    batch.pop_front();
    deferred.action_();
  }
  return true;
}

std::optional<Instant> Executor::next_deadline() const {
  if (timers_.empty()) return std::nullopt;
  return timers_.begin()->due_;
}

Async<> run_on(Executor& here, Executor& there, const std::function<Async<>()>& job) {
  Pending<bool> ended;
  there.post([&] { run_and_report(job, here, ended).detach(); });
  co_await ended.wait();
}

}  // namespace rdmatgt
