#include "target/inspect/health/reader.h"

#include <cmath>

#include "target/inspect/health/counters.h"
#include "target/inspect/health/hfi1.h"
#include "target/inspect/health/sensors.h"

namespace rdmatgt::inspect {
namespace {

using Text = Reading<std::string>;

// Asking for the stored version makes the firmware read its flash.
constexpr std::chrono::minutes kDevlinkInterval{1};
constexpr unsigned kLanesMax = 32;

// As in "16.0 GT/s PCIe" or "2.5 Gb/sec (1X SDR)".
Reading<double> read_quantity(Files& files, const std::string& path, std::string_view unit) {
  return files.text(path).then([&](const std::string& line) -> Result<double> {
    const std::vector<std::string> words = split_text(line, ' ');
    const auto value =
        words.size() >= 2 && words[1] == unit ? parse_number<double>(words[0]) : std::nullopt;
    if (!value || !std::isfinite(*value) || *value <= 0) return unexpected_text(path, line);
    return *value;
  });
}

// A virtual function has no link of its own, and gives 0, 63 or 255.
Reading<unsigned> read_lanes(Files& files, const std::string& path) {
  return files.number<unsigned>(path).then([&](unsigned lanes) -> Result<unsigned> {
    if (lanes == 0 || lanes > kLanesMax) return unexpected_text(path, std::to_string(lanes));
    return lanes;
  });
}

// As in "4: ACTIVE".
Text read_state(Files& files, const std::string& path) {
  return files.whole_line(path).then([&](const std::string& line) -> Result<std::string> {
    const size_t colon = line.find(": ");
    if (colon == std::string::npos) return unexpected_text(path, line);
    return line.substr(colon + 2);
  });
}

PcieLink read_pcie(Files& files, const Topology& place) {
  if (place.pci_directory.empty()) {
    const std::string reason = "it is not a PCIe device";
    const auto speed = Reading<double>::missing(reason);
    const auto width = Reading<unsigned>::missing(reason);
    return {speed, speed, speed, width, width, width};
  }
  const std::string& card = place.pci_directory;
  const std::string bridge = card.substr(0, card.rfind('/'));
  return {read_quantity(files, card + "/current_link_speed", "GT/s"),
          read_quantity(files, card + "/max_link_speed", "GT/s"),
          read_quantity(files, bridge + "/max_link_speed", "GT/s"),
          read_lanes(files, card + "/current_link_width"),
          read_lanes(files, card + "/max_link_width"),
          read_lanes(files, bridge + "/max_link_width")};
}

Port read_link(Files& files, const Topology& place, unsigned number) {
  const std::string directory = place.port_directory(number);
  Port port{.number = number,
            .netdev = place.ports.at(number),
            .state = read_state(files, directory + "/state"),
            .physical_state = read_state(files, directory + "/phys_state"),
            .link_layer = files.text(directory + "/link_layer"),
            .rate_gbps = read_quantity(files, directory + "/rate", "Gb/sec")};
  port.lid = port.link_layer.value == "Ethernet" ? Text::missing("Ethernet has no LIDs")
                                                 : files.whole_line(directory + "/lid");
  // Drivers give a default rate for a port with no link.
  if (port.state.value == "DOWN") port.rate_gbps = Reading<double>::missing("the link is down");
  return port;
}

}  // namespace

Reading<DevlinkInfo> AdapterReader::devlink_info(const Topology& place) {
  using Info = Reading<DevlinkInfo>;
  if (place.pci_address.empty()) return Info::missing("it is not a PCIe device");
  std::unique_lock lock(mutex_);
  if (devlink_asked_ && Clock::now() - *devlink_asked_ < kDevlinkInterval) return devlink_;
  lock.unlock();
  Info info;
  const Result<> asked =
      files_.guarded("devlink", [&] { info = Info::from(sources_.devlink(place.pci_address)); });
  if (!asked) return Info::missing(asked.error().message);
  lock.lock();
  devlink_asked_ = Clock::now();
  return devlink_ = info;
}

// Each query of a software port writes a line to the kernel log if its interface has no known
// speed, as in a virtual machine. Its link is that of the interface, so ask only when that changes.
Port AdapterReader::read_port(const Topology& place, unsigned number) {
  std::string state;
  if (place.is_software()) {
    const std::string netdev = place.root + "/class/net/" + place.ports.at(number);
    for (const char* file : {"/operstate", "/carrier_changes", "/speed"}) {
      state += files_.text(netdev + file).value.value_or("");
    }
  }
  std::unique_lock lock(mutex_);
  const bool unchanged = !state.empty() && state == netdev_state_;
  Port port = software_link_;
  lock.unlock();
  if (unchanged) {
    port.state.time = port.physical_state.time = port.link_layer.time = port.rate_gbps.time =
        Clock::now();
  } else {
    port = read_link(files_, place, number);
    const std::lock_guard again(mutex_);
    netdev_state_ = port.state.value ? state : "";
    software_link_ = port;
  }
  port.counters = read_counters(files_, place.port_directory(number));
  return port;
}

void AdapterReader::add_identity(Adapter& adapter, const Topology& place) {
  const auto text = [&](const char* file) { return files_.text(place.directory + "/" + file); };
  adapter.firmware = text("fw_ver");
  adapter.model =
      text(path_exists(place.directory + "/boardversion") ? "boardversion" : "hca_type");
  adapter.board = text("board_id");
  adapter.serial = text("serial");
  adapter.guid = text("node_guid");

  const Reading<DevlinkInfo> devlink = devlink_info(place);
  adapter.firmware_parts = devlink.then(
      [](const DevlinkInfo& info) { return Result<std::vector<FirmwarePart>>(info.parts); });
  if (!devlink.value) return;
  const auto fill = [&](Text& reading, const std::string& value) {
    if (!reading.value && !value.empty()) reading = Text::of(value, devlink.time);
  };
  fill(adapter.serial, devlink.value->serial);
  fill(adapter.board, devlink.value->board);
}

void AdapterReader::add_privileged(Adapter& adapter, const Topology& place) {
  Result<Snapshot> snapshot = read_snapshot(sources_.snapshot_directory, name_);
  if (snapshot && snapshot->pci_address != place.pci_address) {
    snapshot = fail("rdmatgt-sampler has read another adapter of this name");
  }
  const std::string reason = snapshot ? "not read yet" : snapshot.error().message;
  for (Port& port : adapter.ports) {
    const bool known = snapshot && snapshot->module_celsius.contains(port.number);
    port.module_celsius =
        known ? snapshot->module_celsius.at(port.number) : Reading<double>::missing(reason);
  }
  if (place.driver != "hfi1") return;

  adapter.firmware_parts =
      snapshot ? snapshot->logged_firmware : Reading<std::vector<FirmwarePart>>::missing(reason);
  Text flags = snapshot ? snapshot->asic_flags : Text::missing(reason);
  // In a copy of sysfs the file needs no privilege.
  if (!flags.value && place.root != kLiveSysfs) flags = read_asic_flags(files_, place);
  adapter.chip_resources = flags.then(parse_asic_flags);
}

Adapter AdapterReader::sample() {
  const Topology place = read_topology(files_, sources_.sysfs_root, name_);
  Adapter adapter{.name = name_, .driver = place.driver, .pci_address = place.pci_address};
  add_identity(adapter, place);
  adapter.pcie = read_pcie(files_, place);
  Result<std::vector<Sensor>> sensors = read_sensors(files_, place);
  adapter.no_sensor = sensors ? "" : sensors.error().message;
  if (sensors) adapter.sensors = std::move(*sensors);
  for (const auto& [number, netdev] : place.ports) {
    adapter.ports.push_back(read_port(place, number));
  }
  adapter.counters = read_counters(files_, place.directory);
  add_privileged(adapter, place);
  return adapter;
}

}  // namespace rdmatgt::inspect
