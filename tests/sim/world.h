#pragma once

#include <fmt/core.h>

#include <cstdint>
#include <map>
#include <string>
#include <string_view>

#include "base/events.h"
#include "tests/support/manual_executor.h"

namespace rdmatgt::sim {

// Orders everything that happens in a run. No two events have the same tick.
using Tick = uint64_t;

// How often each thing has happened, to show that the runs are not empty.
using Tally = std::map<std::string_view, uint64_t>;

// The product has broken a promise. Ends the program.
[[noreturn]] void violation(const std::string& what);

// One run's chance, clock and threads. Nothing else may influence a run.
class World final : public EventSink {
 public:
  World(uint64_t seed, Tally& tally, bool tracing)
      : state_(seed), tally_(tally), tracing_(tracing), threads_(between(1, 3)) {}

  uint64_t next_random();
  uint32_t below(size_t limit) { return static_cast<uint32_t>(next_random() % limit); }
  uint32_t between(uint32_t least, uint32_t most) { return least + below(most - least + 1); }
  bool one_in(uint32_t chances) { return chances != 0 && below(chances) == 0; }
  uint32_t pick(std::initializer_list<uint32_t> choices) {
    return choices.begin()[below(choices.size())];
  }

  Tick tick() { return ++tick_; }
  testing::ManualThreads& threads() { return threads_; }
  // Runs nothing: each thread notices at its next step.
  void move_clock(Duration time);

  // `what` must be a literal.
  void count(std::string_view what);
  template <class... Args>
  void trace(fmt::format_string<Args...> format, Args&&... args) {
    if (tracing_) fmt::print("{:6} {}\n", tick_, fmt::format(format, std::forward<Args>(args)...));
  }
  void report(Event event) override { trace("event: {}", event.message); }

  // Once this is set, nothing fails or stalls any more.
  bool calm = false;

 private:
  uint64_t state_;
  Tick tick_ = 0;
  Tally& tally_;
  bool tracing_;
  testing::ManualThreads threads_;
};

}  // namespace rdmatgt::sim
