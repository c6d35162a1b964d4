#pragma once

#include "target/control/method.h"
#include "target/monitor/doctor.h"
#include "target/monitor/statistics.h"
#include "target/service/snapshots.h"

namespace rdmatgt::inspect {
class AdapterMonitor;
class KernelView;
}  // namespace rdmatgt::inspect

// The API's methods, in groups. docs/api.md describes each.
namespace rdmatgt::control {

// What the methods act on. All of it outlives them.
struct Parts {
  service::Service& service;
  service::SnapshotList& snapshots;
  monitor::EventLog& log;
  monitor::Diagnosis& diagnosis;
  monitor::Doctor& doctor;
  monitor::History& history;
  inspect::AdapterMonitor& adapters;
  inspect::KernelView& kernel;
  MethodTable& methods;
  int64_t started_ms = monitor::wall_clock_ms();
  Instant start = Clock::now();
};

void add_inventory_methods(Parts& parts);
void add_activity_methods(Parts& parts);
void add_diagnosis_methods(Parts& parts);
void add_inspection_methods(Parts& parts);
void add_config_methods(Parts& parts);
void add_volume_methods(Parts& parts);
void add_access_methods(Parts& parts);

using Handler = Reply (*)(Parts&, Call&);

Method& add_query(Parts& parts, const std::string& name, Handler handler,
                  std::vector<Parameter> parameters = {});

// Calls a query as an observer would, with no parameters.
Reply ask(Parts& parts, const std::string& method);

// Applies the daemon's own file, and reports the outcome as an event.
Async<> reload_on_signal(Parts& parts);

}  // namespace rdmatgt::control
