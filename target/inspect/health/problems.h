#pragma once

#include <map>

#include "target/inspect/health/adapter.h"

namespace rdmatgt::inspect {

// What is remembered of a port while it cannot be read.
struct LinkMemory {
  std::string state;
  std::optional<double> rate_gbps;  // When it was last active.
  bool was_active = false;
};
using Links = std::map<unsigned, LinkMemory>;

// What is wrong with a tracked adapter, in words.
std::vector<Problem> find_problems(const Adapter& adapter, const Links& links);

}  // namespace rdmatgt::inspect
