#pragma once

#include <deque>
#include <optional>
#include <string>
#include <vector>

#include "base/events.h"
#include "target/inspect/reading.h"

// One sample of an adapter's health. Fields marked "tracked" need earlier samples: see Tracker.
namespace rdmatgt::inspect {

struct FirmwarePart {
  std::string name;
  std::string running;  // Either version may be empty.
  std::string stored;

  bool pending() const { return !running.empty() && !stored.empty() && running != stored; }
};

enum class Alarm : uint8_t { kNone, kLow, kHigh, kCritical };

// In degrees Celsius.
struct Thresholds {
  std::optional<double> low, high, critical, emergency, shutdown;
};

struct Sensor {
  std::string label;
  std::string source;  // Unique on the adapter.
  Reading<double> celsius;
  Thresholds limits;
  std::optional<double> peak;
  Alarm flagged = Alarm::kNone;  // By the hardware.

  Alarm alarm = Alarm::kNone;                      // Tracked.
  std::deque<std::pair<Instant, double>> history;  // Tracked.
};

struct Counter {
  std::string name;
  std::string unit;
  bool error = false;
  Reading<uint64_t> count;

  std::optional<double> per_second;  // Tracked.
  std::optional<Instant> rose;       // Tracked for errors, and forgotten after a while.
};

struct Port {
  unsigned number = 0;
  std::string netdev;
  Reading<std::string> state, physical_state, link_layer, lid;
  Reading<double> rate_gbps, module_celsius;
  std::vector<Counter> counters;

  bool active() const { return state.value && state.value->starts_with("ACTIVE"); }
};

struct PcieLink {
  Reading<double> speed_gts, speed_max_gts, slot_speed_max_gts;
  Reading<unsigned> width, width_max, slot_width_max;
};

// What the two HFIs of an hfi1 chip share.
struct ChipResources {
  struct Lock {
    std::string name;
    std::vector<std::string> holders;
  };
  bool thermal_monitoring = false;
  std::vector<Lock> locks;
};

struct Problem {
  Severity severity = Severity::kWarning;
  std::string kind;
  std::string subject;  // With the kind, it tells the adapter's problems apart.
  std::string message;  // Begins with the adapter's name.
  std::string fix;
};

struct Adapter {
  std::string name;
  std::string driver;  // These two are empty where unknown.
  std::string pci_address;
  Reading<std::string> firmware, model, board, serial, guid;
  Reading<std::vector<FirmwarePart>> firmware_parts;
  PcieLink pcie;
  std::vector<Sensor> sensors;
  std::string no_sensor = "not read yet";
  std::vector<Port> ports;
  std::vector<Counter> counters;  // Those that belong to no one port.
  std::optional<Reading<ChipResources>> chip_resources;

  std::vector<Problem> problems;  // Tracked.
};

}  // namespace rdmatgt::inspect
