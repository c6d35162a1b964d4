#pragma once

#include <string>

// Builds the sysfs files of adapters, in the formats of their drivers, for --sysfs-root.
namespace rdmatgt::testing {

// Paths are relative to class/infiniband/NAME. It starts healthy, with port 1 active.
class SysfsAdapter {
 public:
  // Replaces the file in one step, as a reader of real sysfs never sees half a value.
  void write(const std::string& file, const std::string& contents) const;
  void set_temperature(double celsius) const;
  // Makes the file a FIFO, on which a reader blocks until unblock() puts these contents there.
  void block(const std::string& file) const;
  void unblock(const std::string& file, const std::string& contents) const;
  // Even for root.
  void make_unreadable(const std::string& file) const;
  std::string path(const std::string& file) const { return directory + "/" + file; }

  std::string directory;
  std::string pci_address;
  std::string temperature_file;
};

class SysfsTree {
 public:
  explicit SysfsTree(std::string root) : root_(std::move(root)) {}

  // 54.25 C; high 105, critical 110. The other HFI holds the SBus.
  SysfsAdapter add_hfi1(const std::string& name);
  // 57 C; critical 105. A second sensor is in the cable module.
  SysfsAdapter add_mlx5(const std::string& name);
  // 61 C; critical 100.
  SysfsAdapter add_cxgb4(const std::string& name);
  // 63 C; high 95, critical 105.
  SysfsAdapter add_bnxt(const std::string& name);
  // 48 C; high 100. It is the card's second function, and the first has the sensor.
  SysfsAdapter add_irdma(const std::string& name);
  SysfsAdapter add_sensorless(const std::string& name);

 private:
  SysfsAdapter add(const std::string& name, const std::string& driver, int function,
                   const std::string& link_layer);

  std::string root_;
  unsigned cards_ = 0;
};

}  // namespace rdmatgt::testing
