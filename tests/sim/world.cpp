#include "tests/sim/world.h"

#include <cstdio>
#include <cstdlib>

namespace rdmatgt::sim {

void violation(const std::string& what) {
  std::fflush(stdout);
  fmt::print(stderr, "violation: {}\n", what);
  std::abort();
}

// SplitMix64. The standard library's distributions differ between releases.
uint64_t World::next_random() {
  uint64_t value = state_ += 0x9e3779b97f4a7c15;
  value = (value ^ (value >> 30)) * 0xbf58476d1ce4e5b9;
  value = (value ^ (value >> 27)) * 0x94d049bb133111eb;
  return value ^ (value >> 31);
}

void World::move_clock(Duration time) {
  for (size_t i = 0; i < threads_.size(); ++i) threads_[i].move_clock(time);
}

void World::count(std::string_view what) {
  ++tally_[what];
  trace("{}", what);
}

}  // namespace rdmatgt::sim
