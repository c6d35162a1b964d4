#include "target/inspect/health/report.h"

#include "target/inspect/json.h"

namespace rdmatgt::inspect {
namespace {

// Text and numbers.
template <class T>
Json report(const T& value) {
  return value;
}

Json report(const std::vector<FirmwarePart>& parts) {
  Json list = Json::array();
  for (const FirmwarePart& part : parts) {
    list.push_back({{"name", part.name},
                    {"running", or_null(part.running)},
                    {"stored", or_null(part.stored)},
                    {"pending", part.pending()}});
  }
  return list;
}

Json report(const ChipResources& resources) {
  Json locks = Json::array();
  for (const auto& lock : resources.locks) {
    locks.push_back({{"name", lock.name}, {"holders", lock.holders}});
  }
  return {{"thermal_monitoring", resources.thermal_monitoring}, {"locks", std::move(locks)}};
}

template <class T>
Json report(const Reading<T>& reading) {
  if (!reading.value) return {{"value", nullptr}, {"reason", reading.reason}};
  return {{"value", report(*reading.value)}, {"age_ms", age_ms(reading.time, Clock::now())}};
}

Json report(const Counter& counter) {
  Json out = report(counter.count);
  out.update({{"name", counter.name},
              {"unit", counter.unit},
              {"error", counter.error},
              {"per_second", or_null(counter.per_second)},
              {"rising", counter.rose.has_value()}});
  return out;
}

Json report(const Problem& problem) {
  constexpr std::array kSeverities{"info", "warning", "error"};
  return {{"severity", kSeverities.at(static_cast<size_t>(problem.severity))},
          {"kind", problem.kind},
          {"message", problem.message},
          {"fix", problem.fix}};
}

Json report(const Port& port);

template <class T>
Json report_each(const std::vector<T>& items) {
  Json list = Json::array();
  for (const T& item : items) list.push_back(report(item));
  return list;
}

Json report(const Port& port) {
  return {{"port", port.number},
          {"netdev", or_null(port.netdev)},
          {"state", report(port.state)},
          {"physical_state", report(port.physical_state)},
          {"link_layer", report(port.link_layer)},
          {"rate_gbps", report(port.rate_gbps)},
          {"lid", report(port.lid)},
          {"module_celsius", report(port.module_celsius)},
          {"counters", report_each(port.counters)}};
}

Json report(const PcieLink& link) {
  return {{"speed_gts", report(link.speed_gts)},
          {"speed_max_gts", report(link.speed_max_gts)},
          {"slot_speed_max_gts", report(link.slot_speed_max_gts)},
          {"width", report(link.width)},
          {"width_max", report(link.width_max)},
          {"slot_width_max", report(link.slot_width_max)}};
}

Json report(const Sensor& sensor, bool with_history) {
  constexpr std::array kAlarms{"none", "low", "high", "critical"};
  const bool judged = sensor.celsius.value || sensor.alarm != Alarm::kNone;
  Json out{{"label", sensor.label},
           {"source", sensor.source},
           {"celsius", report(sensor.celsius)},
           {"low", or_null(sensor.limits.low)},
           {"high", or_null(sensor.limits.high)},
           {"critical", or_null(sensor.limits.critical)},
           {"emergency", or_null(sensor.limits.emergency)},
           {"shutdown", or_null(sensor.limits.shutdown)},
           {"peak", or_null(sensor.peak)},
           {"alarm", judged ? Json(kAlarms.at(static_cast<size_t>(sensor.alarm))) : Json()}};
  if (!with_history) return out;
  Json& history = out["history"] = Json::array();
  const Instant now = Clock::now();
  for (const auto& [time, celsius] : sensor.history)
    history.push_back({age_ms(time, now), celsius});
  return out;
}

}  // namespace

Json report_adapter(const Adapter& adapter, bool with_history) {
  Json sensors = Json::array();
  for (const Sensor& sensor : adapter.sensors) sensors.push_back(report(sensor, with_history));
  return {{"name", adapter.name},
          {"driver", or_null(adapter.driver)},
          {"pci_address", or_null(adapter.pci_address)},
          {"problems", report_each(adapter.problems)},
          {"firmware", report(adapter.firmware)},
          {"model", report(adapter.model)},
          {"board", report(adapter.board)},
          {"serial", report(adapter.serial)},
          {"guid", report(adapter.guid)},
          {"firmware_parts", report(adapter.firmware_parts)},
          {"pcie", report(adapter.pcie)},
          {"sensors", std::move(sensors)},
          {"no_sensor", or_null(adapter.no_sensor)},
          {"ports", report_each(adapter.ports)},
          {"counters", report_each(adapter.counters)},
          {"chip_resources", adapter.chip_resources ? report(*adapter.chip_resources) : Json()}};
}

}  // namespace rdmatgt::inspect
