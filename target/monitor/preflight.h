#pragma once

#include <string>
#include <vector>

#include "target/monitor/doctor.h"

namespace rdmatgt::monitor {

// The doctor's examination while no daemon runs, worst first. It blocks, and opens no volume. With
// no `config_path` it looks at the machine alone.
std::vector<Finding> preflight(const std::string& config_path, const std::string& sysfs_root);

}  // namespace rdmatgt::monitor
