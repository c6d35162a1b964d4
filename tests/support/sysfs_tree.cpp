#include "tests/support/sysfs_tree.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>

#include <filesystem>
#include <fstream>

#include "base/check.h"
#include "base/unique_fd.h"

namespace rdmatgt::testing {
namespace {

namespace fs = std::filesystem;
using Lines = std::initializer_list<std::pair<const char*, std::string>>;

void write_lines(const SysfsAdapter& adapter, const std::string& prefix, Lines lines) {
  for (const auto& [file, line] : lines) adapter.write(prefix + file, line + "\n");
}

// Outside every directory that is listed, so that no reader meets it.
std::string spare_path(const SysfsAdapter& adapter) { return adapter.path("new"); }

}  // namespace

void SysfsAdapter::write(const std::string& file, const std::string& contents) const {
  fs::create_directories(fs::path(path(file)).parent_path());
  std::ofstream(spare_path(*this)) << contents;
  fs::rename(spare_path(*this), path(file));
}

void SysfsAdapter::set_temperature(double celsius) const {
  CHECK(!temperature_file.empty());
  write(temperature_file, temperature_file == "tempsense"
                              ? fmt::format("{:.2f} 0.00 105.00 110.00 0 {} {}\n", celsius,
                                            celsius >= 105 ? 2 : 0, celsius >= 110 ? 4 : 0)
                              : fmt::format("{:.0f}\n", celsius * 1000));
}

void SysfsAdapter::block(const std::string& file) const {
  CHECK(::mkfifo(spare_path(*this).c_str(), 0644) == 0);
  fs::rename(spare_path(*this), path(file));
}

void SysfsAdapter::unblock(const std::string& file, const std::string& contents) const {
  const UniqueFd fifo(::open(path(file).c_str(), O_RDWR | O_CLOEXEC));
  write(file, contents);
  CHECK(::write(fifo.get(), contents.data(), contents.size()) >= 0);
}

void SysfsAdapter::make_unreadable(const std::string& file) const {
  fs::remove(path(file));
  fs::create_directory(path(file));
}

SysfsAdapter SysfsTree::add(const std::string& name, const std::string& driver, int function,
                            const std::string& link_layer) {
  const unsigned bus = ++cards_;
  SysfsAdapter adapter{.directory = root_ + "/class/infiniband/" + name,
                       .pci_address = fmt::format("0000:{:02x}:00.{}", bus, function)};
  const fs::path device =
      fmt::format("{}/devices/pci0000:00/0000:00:{:02x}.0/{}", root_, bus, adapter.pci_address);
  const fs::path own = device / "infiniband" / name;
  const fs::path drivers = root_ + "/bus/pci/drivers";
  for (const fs::path& each : {own, drivers / driver, fs::path(adapter.directory).parent_path()}) {
    fs::create_directories(each);
  }
  fs::create_directory_symlink(fs::relative(drivers / driver, device), device / "driver");
  fs::create_directory_symlink("../..", own / "device");
  fs::create_directory_symlink(fs::relative(own, root_ + "/class/infiniband"), adapter.directory);

  write_lines(adapter, "", {{"node_guid", fmt::format("0011:7501:0171:a2{:02x}", bus)}});
  const Lines most{{"max_link_speed", "16.0 GT/s PCIe"}, {"max_link_width", "16"}};
  write_lines(adapter, "device/", most);
  write_lines(adapter, "device/../", most);
  write_lines(adapter, "device/",
              {{"current_link_speed", "16.0 GT/s PCIe"}, {"current_link_width", "16"}});
  adapter.write(fmt::format("device/net/net{}/dev_port", bus), "0\n");
  write_lines(adapter, "ports/1/",
              {{"state", "4: ACTIVE"},
               {"phys_state", "5: LinkUp"},
               {"rate", "100 Gb/sec (4X EDR)"},
               {"link_layer", link_layer},
               {"lid", link_layer == "Ethernet" ? "0x0" : "0x1a"},
               {"counters/port_xmit_data", "1000"},
               {"counters/port_rcv_data", "2000"},
               {"counters/port_rcv_packets", "30"},
               {"counters/port_xmit_wait", "7"},
               {"counters/symbol_error", "0"},
               {"counters/link_downed", "0"}});
  return adapter;
}

SysfsAdapter SysfsTree::add_hfi1(const std::string& name) {
  SysfsAdapter adapter = add(name, "hfi1", 0, "InfiniBand");
  write_lines(adapter, "",
              {{"fw_ver", "1.27.0"},
               {"boardversion", "ChipABI 3.0, ChipRev 7.17, SW Compat 3"},
               {"board_id", "Omni-Path Host Fabric Interface Adapter 100 Series"},
               {"serial", "0x0071a2b3"}});
  adapter.temperature_file = "tempsense";
  adapter.set_temperature(54.25);

  const SysfsAdapter debug{root_ + "/kernel/debug/hfi1/" + name};
  debug.write("asic_flags",
              "Resource flags: 0x0000000000010100\n"
              "  0x00010000 - thermal monitoring initialized\n"
              "  0x00000100 - HFI1 SBus in use, other device\n"
              "Write bits to clear\n");
  // Opening one of these takes a hardware lock. Here it hangs the reader.
  for (const char* trap : {"i2c1", "i2c2", "qsfp1", "qsfp2"}) debug.block(trap);
  return adapter;
}

SysfsAdapter SysfsTree::add_mlx5(const std::string& name) {
  SysfsAdapter adapter = add(name, "mlx5_core", 0, "Ethernet");
  write_lines(adapter, "",
              {{"fw_ver", "22.39.1002"}, {"hca_type", "MT4125"}, {"board_id", "MT_0000000359"}});
  write_lines(adapter, "ports/1/hw_counters/",
              {{"lifespan", "10"}, {"out_of_buffer", "0"}, {"req_cqe_flush_error", "0"}});
  write_lines(adapter, "device/hwmon/hwmon3/",
              {{"name", "mlx5"},
               {"temp1_label", "asic"},
               {"temp1_crit", "105000"},
               {"temp1_highest", "66000"},
               {"temp2_label", "Module0"},
               {"temp2_input", "42500"},
               {"temp2_crit", "75000"}});
  adapter.temperature_file = "device/hwmon/hwmon3/temp1_input";
  adapter.set_temperature(57);
  return adapter;
}

SysfsAdapter SysfsTree::add_cxgb4(const std::string& name) {
  SysfsAdapter adapter = add(name, "cxgb4", 4, "Ethernet");
  write_lines(adapter, "",
              {{"fw_ver", "1.27.1.0"},
               {"hca_type", "T6"},
               {"board_id", "1425.6401"},
               {"hw_counters/ip4InSegs", "12"}});
  fs::create_directories(root_ + "/class/thermal");
  const std::string zone = fmt::format("device/../../../../class/thermal/thermal_zone{}/", cards_);
  write_lines(adapter, zone,
              {{"type", "cxgb4_" + adapter.pci_address}, {"trip_point_0_temp", "100000"}});
  adapter.temperature_file = zone + "temp";
  adapter.set_temperature(61);
  return adapter;
}

SysfsAdapter SysfsTree::add_bnxt(const std::string& name) {
  SysfsAdapter adapter = add(name, "bnxt_en", 0, "Ethernet");
  write_lines(adapter, "", {{"fw_ver", "226.0.145.0"}, {"hca_type", "Broadcom NetXtreme-C/E"}});
  write_lines(adapter, "device/hwmon/hwmon5/",
              {{"name", "bnxt_en"},
               {"temp1_max", "95000"},
               {"temp1_max_alarm", "0"},
               {"temp1_crit", "105000"},
               {"temp1_crit_alarm", "0"},
               {"temp1_emergency", "110000"},
               {"temp1_shutdown", "115000"}});
  adapter.temperature_file = "device/hwmon/hwmon5/temp1_input";
  adapter.set_temperature(63);
  return adapter;
}

SysfsAdapter SysfsTree::add_irdma(const std::string& name) {
  SysfsAdapter adapter = add(name, "ice", 1, "Ethernet");
  const std::string hwmon = fmt::format("device/../0000:{:02x}:00.0/hwmon/hwmon7/", cards_);
  write_lines(adapter, hwmon, {{"name", "ice"}, {"temp1_max", "100000"}});
  adapter.temperature_file = hwmon + "temp1_input";
  adapter.set_temperature(48);
  return adapter;
}

SysfsAdapter SysfsTree::add_sensorless(const std::string& name) {
  SysfsAdapter adapter = add(name, "mlx4_core", 0, "InfiniBand");
  write_lines(adapter, "", {{"fw_ver", "2.42.5000"}, {"hca_type", "MT4099"}});
  return adapter;
}

}  // namespace rdmatgt::testing
