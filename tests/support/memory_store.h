#pragma once

#include <map>
#include <vector>

#include "base/events.h"
#include "target/state/record.h"
#include "target/volume/store.h"

// Stand-ins for the disk, stored state and the event log, for tests on one real thread.
namespace rdmatgt::testing {

// Sparse, in 512-byte sectors, with a volatile cache.
class MemoryStore final : public volume::Store {
 public:
  static constexpr size_t kSectorBytes = 512;

  ByteVector contents(uint64_t offset, size_t length) const;
  void put(uint64_t offset, Bytes data);
  // Drops what has not been synced.
  void cut_power() { sectors_ = durable_; }

  // Changes that start from now on wait, with nothing written, until release_writes().
  void hold_writes() { holding_ = true; }
  // Lets later changes through, while those that wait go on waiting.
  void stop_holding() { holding_ = false; }
  void release_writes();
  size_t held_writes() const { return held_; }

  Traits traits() const override { return {.can_deallocate = true}; }
  Async<int> read(Executor& here, uint64_t offset, MutableBytes data) override;
  Async<int> write(Executor& here, uint64_t offset, Bytes data) override;
  Async<int> sync(Executor& here) override;
  Async<int> zero(Executor& here, volume::Range range, bool deallocate) override;
  Async<int> copy(Executor& here, Store& source, volume::Range from, uint64_t to_offset) override;
  Async<volume::Extent> extent(Executor& here, volume::Range range) override;
  Async<> prefetch(Executor& here, volume::Range range) override;

  // errno values that calls fail with while they are set.
  int read_error = 0;
  int write_error = 0;
  int sync_error = 0;
  unsigned syncs = 0;

 private:
  Async<> pass_hold(Executor& here);

  std::map<uint64_t, ByteVector> sectors_;
  std::map<uint64_t, ByteVector> durable_;
  bool holding_ = false;
  size_t held_ = 0;
  Condition released_;
};

class MemoryRecord final : public state::Record {
 public:
  const Loaded& loaded() const override { return stored; }
  Async<Result<>> save(Executor& here, std::string contents) override;

  Loaded stored;
  bool fails = false;
};

class EventList final : public EventSink {
 public:
  void report(Event event) override { events.push_back(std::move(event)); }
  // The messages of one kind, a line each.
  std::string text(std::string_view kind) const;

  std::vector<Event> events;
};

}  // namespace rdmatgt::testing
