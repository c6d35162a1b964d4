#include "base/blocking_pool.h"

#include <pthread.h>
#include <sched.h>
#include <unistd.h>

#include <condition_variable>
#include <deque>
#include <mutex>
#include <thread>

namespace rdmatgt {
namespace {

constexpr std::chrono::seconds kIdleLife{2};

// A thread made by a pinned I/O thread would otherwise compete with it for one CPU.
void leave_pinned_cpu() {
  cpu_set_t cpus;
  if (::sched_getaffinity(::getpid(), sizeof cpus, &cpus) == 0) {
    ::sched_setaffinity(0, sizeof cpus, &cpus);
  }
}

}  // namespace

struct BlockingPool::State {
  std::mutex mutex;
  std::condition_variable changed;
  std::deque<std::function<void()>> calls;
  unsigned threads_max = 0;
  unsigned threads = 0;
  unsigned idle = 0;
  bool closed = false;
};

BlockingPool::BlockingPool(unsigned threads_max) : state_(std::make_shared<State>()) {
  state_->threads_max = threads_max;
}

BlockingPool::~BlockingPool() {
  const std::lock_guard lock(state_->mutex);
  state_->closed = true;
  state_->changed.notify_all();
}

void BlockingPool::start(std::function<void()> call) {
  std::unique_lock lock(state_->mutex);
  state_->calls.push_back(std::move(call));
  if (state_->calls.size() > state_->idle && state_->threads < state_->threads_max) {
    try {
      std::thread(serve, state_).detach();
      ++state_->threads;
    } catch (const std::system_error&) {
      // At the process's limit of threads, blocking the caller is better than losing the call.
      if (state_->threads > 0) return;
      call = std::move(state_->calls.back());
      state_->calls.pop_back();
      lock.unlock();
      call();
    }
    return;
  }
  state_->changed.notify_one();
}

Async<> BlockingPool::run(Executor& here, const std::function<void()>& call) {
  struct Job {
    Executor& here;
    const std::function<void()>& call;
    Pending<bool> ended;
  } job{here, call};
  start([&job] {
    job.call();
    job.here.post([&job] { job.ended.set(true); });
  });
  co_await job.ended.wait();
}

void BlockingPool::serve(const std::shared_ptr<State>& state) {
  ::pthread_setname_np(::pthread_self(), "blocking");
  leave_pinned_cpu();
  std::unique_lock lock(state->mutex);
  for (;;) {
    ++state->idle;
    state->changed.wait_for(lock, kIdleLife,
                            [&] { return !state->calls.empty() || state->closed; });
    --state->idle;
    if (state->calls.empty()) break;
    std::function<void()> call = std::move(state->calls.front());
    state->calls.pop_front();
    lock.unlock();
    call();
    call = nullptr;  // What it holds may block in its destructor, or use the pool.
    lock.lock();
  }
  --state->threads;
}

}  // namespace rdmatgt
