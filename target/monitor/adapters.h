#pragma once

#include "target/inspect/health/monitor.h"
#include "target/inspect/queues/report.h"
#include "target/monitor/doctor.h"
#include "target/monitor/metrics.h"

namespace rdmatgt::monitor {

// Each I/O thread's queues, and the session on each.
Async<std::vector<inspect::ThreadQueues>> collect_queues(service::IoThreads& threads);

// What `status` lists of the adapters, with the hosts that are connected through each.
Async<std::vector<Problem>> adapter_problems(const inspect::AdapterMonitor& monitor,
                                             service::IoThreads& threads);
// What `doctor` says beyond those problems.
std::vector<Finding> adapter_findings(const inspect::AdapterMonitor& monitor);
std::vector<Reading> adapter_readings(const inspect::AdapterMonitor& monitor);

}  // namespace rdmatgt::monitor
