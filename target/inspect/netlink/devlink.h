#pragma once

#include <string>
#include <vector>

#include "base/result.h"
#include "target/inspect/health/adapter.h"
#include "target/inspect/netlink/attributes.h"

namespace rdmatgt::inspect {

// What `devlink dev info` prints.
struct DevlinkInfo {
  std::string serial;
  std::string board;
  std::vector<FirmwarePart> parts;
};

// It asks the firmware, so it may block.
Result<DevlinkInfo> read_devlink_info(const std::string& pci_address);
DevlinkInfo parse_devlink_info(const Attributes& reply);

}  // namespace rdmatgt::inspect
