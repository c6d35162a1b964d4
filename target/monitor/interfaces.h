#pragma once

#include <string>
#include <vector>

#include "base/address.h"

namespace rdmatgt::monitor {

// One address of a network interface.
struct Interface {
  std::string name;
  IpAddress address;
  bool up = false;  // With a carrier.
  int mtu_bytes = 0;
};

// It waits for the kernel's network lock, which a stuck driver can hold.
std::vector<Interface> list_interfaces();
// The interfaces on which an address is reached. A wildcard covers all but loopback and link-local
// addresses, unless there are no others.
std::vector<Interface> interfaces_of(const IpAddress& address, const std::vector<Interface>& all);

}  // namespace rdmatgt::monitor
