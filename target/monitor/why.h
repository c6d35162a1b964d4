#pragma once

#include <optional>
#include <string>
#include <vector>

#include "target/access/exports.h"
#include "target/monitor/event_log.h"

// Why a host cannot log in, or has lost its session.
namespace rdmatgt::monitor {

// What would let a refused initiator in. Empty fields stay as they are.
struct Permission {
  std::string host;
  std::string iqn;
  std::string srp_id;
  std::string address;
};

struct Incident {
  LoggedEvent event;  // The latest of those that are alike.
  size_t count = 0;
  std::string fix;
  std::string command;
  std::optional<Permission> permission;
};

// Whom a question is about: a configured host, or else an initiator's name or address.
struct Suspect {
  static Suspect named(const std::string& text, const access::Exports& exports);
  bool matches(const std::string& host_name, const std::string& initiator,
               const std::string& address) const;

  std::string text;  // In its normal form.
  const access::Host* host = nullptr;
};

// Newest first. With `strangers`, also the refusals of unknown names, one of which may be a
// misspelling of the host's.
std::vector<Incident> find_incidents(const Suspect& suspect, bool strangers,
                                     const std::deque<LoggedEvent>& events,
                                     const access::Exports& exports, const config::Config& config);

}  // namespace rdmatgt::monitor
