#pragma once

#include "base/unique_fd.h"
#include "target/monitor/event_log.h"

// What concerns the process as a whole.
namespace rdmatgt::daemon {

// Locked memory for the adapter's buffers, and a descriptor for each volume and connection.
void raise_limits();
// SIGTERM, SIGINT and SIGHUP as a signalfd. Call it before any thread starts.
UniqueFd take_signals();
// To standard error, which may block.
void print_event(const monitor::LoggedEvent& event);

}  // namespace rdmatgt::daemon
