#include "target/daemon/watchdog.h"

#include <systemd/sd-daemon.h>

namespace rdmatgt::daemon {
namespace {

unsigned roll_call(service::IoThread& thread) { return thread.index; }

}  // namespace

Async<> feed_watchdog(Executor& here, service::IoThreads& threads) {
  uint64_t limit_us = 0;
  if (::sd_watchdog_enabled(0, &limit_us) <= 0) co_return;
  for (;;) {
    co_await threads.collect(roll_call);
    ::sd_notify(0, "WATCHDOG=1");
    co_await here.sleep(std::chrono::microseconds(limit_us / 4));
  }
}

}  // namespace rdmatgt::daemon
