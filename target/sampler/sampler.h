#pragma once

#include "base/unique_fd.h"
#include "target/inspect/health/snapshot.h"
#include "target/inspect/health/topology.h"
#include "target/sampler/cable_module.h"

namespace rdmatgt::sampler {

// Takes the privileged readings of one adapter. They may block.
class Sampler {
 public:
  struct Sources {
    std::string sysfs_root = inspect::kLiveSysfs;
    std::string kernel_log = "/dev/kmsg";
    std::function<ModuleMemory(const std::string& netdev)> module_memory = module_memory_of;
  };

  Sampler(Sources sources, std::string adapter)
      : sources_(std::move(sources)), adapter_(std::move(adapter)) {}

  inspect::Snapshot sample();

 private:
  Result<std::vector<inspect::FirmwarePart>> follow_kernel_log(const std::string& pci_address);
  Result<double> module_celsius(const inspect::Topology& place, const std::string& netdev) const;

  const Sources sources_;
  const std::string adapter_;
  inspect::Files files_{inspect::kSnapshotInterval};
  UniqueFd log_;
  std::vector<inspect::FirmwarePart> logged_;  // Kept, because the log forgets.
};

}  // namespace rdmatgt::sampler
