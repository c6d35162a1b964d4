#pragma once

#include "base/event_loop.h"

namespace rdmatgt::testing {

template <class T>
Async<T> stop_after(EventLoop& loop, Async<T> work) {
  const struct Stop {
    ~Stop() { stopped.stop(); }
    EventLoop& stopped;
  } stop{loop};
  co_return co_await work;
}

// Runs a real loop until the coroutine has ended. It sleeps meanwhile, since loops that spin starve
// each other on a busy machine.
template <class T>
T run_to_end(EventLoop& loop, Async<T> work) {
  Async<T> watched = stop_after(loop, std::move(work));
  loop.run_with_relief();
  return watched.result();
}

}  // namespace rdmatgt::testing
