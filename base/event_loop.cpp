#include "base/event_loop.h"

#include <sched.h>
#include <sys/eventfd.h>

#include <algorithm>

#include "base/file_io.h"
#include "base/relay.h"

namespace rdmatgt {
namespace {

// While only pollers find work, descriptors are checked this seldom, to save the system call.
constexpr Duration kQuietWatchInterval = std::chrono::milliseconds(1);
// Where spinning would starve what produces the work, the loop keeps offering it the CPU for this
// long before it pays for arming, sleeping and being woken.
constexpr Duration kYieldTime = std::chrono::milliseconds(1);

}  // namespace

Watch::Watch(EventLoop& loop, int fd, uint32_t events, std::function<void(uint32_t)> action)
    : loop_(loop), fd_(fd), events_(events), action_(std::move(action)) {
  epoll_event event{.events = events, .data = {.ptr = this}};
  CHECK(::epoll_ctl(loop_.epoll_.get(), EPOLL_CTL_ADD, fd_, &event) == 0);
}

Watch::~Watch() {
  ::epoll_ctl(loop_.epoll_.get(), EPOLL_CTL_DEL, fd_, nullptr);
  for (int i = 0; i < loop_.ready_count_; ++i) {
    if (loop_.ready_[i].data.ptr == this) loop_.ready_[i].data.ptr = nullptr;
  }
}

void Watch::set_events(uint32_t events) {
  if (std::exchange(events_, events) == events) return;
  epoll_event event{.events = events, .data = {.ptr = this}};
  CHECK(::epoll_ctl(loop_.epoll_.get(), EPOLL_CTL_MOD, fd_, &event) == 0);
}

Result<std::unique_ptr<EventLoop>> EventLoop::create(Options options) {
  UniqueFd epoll(::epoll_create1(EPOLL_CLOEXEC));
  UniqueFd wake(::eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK));
  if (!epoll || !wake) return fail_errno(errno, "cannot create an event loop");
  return std::unique_ptr<EventLoop>(new EventLoop(options, std::move(epoll), std::move(wake)));
}

EventLoop::EventLoop(Options options, UniqueFd epoll, UniqueFd wake)
    : options_(options), epoll_(std::move(epoll)), wake_(std::move(wake)) {
  set_now(Clock::now());
  wake_watch_ = std::make_unique<Watch>(*this, wake_.get(), EPOLLIN, [this](uint32_t) {
    eventfd_t count = 0;
    ::eventfd_read(wake_.get(), &count);
  });
  relay_ = std::make_unique<Relay>();
  file_io_ = std::make_unique<FileIo>(*this, *relay_, options.use_io_uring);
}

EventLoop::~EventLoop() {
  // The thread that posted the last action may still be inside post().
  const std::lock_guard lock(mutex_);
}

void EventLoop::run() { drive(); }

void EventLoop::run_with_relief() {
  relay_->run([this] { return drive(); });
}

void EventLoop::stop() {
  post([this] { stopped_ = true; });
}

void EventLoop::post(std::function<void()> action) {
  const std::lock_guard lock(mutex_);
  posted_.push_back(std::move(action));
  has_posted_.store(true, std::memory_order_relaxed);
  if (std::exchange(asleep_, false)) ::eventfd_write(wake_.get(), 1);
}

// Returns false if another thread has taken the loop over.
bool EventLoop::drive() {
  while (!stopped_) {
    const Pass outcome = pass();
    if (outcome == Pass::kRelieved) return false;
    if (outcome == Pass::kBusy) {
      ++counters_.busy_passes;
      last_work_ = now();
    } else if (!std::ranges::all_of(pollers_, &Poller::worth_spinning)) {
      if (now() - last_work_ < kYieldTime) {
        ::sched_yield();
      } else {
        sleep_until_work();
      }
    } else if (!should_spin()) {
      sleep_until_work();
    }
  }
  stopped_ = false;
  return true;
}

EventLoop::Pass EventLoop::pass() {
  set_now(Clock::now());
  bool busy = poll_pollers();
  if (now() - last_watch_work_ < options_.spin ||
      now() - last_watch_check_ >= kQuietWatchInterval) {
    busy |= dispatch_watches(0);
  }
  busy |= run_posted();
  busy |= run_due_timers();
  if (file_io_->has_work()) {
    if (!file_io_->start_queued()) return Pass::kRelieved;
    set_now(Clock::now());
    file_io_->finish_ended();
    busy = true;
  }
  if (run_deferred()) {
    busy = true;
    set_now(Clock::now());  // Spinning counts from the end of the work.
  }
  return busy ? Pass::kBusy : Pass::kIdle;
}

bool EventLoop::poll_pollers() {
  // Any poller may remove any other, so no iterator is kept across a call.
  List<Poller> waiting;
  waiting.swap(pollers_);
  bool busy = false;
  while (!waiting.empty()) {
    Poller& poller = waiting.front();
    waiting.pop_front();
    pollers_.push_back(poller);
    busy |= poller.poll();
  }
  return busy;
}

bool EventLoop::run_posted() {
  if (!has_posted_.load(std::memory_order_relaxed)) return false;
  {
    const std::lock_guard lock(mutex_);
    running_.swap(posted_);
    has_posted_.store(false, std::memory_order_relaxed);
  }
  for (auto& action : running_) action();
  running_.clear();
  return true;
}

bool EventLoop::dispatch_watches(int timeout_ms) {
  const int count =
      ::epoll_wait(epoll_.get(), ready_.data(), static_cast<int>(ready_.size()), timeout_ms);
  if (timeout_ms != 0) {
    set_now(Clock::now());
    const std::lock_guard lock(mutex_);
    asleep_ = false;
  }
  last_watch_check_ = now();
  if (count <= 0) return false;
  ready_count_ = count;
  for (int i = 0; i < count; ++i) {
    if (auto* watch = static_cast<Watch*>(ready_[i].data.ptr)) watch->action_(ready_[i].events);
  }
  ready_count_ = 0;
  if (options_.spin > Duration::zero()) last_watch_work_ = last_work_ = Clock::now();
  return true;
}

bool EventLoop::should_spin() const { return now() - last_work_ < options_.spin; }

void EventLoop::sleep_until_work() {
  for (auto at = pollers_.begin(); at != pollers_.end();) (at++)->arm();
  if (poll_pollers() || has_deferred() || file_io_->has_work()) return;

  int timeout_ms = -1;
  if (const auto deadline = next_deadline()) {
    const auto wait = std::chrono::ceil<std::chrono::milliseconds>(*deadline - now());
    timeout_ms = static_cast<int>(std::clamp<int64_t>(wait.count(), 1, 60'000));
  }
  {
    const std::lock_guard lock(mutex_);
    if (!posted_.empty()) return;
    asleep_ = true;
  }
  ++counters_.sleeps;
  dispatch_watches(timeout_ms);
}

}  // namespace rdmatgt
