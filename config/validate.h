#pragma once

#include "config/findings.h"
#include "config/schema.h"
#include "config/syntax.h"

namespace rdmatgt::config {

// Checks the entries against each other. `config` was read from `root` with no problem, and its
// LUNs are still in the file's order.
void validate(const Config& config, const Node& root, Findings& findings);

}  // namespace rdmatgt::config
