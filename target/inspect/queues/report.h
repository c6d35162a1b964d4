#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "api/framing.h"
#include "cm/dump.h"
#include "target/inspect/queues/kernel_view.h"

// Joins the daemon's view of its queues with the kernel's, as the API gives them.
namespace rdmatgt::inspect {

struct ChannelUser {
  uint64_t session = 0;
  std::string host;
  std::string target;
  std::string transport;
};

// What one I/O thread knows.
struct ThreadQueues {
  unsigned thread = 0;
  cm::Dump dump;
  std::map<uint64_t, ChannelUser> users;  // By channel ID.
};

struct QueueFilter {
  std::string device;  // Empty for all.
  bool all_owners = false;
  bool show_memory_keys = false;
  // For QPs.
  std::string host;
  std::optional<uint64_t> session;
  std::optional<uint64_t> qpn;
};

// Changes whenever a connection comes, goes or changes its phase.
uint64_t signature_of(const std::vector<ThreadQueues>& threads);

api::Json report_queues(Topic topic, const std::vector<ThreadQueues>& threads,
                        const KernelSnapshot& kernel, const QueueFilter& filter);

}  // namespace rdmatgt::inspect
