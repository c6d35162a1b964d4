#include "target/daemon/examine.h"

#include <cstdio>
#include <nlohmann/json.hpp>

#include "target/control/methods/findings.h"
#include "target/daemon/process.h"
#include "target/monitor/preflight.h"

namespace rdmatgt::daemon {

int examine(const Options& options) {
  raise_limits();
  const auto findings = monitor::preflight(options.config_path, options.sysfs_root);
  std::fputs(api::encode(control::findings_json(findings)).c_str(), stdout);
  return findings.front().level == monitor::Finding::kError ? 1 : 0;
}

}  // namespace rdmatgt::daemon
