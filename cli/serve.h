#pragma once

#include <string>
#include <vector>

#include "cli/command.h"
#include "config/schema.h"

namespace rdmatgt::cli {

struct ServeOptions {
  std::string file;                    // Absolute.
  std::vector<std::string> allowed;    // Addresses, networks, IQNs and SRP IDs.
  std::vector<std::string> addresses;  // To listen on.
  uint16_t port = 3260;
  bool srp = false;
  bool chap = true;
  bool read_only = false;
  std::string state_dir;  // Empty: one for this file, among the user's state.
};

// The portals, hosts, volume and target that the options ask for.
Result<config::Config> serve_config(const ServeOptions& options, const std::string& secret,
                                    bool has_rdma);

// `rdmatgt serve`. It runs rdmatgtd until a signal comes, and gives the exit status.
Result<int> serve(Context& context, const ServeOptions& options);

}  // namespace rdmatgt::cli
