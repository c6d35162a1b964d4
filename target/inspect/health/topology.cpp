#include "target/inspect/health/topology.h"

#include <filesystem>

namespace rdmatgt::inspect {
namespace {

namespace fs = std::filesystem;

std::string class_directory(const std::string& root) { return root + "/class/infiniband"; }

// As in "0000:03:00.4".
bool is_pci_address(std::string_view text) {
  return text.size() >= 12 && text[text.size() - 2] == '.' && text[text.size() - 5] == ':';
}

std::string uevent_value(Files& files, const std::string& device, const std::string& key) {
  for (const auto& line : split_text(files.text(device + "/uevent").value.value_or(""), '\n')) {
    if (line.starts_with(key + "=")) return line.substr(key.size() + 1);
  }
  return "";
}

std::string find_driver(Files& files, const Topology& adapter) {
  std::error_code ignored;
  std::string driver = fs::read_symlink(adapter.directory + "/device/driver", ignored).filename();
  if (driver.empty()) driver = uevent_value(files, adapter.directory + "/device", "DRIVER");
  // A software adapter has no device, or shows that of its network interface.
  for (const char* software : {"rxe", "siw"}) {
    if (adapter.name.starts_with(software)) return software;
  }
  if (!driver.empty()) return driver;
  for (const char* known : {"hfi1", "mlx5", "mlx4", "cxgb4", "bnxt_re", "irdma", "hns", "qib"}) {
    if (adapter.name.starts_with(known)) return known;
  }
  return "";
}

std::string find_netdev(Files& files, const Topology& adapter, unsigned port) {
  const auto roce = files.text(adapter.port_directory(port) + "/gid_attrs/ndevs/0");
  if (roce.value) return *roce.value;
  const std::string net = adapter.directory + "/device/net";
  for (const std::string& name : list_directory(net)) {
    const auto index = files.number<unsigned>(fmt::format("{}/{}/dev_port", net, name));
    if (index.value == port - 1) return name;
  }
  return "";
}

}  // namespace

std::vector<std::string> list_adapters(const std::string& root) {
  return list_directory(class_directory(root));
}

Topology read_topology(Files& files, const std::string& root, const std::string& name) {
  Topology adapter{.root = root, .name = name, .directory = class_directory(root) + "/" + name};
  std::error_code ignored;
  const fs::path device = fs::canonical(adapter.directory + "/device", ignored);
  adapter.pci_directory = device;
  adapter.pci_address = is_pci_address(device.filename().string())
                            ? device.filename().string()
                            : uevent_value(files, adapter.directory + "/device", "PCI_SLOT_NAME");
  if (!is_pci_address(adapter.pci_address)) adapter.pci_address.clear();
  adapter.driver = find_driver(files, adapter);
  for (const std::string& entry : list_directory(adapter.directory + "/ports")) {
    if (const auto port = parse_number<unsigned>(entry)) {
      adapter.ports[*port] = find_netdev(files, adapter, *port);
    }
  }
  return adapter;
}

}  // namespace rdmatgt::inspect
