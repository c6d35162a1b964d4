#pragma once

#include <functional>
#include <memory>

#include "base/blocking_pool.h"
#include "base/executor.h"

namespace rdmatgt::inspect {

// Runs calls into drivers, which sick firmware can block for ever. No call waits for another, and
// those that are still out when this object dies are left behind. Callers bound their number.
class Dispatch {
 public:
  explicit Dispatch(Executor& here);
  Dispatch(const Dispatch&) = delete;
  ~Dispatch();

  // `call` runs on another thread and must own what it uses. `done` then runs here, unless this
  // object has died.
  void start(std::function<void()> call, std::function<void()> done);
  // Asks `ready` now and after each `done`, until it holds or the patience is spent.
  Async<> wait(Duration patience, std::function<bool()> ready);

 private:
  struct Home;
  std::shared_ptr<Home> home_;
  Condition changed_;
  BlockingPool pool_{1024};
};

}  // namespace rdmatgt::inspect
