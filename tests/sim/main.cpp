// The deterministic simulator.
//
//   simulator FIRST_SEED COUNT    runs many seeds, and prints how often each thing happened
//   simulator SEED                replays one, and prints all that happens in it

#include <unistd.h>

#include <charconv>
#include <csignal>
#include <cstdio>
#include <optional>

#include "base/sanitizer.h"
#include "tests/sim/simulation.h"

#if RDMATGT_ADDRESS_SANITIZER
#include <sanitizer/common_interface_defs.h>
#endif

namespace rdmatgt::sim {
namespace {

constexpr uint64_t kReplayInterval = 64;
// Over this many seeds, each of these must have happened: else the checks have had nothing to see.
constexpr uint64_t kSeedsForCoverage = 100;
constexpr auto kMustHappen = std::to_array<std::string_view>(
    {"READ", "WRITE", "SYNCHRONIZE CACHE", "COMPARE AND WRITE", "EXTENDED COPY", "UNMAP",
     "ABORT TASK", "LUN RESET", "fence", "disk: failed sync", "disk: full", "kill", "power cut",
     "reconfiguration", "silent disconnect", "stranger refused"});

std::string replay_advice;

void print_replay_advice() {
  [[maybe_unused]] const ssize_t count =
      ::write(STDERR_FILENO, replay_advice.data(), replay_advice.size());
}

void advise_on_failure() {
  const auto handler = [](int number) {
    print_replay_advice();
    ::_exit(128 + number);
  };
  std::signal(SIGABRT, handler);
  std::signal(SIGTERM, handler);
#if RDMATGT_ADDRESS_SANITIZER
  __sanitizer_set_death_callback(print_replay_advice);
#else
  std::signal(SIGSEGV, handler);
#endif
}

std::optional<uint64_t> parse_number(std::string_view text) {
  uint64_t number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc() || end != text.data() + text.size()) return std::nullopt;
  return number;
}

int run(std::string_view program, uint64_t first, uint64_t count, bool tracing) {
  advise_on_failure();
  if (tracing) std::setvbuf(stdout, nullptr, _IOLBF, 0);
  Tally tally;
  for (uint64_t seed = first; seed - first < count; ++seed) {
    replay_advice = fmt::format("seed {0} failed; to replay it: {1} {0}\n", seed, program);
    const uint64_t course = simulate(seed, tally, tracing);
    Tally ignored;
    if (seed % kReplayInterval == 0 && simulate(seed, ignored, false) != course) {
      violation("the same seed took two courses");
    }
  }
  replay_advice.clear();
  for (const auto& [what, times] : tally) fmt::print("{:>10}  {}\n", times, what);
  for (const std::string_view what : kMustHappen) {
    if (count >= kSeedsForCoverage && !tally.contains(what)) {
      violation(fmt::format("no seed has led to: {}", what));
    }
  }
  fmt::print("seeds {} to {} passed\n", first, first + count - 1);
  return 0;
}

}  // namespace
}  // namespace rdmatgt::sim

int main(int count, char** words) {
  using rdmatgt::sim::parse_number;
  const auto first = count == 2 || count == 3 ? parse_number(words[1]) : std::nullopt;
  const auto seeds = count == 3 ? parse_number(words[2]) : 1;
  if (!first || seeds.value_or(0) == 0) {
    std::fputs("usage: simulator SEED\n       simulator FIRST_SEED COUNT\n", stderr);
    return 2;
  }
  return rdmatgt::sim::run(words[0], *first, *seeds, count == 2);
}
