#include "target/service/placement.h"

#include <algorithm>
#include <charconv>
#include <filesystem>

#include "base/files.h"

namespace rdmatgt::service {
namespace {

std::optional<unsigned> leading_number(std::string_view text) {
  unsigned number = 0;
  const auto parsed = std::from_chars(text.data(), text.data() + text.size(), number);
  return parsed.ec == std::errc() ? std::optional(number) : std::nullopt;
}

// A CPU's folder has a link named after its node.
std::optional<unsigned> node_in(const std::string& folder) {
  constexpr std::string_view kPrefix = "node";
  std::error_code ignored;
  for (const auto& entry : std::filesystem::directory_iterator(folder, ignored)) {
    const std::string name = entry.path().filename();
    if (name.starts_with(kPrefix)) return leading_number(name.substr(kPrefix.size()));
  }
  return std::nullopt;
}

}  // namespace

Placement::Placement(const std::vector<unsigned>& cpus, std::string sysfs_root)
    : connections(cpus.size()), sysfs_root_(std::move(sysfs_root)), last_turns_(cpus.size()) {
  for (const unsigned cpu : cpus) {
    nodes_.push_back(node_in(fmt::format("{}/devices/system/cpu/cpu{}", sysfs_root_, cpu)));
  }
}

// The file holds -1 where the firmware names no node.
std::optional<unsigned> Placement::node_of(const std::string& device) const {
  if (device.empty()) return std::nullopt;
  const std::string path =
      fmt::format("{}/class/infiniband/{}/device/numa_node", sysfs_root_, device);
  return leading_number(read_file(path, 4 * kKiB).value_or(""));
}

std::vector<size_t> Placement::neighbours_of(size_t thread) const {
  std::vector<size_t> neighbours;
  for (size_t other = 0; other < nodes_.size(); ++other) {
    if (nodes_[other] == nodes_[thread]) neighbours.push_back(other);
  }
  return neighbours;
}

size_t Placement::choose(Rule rule, const std::string& device) {
  const std::optional<unsigned> node = node_of(device);
  const auto rank = [&](size_t thread) {
    return std::tuple(node && nodes_[thread] != node,
                      rule == Rule::kLeastBusy ? connections[thread] : 0, last_turns_[thread]);
  };
  size_t best = 0;
  for (size_t thread = 1; thread < nodes_.size(); ++thread) {
    if (rank(thread) < rank(best)) best = thread;
  }
  last_turns_[best] = ++turn_;
  ++connections[best];
  return best;
}

}  // namespace rdmatgt::service
