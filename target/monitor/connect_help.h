#pragma once

#include <string>
#include <vector>

#include "target/access/exports.h"
#include "target/monitor/interfaces.h"

namespace rdmatgt::monitor {

struct HelpSection {
  std::string title;
  std::vector<std::string> lines;
};

// What to run on a Linux host to reach its LUNs. It fails if the host could reach none.
// `interfaces` give the addresses behind a wildcard portal.
Result<std::vector<HelpSection>> connect_help(const access::Exports& exports,
                                              const access::Host& host,
                                              const std::vector<Interface>& interfaces);

}  // namespace rdmatgt::monitor
