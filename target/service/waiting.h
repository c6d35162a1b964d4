#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <vector>

#include "base/blocking_pool.h"
#include "base/executor.h"

// How the control thread waits for things that may never end.
namespace rdmatgt::service {

// Says whether the work ended in time. If not it goes on alone, so it must own what it uses.
Async<bool> ends_within(Executor& here, Duration patience, Async<> work);
Async<> all_of(std::vector<Async<>> works);

// A call that may block for ever. It owns what it uses, so that it can be left behind.
class Errand {
 public:
  virtual ~Errand() = default;
  // Until then, only run() may touch the results.
  bool done() const { return done_; }
  Instant start() const { return start_; }

 private:
  friend class Errands;
  virtual void run() = 0;
  std::atomic<bool> done_ = false;
  Instant start_ = Clock::now();
};

// Runs errands on as few threads as will do: one if all are quick, one for each if all are stuck.
class Errands {
 public:
  explicit Errands(Executor& here) : here_(here) {}

  Async<> run(std::vector<std::shared_ptr<Errand>> errands);
  // For one call whose end is awaited. `call` lives until then.
  Async<> call(const std::function<void()>& call) { return pool_.run(here_, call); }

 private:
  Executor& here_;
  BlockingPool pool_{4096};
};

// Lets coroutines of one thread through one at a time: `auto turn = co_await turns.take();`.
class Turns {
 public:
  struct Release {
    void operator()(Turns* turns) const;
  };
  using Turn = std::unique_ptr<Turns, Release>;

  Async<Turn> take();

 private:
  bool taken_ = false;
  Condition released_;
};

}  // namespace rdmatgt::service
