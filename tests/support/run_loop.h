#pragma once

#include "base/event_loop.h"

namespace rdmatgt::testing {

// Runs a real loop until the coroutine has ended.
template <class T>
T run_to_end(EventLoop& loop, Async<T> work) {
  std::optional<Timer> check;
  check.emplace(loop,
                [&] { work.done() ? loop.stop() : check->arm(std::chrono::microseconds(1)); });
  check->arm({});
  loop.run_with_relief();
  return work.result();
}

}  // namespace rdmatgt::testing
