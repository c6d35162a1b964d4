#include "tests/sim/disk.h"

#include <algorithm>
#include <cerrno>

namespace rdmatgt::sim {
namespace {

uint32_t sectors_in(uint64_t bytes) { return static_cast<uint32_t>(bytes / kSectorBytes); }

}  // namespace

Disk::Disk(World& world)
    : world_(world),
      error_odds_(world.pick({0, 0, 300, 40})),
      stall_odds_(world.pick({0, 30, 5})) {}

Async<int> Disk::run(Executor& here, Kind kind, volume::Range range, Step step) {
  if (range.end() > kSectors * kSectorBytes || (range.offset | range.length) % kSectorBytes != 0) {
    violation(fmt::format("the disk was asked for bytes {} to {}", range.offset, range.end()));
  }
  for (const Call* other : calls_) {
    if (kind == Kind::kChange && other->kind == kind && other->range.overlaps(range)) {
      violation("two overlapping writes are at the disk together");
    }
  }
  Call call{kind, range, std::move(step), world_.tick()};
  if (dead_) {
    co_await here.yield();
    co_return EIO;
  }
  if (world_.one_in(stall_odds_)) call.stalled_turns = world_.below(100);
  calls_.push_back(&call);
  co_await call.ended.wait();
  co_return call.error;
}

bool Disk::progress() {
  if (calls_.empty()) return false;
  const auto chosen = calls_.begin() + world_.below(calls_.size());
  Call& call = **chosen;
  const uint32_t count = sectors_in(call.range.length);
  if (!world_.calm && call.stalled_turns > 0) {
    --call.stalled_turns;
  } else if (call.done == count || call.error != 0) {
    calls_.erase(chosen);
    call.ended.set(true);
  } else if (!world_.calm && world_.one_in(error_odds_)) {
    fail(call);
  } else {
    const uint32_t end = world_.one_in(4) ? world_.between(call.done + 1, count) : count;
    while (call.done < end) call.step(call.done++, call.begun);
  }
  return true;
}

void Disk::fail(Call& call) {
  const bool full = call.kind == Kind::kChange && world_.one_in(2);
  call.error = full ? ENOSPC : EIO;
  if (call.kind != Kind::kSync) return world_.count(full ? "disk: full" : "disk: I/O error");
  world_.count("disk: failed sync");
  for (Sector& each : sectors_) each.dropped = each.latest();
}

bool Disk::syncing() const { return std::ranges::count(calls_, Kind::kSync, &Call::kind) > 0; }

void Disk::set_dead(bool dead) {
  dead_ = dead;
  for (Call* call : std::exchange(calls_, {})) {
    call->error = EIO;
    call->ended.set(true);
  }
}

void Disk::cut_power() {
  for (Sector& each : sectors_) {
    if (each.durable == each.latest()) continue;
    const size_t survivor = each.durable + world_.below(each.latest() - each.durable + 1);
    each.versions.push_back({world_.tick(), each.versions[survivor].stamp});
    each.durable = each.latest();
  }
}

void Disk::forgive_losses() {
  for (Sector& each : sectors_) each.durable = std::max(each.durable, each.dropped);
}

Async<int> Disk::read(Executor& here, uint64_t offset, MutableBytes data) {
  return run(here, Kind::kRead, {offset, data.size()}, [this, offset, data](uint32_t index, Tick) {
    put_stamp(data, index, sector(sectors_in(offset) + index).versions.back().stamp);
  });
}

Async<int> Disk::change(Executor& here, volume::Range range,
                        std::function<Stamp(uint32_t)> source) {
  const uint32_t first = sectors_in(range.offset);
  return run(here, Kind::kChange, range,
             [this, first, source = std::move(source)](uint32_t index, Tick begun) {
               const Stamp stamp = source(index);
               on_landing(first + index, stamp, begun);
               sectors_[first + index].versions.push_back({world_.tick(), stamp});
             });
}

Async<int> Disk::write(Executor& here, uint64_t offset, Bytes data) {
  return change(here, {offset, data.size()},
                [data](uint32_t index) { return stamp_in(data, index); });
}

Async<int> Disk::sync(Executor& here) {
  return run(here, Kind::kSync, {0, kSectors * kSectorBytes}, [this](uint32_t lba, Tick begun) {
    Sector& each = sectors_[lba];
    size_t covered = each.latest();
    while (each.versions[covered].time > begun) --covered;
    if (covered > each.dropped) each.durable = std::max(each.durable, covered);
  });
}

Async<int> Disk::zero(Executor& here, volume::Range range, bool) {
  if (world_.one_in(3)) co_return EOPNOTSUPP;
  Async<int> work = change(here, range, [](uint32_t) { return Stamp{0}; });
  const int error = co_await work;
  co_return error;
}

Async<int> Disk::copy(Executor& here, Store& source, volume::Range from, uint64_t to_offset) {
  if (world_.one_in(2)) co_return EOPNOTSUPP;
  const auto* other = static_cast<const Disk*>(&source);
  const uint32_t first = sectors_in(from.offset);
  Async<int> work = change(here, {to_offset, from.length}, [other, first](uint32_t index) {
    return other->sector(first + index).versions.back().stamp;
  });
  const int error = co_await work;
  co_return error;
}

Async<volume::Extent> Disk::extent(Executor&, volume::Range range) {
  co_return volume::Extent{true, range.length};
}

Async<> Disk::prefetch(Executor&, volume::Range) { co_return; }

Async<Result<>> Record::save(Executor&, std::string contents) {
  Save save{std::move(contents)};
  if (!dead_) {
    saves_.push_back(&save);
    co_await save.ended.wait();
  }
  if (!save.stored) co_return fail_errno(EIO, "cannot save the record");
  co_return Result<>();
}

bool Record::progress() {
  if (saves_.empty()) return false;
  Save& save = *saves_.front();
  if (save.stored || (!world_.calm && world_.one_in(error_odds_))) {
    saves_.pop_front();
    save.ended.set(true);
  } else {
    stored_ = {save.contents, true};
    save.stored = true;
  }
  return true;
}

void Record::set_dead(bool dead) {
  dead_ = dead;
  for (Save* save : std::exchange(saves_, {})) {
    save->stored = false;
    save->ended.set(true);
  }
}

}  // namespace rdmatgt::sim
