#pragma once

#include <sys/epoll.h>

#include <array>
#include <atomic>
#include <memory>
#include <mutex>
#include <vector>

#include "base/executor.h"
#include "base/result.h"
#include "base/unique_fd.h"

namespace rdmatgt {

class EventLoop;
class Relay;

// Calls its action, with the EPOLL* bits that hold, while a descriptor is ready (level-triggered).
// Destroy it before the descriptor is closed; the action may do that.
class Watch {
 public:
  Watch(EventLoop& loop, int fd, uint32_t events, std::function<void(uint32_t)> action);
  Watch(const Watch&) = delete;
  ~Watch();

  void set_events(uint32_t events);

 private:
  friend class EventLoop;
  EventLoop& loop_;
  int fd_;
  uint32_t events_;
  std::function<void(uint32_t)> action_;
};

// A source of work that is cheaper to ask than to wait for, such as a completion queue. It leaves
// the loop when it dies or unlinks itself, which it may do inside poll().
class Poller : public ListHook<> {
 public:
  virtual ~Poller() = default;
  // Does a bounded batch of work, and says whether there was any.
  virtual bool poll() = 0;
  // The loop is about to poll once more and then sleep: see that new work will trigger a Watch.
  virtual void arm() = 0;
  // False where spinning takes the CPU from whatever produces the work, as with Soft-RoCE.
  virtual bool worth_spinning() const { return true; }
};

// One pass: poll, run timers and posted actions, start the disk I/O that those asked for, then run
// what was deferred. With nothing to do it spins briefly, then sleeps.
class EventLoop final : public Executor {
 public:
  struct Options {
    Duration spin{};  // How long to look for more work before sleeping.
    bool use_io_uring = true;
  };

  static Result<std::unique_ptr<EventLoop>> create(Options options);
  // For I/O threads.
  static constexpr Duration kIoSpin = std::chrono::microseconds(50);
  ~EventLoop() override;

  // Runs on the calling thread until stop().
  void run();
  // The same for a loop that serves volumes: if a disk holds the loop's thread in a system call,
  // another thread carries on (see Relay). New threads inherit the caller's name and affinity.
  void run_with_relief();
  void stop();  // Any thread may call it.

  void add(Poller& poller) { pollers_.push_back(poller); }
  void post(std::function<void()> action) override;
  FileIo* file_io() override { return file_io_.get(); }

  struct Counters {
    uint64_t busy_passes = 0;
    uint64_t sleeps = 0;
  };
  const Counters& counters() const { return counters_; }

 private:
  friend class Watch;
  enum class Pass { kIdle, kBusy, kRelieved };

  EventLoop(Options options, UniqueFd epoll, UniqueFd wake);
  bool drive();
  Pass pass();
  bool poll_pollers();
  bool run_posted();
  bool dispatch_watches(int timeout_ms);
  bool should_spin() const;
  void sleep_until_work();

  Options options_;
  UniqueFd epoll_;
  UniqueFd wake_;
  std::array<epoll_event, 64> ready_{};
  int ready_count_ = 0;
  std::unique_ptr<Watch> wake_watch_;
  std::unique_ptr<Relay> relay_;
  std::unique_ptr<FileIo> file_io_;
  List<Poller> pollers_;
  Instant last_work_;
  Instant last_watch_work_;
  Instant last_watch_check_;
  bool stopped_ = false;
  Counters counters_;
  std::vector<std::function<void()>> running_;

  alignas(64) std::mutex mutex_;
  std::vector<std::function<void()>> posted_;
  bool asleep_ = false;
  std::atomic<bool> has_posted_ = false;
};

}  // namespace rdmatgt
