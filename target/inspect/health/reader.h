#pragma once

#include <mutex>

#include "target/inspect/health/snapshot.h"
#include "target/inspect/health/topology.h"
#include "target/inspect/netlink/devlink.h"

namespace rdmatgt::inspect {

struct Sources {
  std::string sysfs_root = kLiveSysfs;
  std::string snapshot_directory = kSnapshotDirectory;
  std::function<Result<DevlinkInfo>(const std::string& pci_address)> devlink = read_devlink_info;
  Duration patience = std::chrono::seconds(1);  // After this, a read counts as blocked.
};

// Takes samples of one adapter. They block, and one may start while others are blocked.
class AdapterReader {
 public:
  AdapterReader(Sources sources, std::string name)
      : sources_(std::move(sources)), name_(std::move(name)), files_(sources_.patience) {}

  Adapter sample();
  std::vector<Files::Call> blocked() const { return files_.blocked(); }

 private:
  Reading<DevlinkInfo> devlink_info(const Topology& place);
  Port read_port(const Topology& place, unsigned number);
  void add_identity(Adapter& adapter, const Topology& place);
  void add_privileged(Adapter& adapter, const Topology& place);

  const Sources sources_;
  const std::string name_;
  Files files_;
  std::mutex mutex_;
  std::optional<Instant> devlink_asked_;
  Reading<DevlinkInfo> devlink_;
  std::string netdev_state_;  // Of a software adapter, when software_link_ was read.
  Port software_link_;
};

}  // namespace rdmatgt::inspect
