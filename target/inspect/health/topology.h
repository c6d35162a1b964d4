#pragma once

#include <map>
#include <string>
#include <vector>

#include "target/inspect/health/files.h"

namespace rdmatgt::inspect {

constexpr const char* kLiveSysfs = "/sys";

// Where an adapter is. Text that is unknown is empty.
struct Topology {
  std::string root;
  std::string name;
  std::string directory;      // Below class/infiniband.
  std::string pci_directory;  // With links resolved.
  std::string pci_address;
  std::string driver;
  std::map<unsigned, std::string> ports;  // With the name of each one's network interface.

  bool is_software() const { return driver == "rxe" || driver == "siw"; }
  std::string port_directory(unsigned port) const {
    return directory + "/ports/" + std::to_string(port);
  }
};

std::vector<std::string> list_adapters(const std::string& root);
Topology read_topology(Files& files, const std::string& root, const std::string& name);

}  // namespace rdmatgt::inspect
