#pragma once

#include <cstdint>

#include "tests/sim/world.h"

namespace rdmatgt::sim {

// Runs one seed: a storm of commands and faults, then a calm in which all must come right.
// Returns a number that differs if the run took another course.
uint64_t simulate(uint64_t seed, Tally& tally, bool tracing);

}  // namespace rdmatgt::sim
