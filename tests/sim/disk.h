#pragma once

#include <array>
#include <deque>
#include <functional>
#include <vector>

#include "target/state/record.h"
#include "target/volume/store.h"
#include "tests/sim/stamp.h"
#include "tests/sim/world.h"

namespace rdmatgt::sim {

// A disk with a volatile cache, which remembers all that each sector has held. Calls move a few
// sectors at a time, in any order, and touch their buffer only then.
class Disk final : public volume::Store {
 public:
  struct Version {
    Tick time = 0;
    Stamp stamp = 0;
  };
  struct Sector {
    size_t latest() const { return versions.size() - 1; }

    std::vector<Version> versions{1};
    size_t durable = 0;  // This version, or a later one, survives a power cut.
    size_t dropped = 0;  // As in Linux, no later sync saves what a failed one should have.
  };

  explicit Disk(World& world);

  const Sector& sector(uint32_t lba) const { return sectors_.at(lba); }
  // Moves one call on. False if there is none.
  bool progress();
  bool syncing() const;
  // While the daemon is dead, its calls fail and have no effect.
  void set_dead(bool dead);
  void cut_power();
  // The administrator has been told of the loss, or never could be.
  void forgive_losses();

  Traits traits() const override { return {.can_deallocate = true}; }
  Async<int> read(Executor& here, uint64_t offset, MutableBytes data) override;
  Async<int> write(Executor& here, uint64_t offset, Bytes data) override;
  Async<int> sync(Executor& here) override;
  Async<int> zero(Executor& here, volume::Range range, bool deallocate) override;
  Async<int> copy(Executor& here, Store& source, volume::Range from, uint64_t to_offset) override;
  Async<volume::Extent> extent(Executor& here, volume::Range range) override;
  Async<> prefetch(Executor& here, volume::Range range) override;

  // Called before a sector changes, with the time at which the call began.
  std::function<void(uint32_t lba, Stamp stamp, Tick begun)> on_landing;

 private:
  enum class Kind : uint8_t { kRead, kChange, kSync };
  // Is given each sector of a call in turn, counted from the call's first.
  using Step = std::function<void(uint32_t index, Tick begun)>;
  struct Call {
    Kind kind;
    volume::Range range;
    Step step;
    Tick begun = 0;
    uint32_t done = 0;
    uint32_t stalled_turns = 0;
    int error = 0;
    Pending<bool> ended;
  };

  Async<int> run(Executor& here, Kind kind, volume::Range range, Step step);
  Async<int> change(Executor& here, volume::Range range, std::function<Stamp(uint32_t)> source);
  void fail(Call& call);

  World& world_;
  const uint32_t error_odds_;
  const uint32_t stall_odds_;
  std::array<Sector, kSectors> sectors_;
  std::vector<Call*> calls_;
  bool dead_ = false;
};

// Stored state. A save takes effect at one turn and is answered at a later one.
class Record final : public state::Record {
 public:
  Record(World& world, uint32_t error_odds) : world_(world), error_odds_(error_odds) {}

  bool progress();
  bool saving() const { return !saves_.empty(); }
  void set_dead(bool dead);
  void cut_power() { stored_.same_boot = false; }

  const Loaded& loaded() const override { return stored_; }
  Async<Result<>> save(Executor& here, std::string contents) override;

 private:
  struct Save {
    std::string contents;
    bool stored = false;
    Pending<bool> ended;
  };

  World& world_;
  const uint32_t error_odds_;
  Loaded stored_;
  std::deque<Save*> saves_;
  bool dead_ = false;
};

}  // namespace rdmatgt::sim
