#pragma once

#include <functional>
#include <memory>

#include "base/executor.h"

namespace rdmatgt {

// Runs calls that may block for ever, in order of arrival, on threads that come on demand and go
// when idle. Give each thing that can get stuck a pool of its own. The threads may run on the CPUs
// of the process's main thread. Any thread may use the pool.
class BlockingPool {
 public:
  explicit BlockingPool(unsigned threads_max);
  // Does not wait: calls that were started still run.
  ~BlockingPool();

  void start(std::function<void()> call);
  // Ends on `here` once the call has returned. `call` lives until then.
  Async<> run(Executor& here, const std::function<void()>& call);

 private:
  struct State;
  static void serve(const std::shared_ptr<State>& state);
  std::shared_ptr<State> state_;
};

}  // namespace rdmatgt
