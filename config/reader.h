#pragma once

#include <string>

#include "config/findings.h"
#include "config/schema.h"
#include "config/syntax.h"

namespace rdmatgt::config {

// Reads each entry by itself. The result is whole only if nothing was found. Relative paths start
// from `folder`.
Config read_config(const Node& root, const std::string& folder, Findings& findings);

}  // namespace rdmatgt::config
