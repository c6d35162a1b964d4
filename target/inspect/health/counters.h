#pragma once

#include "target/inspect/health/adapter.h"
#include "target/inspect/health/files.h"

namespace rdmatgt::inspect {

// Those in `counters` and `hw_counters` below a port's or an adapter's directory, sorted by name.
std::vector<Counter> read_counters(Files& files, const std::string& directory);

}  // namespace rdmatgt::inspect
