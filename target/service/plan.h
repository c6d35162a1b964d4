#pragma once

#include <set>
#include <string>
#include <vector>

#include "config/diff.h"
#include "target/service/sessions.h"

namespace rdmatgt::service {

struct Impact {
  SessionView session;
  bool disconnects = false;
  std::string effect;
};

// What a change does, or would do.
struct Plan {
  std::vector<config::Change> changes;
  std::set<std::string> hosts;  // Connected or not.
  std::vector<Impact> sessions;
  std::vector<std::string> warnings;
  bool applied = false;
  std::string revision;  // Of the configuration that runs once the call has ended.
};

// Fills in the hosts and sessions that the plan's changes touch.
void assess(Plan& plan, const access::Exports& before, const access::Exports& after,
            std::vector<SessionView> sessions);

}  // namespace rdmatgt::service
