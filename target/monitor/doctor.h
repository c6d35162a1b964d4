#pragma once

#include <optional>
#include <string>
#include <vector>

#include "target/monitor/diagnosis.h"
#include "target/monitor/interfaces.h"

namespace rdmatgt::monitor {

struct Finding {
  enum Level : uint8_t { kOk, kInfo, kWarning, kError };

  std::string check;
  Level level = kOk;
  std::string message;
  std::string fix;
};

// What only calls that may block can tell.
struct Machine {
  std::vector<std::string> rdma_devices;
  std::vector<Interface> interfaces;
  std::optional<uint64_t> memlock_bytes;  // Nothing if no limit applies.
  uint64_t descriptors_max = 0;
  bool config_is_public = false;
};

// Checks the machine and the configuration, also for what is not wrong yet.
class Doctor {
 public:
  Doctor(service::Service& service, Diagnosis& diagnosis, std::string sysfs_root)
      : service_(service), diagnosis_(diagnosis), sysfs_root_(std::move(sysfs_root)) {}

  // It is called on the control thread, and must not block.
  using Source = std::function<std::vector<Finding>()>;
  void add_source(Source source) { sources_.push_back(std::move(source)); }

  // Worst first.
  Async<std::vector<Finding>> examine();
  // Nothing if the kernel does not answer in time.
  Async<std::optional<Machine>> look_at_machine();

 private:
  class Look;
  service::Service& service_;
  Diagnosis& diagnosis_;
  const std::string sysfs_root_;
  std::shared_ptr<Look> look_;
  std::vector<Source> sources_;
};

// The parts of the examination that need no daemon.
Machine read_machine(const std::string& sysfs_root, const std::string& config_path);
// `problems` has each loop's reason for having no ring.
Finding check_ring(const config::Daemon& settings, const std::vector<std::string>& problems);
std::vector<Finding> check_machine(const config::Config& config, const Machine& machine);
std::vector<Finding> check_access(const config::Config& config);

}  // namespace rdmatgt::monitor
