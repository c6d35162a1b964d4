#include "target/inspect/health/problems.h"

namespace rdmatgt::inspect {
namespace {

using Problems = std::vector<Problem>;

void check_sensor(const Sensor& sensor, Problems& problems) {
  if (sensor.alarm == Alarm::kNone) return;
  const Thresholds& limits = sensor.limits;
  const bool critical = sensor.alarm == Alarm::kCritical;
  const bool low = sensor.alarm == Alarm::kLow;
  const char* level = critical ? "critical" : low ? "low" : "high";
  const auto limit = critical ? limits.critical : low ? limits.low : limits.high;
  std::string message = fmt::format("{} temperature alarm: {} ", level, sensor.label);
  message += sensor.celsius.value ? fmt::format("is at {} C", *sensor.celsius.value)
                                  : "can no longer be read";
  if (limit) message += fmt::format(", and its limit is {} C", *limit);
  problems.push_back({critical ? Severity::kError : Severity::kWarning, "temperature",
                      sensor.source, message,
                      low ? "Check the temperature of the room."
                          : "Check the fans and the airflow over the card. An adapter that "
                            "overheats drops its links."});
}

void check_link(const Port& port, const LinkMemory& link, Problems& problems) {
  if (link.state.empty() || link.state.starts_with("ACTIVE")) return;
  const bool cabled = link.state == "INIT" || link.state == "ARMED";
  // A port that has never had a link is most likely not in use.
  const Severity severity = link.was_active || cabled ? Severity::kWarning : Severity::kInfo;
  problems.push_back({severity, "link", std::to_string(port.number),
                      fmt::format("port {} is {}", port.number, link.state),
                      cabled ? "The cable works, but no subnet manager has set the port up. Start "
                               "one, such as opensm."
                             : "If the port is in use, check its cable and its switch port."});
}

void check_pcie(const PcieLink& link, Problems& problems) {
  if (link.width.value && link.width.value < link.width_max.value) {
    const bool slot = link.slot_width_max.value == link.width.value;
    problems.push_back({Severity::kWarning, "pcie", "width",
                        fmt::format("the PCIe link is narrow: x{} of the card's x{}",
                                    *link.width.value, *link.width_max.value),
                        slot ? "Its slot has no more lanes. Move the card to a wider one."
                             : "Reseat the card, and check the slot's lanes in the BIOS."});
  }
  if (link.speed_gts.value && link.speed_gts.value < link.speed_max_gts.value) {
    const bool slot = link.slot_speed_max_gts.value == link.speed_gts.value;
    problems.push_back({slot ? Severity::kInfo : Severity::kWarning, "pcie", "speed",
                        fmt::format("the PCIe link is slow: {} of the card's {} GT/s",
                                    *link.speed_gts.value, *link.speed_max_gts.value),
                        slot ? "That is the most that its slot offers."
                             : "Reseat the card, and check the slot's speed in the BIOS."});
  }
}

void check_counters(const std::vector<Counter>& counters, const std::string& place,
                    Problems& problems) {
  for (const Counter& counter : counters) {
    if (!counter.rose) continue;
    std::string message = fmt::format("the error counter {}{} is rising", counter.name, place);
    if (counter.count.value) message += fmt::format(", now {}", *counter.count.value);
    problems.push_back({Severity::kWarning, "errors", counter.name + place, message,
                        "Symbol and link errors point to a cable or a module; discards, timeouts "
                        "and sequence errors to congestion or to a peer that has gone."});
  }
}

// One update changes many parts at once, so the first stands for all.
void check_firmware(const Adapter& adapter, Problems& problems) {
  if (!adapter.firmware_parts.value) return;
  for (const FirmwarePart& part : *adapter.firmware_parts.value) {
    if (!part.pending()) continue;
    problems.push_back({Severity::kInfo, "firmware", "",
                        fmt::format("a firmware update is pending: {} runs {}, and {} is stored",
                                    part.name, part.running, part.stored),
                        "It takes effect when the adapter is reset or the machine restarts."});
    return;
  }
}

}  // namespace

Problems find_problems(const Adapter& adapter, const Links& links) {
  Problems problems;
  for (const Sensor& sensor : adapter.sensors) check_sensor(sensor, problems);
  for (const Port& port : adapter.ports) {
    check_link(port, links.at(port.number), problems);
    check_counters(port.counters, fmt::format(" of port {}", port.number), problems);
  }
  check_counters(adapter.counters, "", problems);
  check_pcie(adapter.pcie, problems);
  check_firmware(adapter, problems);
  for (Problem& problem : problems) problem.message.insert(0, adapter.name + ": ");
  return problems;
}

}  // namespace rdmatgt::inspect
