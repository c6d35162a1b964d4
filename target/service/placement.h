#pragma once

#include <optional>
#include <string>
#include <vector>

namespace rdmatgt::service {

// Decides which I/O thread gets a new connection.
class Placement {
 public:
  // Thread i runs on cpus[i].
  Placement(const std::vector<unsigned>& cpus, std::string sysfs_root);

  // An SRP host's channels come in a row, and belong on different threads. An iSCSI login often
  // follows a short discovery session, so taking turns would leave every other thread idle.
  enum class Rule { kInTurn, kLeastBusy };
  // Keeps to the threads on the NUMA node of the RDMA device, if it has one and there are any.
  size_t choose(Rule rule, const std::string& device);

  // The threads on the same NUMA node as this one, itself included.
  std::vector<size_t> neighbours_of(size_t thread) const;

  // For each thread. choose() adds to them; the caller takes away those that have ended.
  std::vector<size_t> connections;

 private:
  std::optional<unsigned> node_of(const std::string& device) const;

  const std::string sysfs_root_;
  std::vector<std::optional<unsigned>> nodes_;
  std::vector<size_t> last_turns_;
  size_t turn_ = 0;
};

}  // namespace rdmatgt::service
