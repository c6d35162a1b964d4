#pragma once

#include "target/service/io_threads.h"

namespace rdmatgt::daemon {

// Tells systemd, for as long as it is true, that the control thread and every I/O thread answer.
// It ends at once if systemd has not asked for that. It waits for no disk: a stuck one is no
// reason to end the sessions of the other volumes.
Async<> feed_watchdog(Executor& here, service::IoThreads& threads);

}  // namespace rdmatgt::daemon
