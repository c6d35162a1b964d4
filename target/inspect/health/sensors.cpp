#include "target/inspect/health/sensors.h"

#include <algorithm>
#include <array>

namespace rdmatgt::inspect {
namespace {

// Failed firmware commands leave values such as 255 or -273.
bool is_plausible(double celsius) { return celsius > -60 && celsius < 200; }

Reading<double> read_millidegrees(Files& files, const std::string& path) {
  return files.number<int64_t>(path).then([&](int64_t millidegrees) -> Result<double> {
    const double celsius = static_cast<double>(millidegrees) / 1000;
    if (!is_plausible(celsius)) return unexpected_text(path, std::to_string(millidegrees));
    return celsius;
  });
}

// Drivers give 0 for an upper limit that is not set.
std::optional<double> upper_limit(std::optional<double> celsius) {
  return celsius > 0.0 ? celsius : std::nullopt;
}

// The current, low, high and critical temperature, then a trigger for each of the three limits.
Sensor read_tempsense(Files& files, const std::string& path) {
  Sensor sensor{.label = "chip", .source = "tempsense"};
  sensor.celsius = files.whole_line(path).then([&](const std::string& line) -> Result<double> {
    const std::vector<std::string> words = split_text(line, ' ');
    std::array<double, 7> fields{};
    if (words.size() != fields.size()) return unexpected_text(path, line);
    for (size_t i = 0; i < fields.size(); ++i) {
      const auto field = parse_number<double>(words[i]);
      if (!field || !is_plausible(*field)) return unexpected_text(path, line);
      fields.at(i) = *field;
    }
    sensor.limits = {fields[1], upper_limit(fields[2]), upper_limit(fields[3])};
    if (fields[4] != 0) sensor.flagged = Alarm::kLow;
    if (fields[5] != 0) sensor.flagged = Alarm::kHigh;
    if (fields[6] != 0) sensor.flagged = Alarm::kCritical;
    return fields[0];
  });
  return sensor;
}

Sensor read_hwmon_channel(Files& files, const std::string& parent, const std::string& source) {
  const std::string stem = parent + "/" + source;
  const auto degrees = [&](const char* suffix) {
    return read_millidegrees(files, stem + suffix).value;
  };
  const auto is_set = [&](const char* suffix) {
    return files.number<int>(stem + suffix).value > 0;
  };
  Sensor sensor{
      .label = files.text(stem + "_label").value.value_or(source.substr(source.find('/') + 1)),
      .source = source,
      .celsius = read_millidegrees(files, stem + "_input"),
      .limits = {degrees("_min"), upper_limit(degrees("_max")), upper_limit(degrees("_crit")),
                 upper_limit(degrees("_emergency")), upper_limit(degrees("_shutdown"))},
      .peak = upper_limit(degrees("_highest"))};
  if (is_set("_min_alarm")) sensor.flagged = Alarm::kLow;
  if (is_set("_max_alarm")) sensor.flagged = Alarm::kHigh;
  if (is_set("_crit_alarm") || is_set("_emergency_alarm") || is_set("_shutdown_alarm")) {
    sensor.flagged = Alarm::kCritical;
  }
  // mlx5 keeps the module's channel even for an empty cage or a passive cable.
  if (sensor.label.starts_with("Module") && sensor.celsius.value == 0.0) {
    sensor.celsius = Reading<double>::missing("the cable module reports no temperature");
  }
  return sensor;
}

void add_hwmon(Files& files, const std::string& device, std::vector<Sensor>& sensors) {
  constexpr std::string_view kInput = "_input";
  const std::string parent = device + "/hwmon";
  for (const std::string& chip : list_directory(parent)) {
    for (const std::string& file : list_directory(fmt::format("{}/{}", parent, chip))) {
      if (!file.starts_with("temp") || !file.ends_with(kInput)) continue;
      const std::string source = chip + "/" + file.substr(0, file.size() - kInput.size());
      sensors.push_back(read_hwmon_channel(files, parent, source));
    }
  }
}

void add_thermal_zone(Files& files, const Topology& adapter, std::vector<Sensor>& sensors) {
  const std::string parent = adapter.root + "/class/thermal/";
  for (const std::string& name : list_directory(parent)) {
    const std::string zone = parent + name;
    if (files.text(zone + "/type").value != "cxgb4_" + adapter.pci_address) continue;
    const auto trip = read_millidegrees(files, zone + "/trip_point_0_temp");
    sensors.push_back({.label = "chip",
                       .source = name,
                       .celsius = read_millidegrees(files, zone + "/temp"),
                       .limits = {.critical = upper_limit(trip.value)}});
  }
}

}  // namespace

Result<std::vector<Sensor>> read_sensors(Files& files, const Topology& adapter) {
  if (adapter.is_software()) {
    return fail("a software adapter has no temperature sensor");
  }
  if (adapter.driver.ends_with("qib")) {
    return fail("qib gives raw sensor registers, which are not decoded");
  }
  std::vector<Sensor> sensors;
  const std::string tempsense = adapter.directory + "/tempsense";
  if (path_exists(tempsense)) sensors.push_back(read_tempsense(files, tempsense));
  add_hwmon(files, adapter.directory + "/device", sensors);
  if (sensors.empty() && adapter.driver == "ice" && !adapter.pci_address.empty()) {
    // Only the card's first PCI function has the sensor.
    add_hwmon(files, adapter.pci_directory.substr(0, adapter.pci_directory.size() - 1) + "0",
              sensors);
  }
  if (sensors.empty() && adapter.driver == "cxgb4") add_thermal_zone(files, adapter, sensors);
  if (sensors.empty()) return fail("the driver offers no temperature sensor");
  return sensors;
}

}  // namespace rdmatgt::inspect
