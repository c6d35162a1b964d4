#pragma once

#include <string>
#include <utility>
#include <vector>

#include "target/inspect/netlink/attributes.h"

namespace rdmatgt::inspect {

// What a driver says of one object, in its own order. Keys can repeat.
struct DriverGroup {
  std::string title;
  std::vector<std::pair<std::string, std::string>> entries;
};
using DriverTable = std::vector<DriverGroup>;

// From the contents of RDMA_NLDEV_ATTR_DRIVER.
DriverTable parse_driver_table(const Attributes& run);

// Whether the entry's value can give away a memory key.
bool reveals_memory_key(const DriverGroup& group, const std::string& key);

}  // namespace rdmatgt::inspect
