#include "target/volume/volume.h"

#include <algorithm>
#include <limits>

namespace rdmatgt::volume {
namespace {

constexpr Duration kErrorReportInterval = std::chrono::seconds(10);

std::string cause_of(int error) {
  if (error == ENOTRECOVERABLE) {
    return "its file system has lost a write, and the last daemon did not stop cleanly";
  }
  return error == ENODATA ? "the store has been cut short" : errno_text(error);
}

}  // namespace

Volume::Volume(std::string name, std::shared_ptr<Store> store,
               std::shared_ptr<state::Record> sync_failure, EventSink& events)
    : store_(std::move(store)),
      traits_(store_->traits()),
      latch_record_(std::move(sync_failure)),
      events_(events),
      name_(std::move(name)),
      sync_failure_(latch_record_->loaded().contents) {
  latched_ = !sync_failure_.empty();
}

std::string Volume::name() const {
  const std::lock_guard lock(mutex_);
  return name_;
}

void Volume::rename(std::string name) {
  const std::lock_guard lock(mutex_);
  name_ = std::move(name);
}

Volume::Counters Volume::counters() const {
  const std::lock_guard lock(mutex_);
  return counters_;
}

Async<IoStatus> Volume::read(Executor& here, uint64_t offset, MutableBytes data) {
  const int error = co_await store_->read(here, offset, data);
  co_return judge(here, error, "read", offset);
}

Async<IoStatus> Volume::write(Executor& here, uint64_t offset, Bytes data) {
  if (latched()) co_return IoStatus::kIoError;
  RangeGate::Hold hold(gate_, here, {offset, data.size()});
  co_await hold.wait();
  const int error = co_await store_->write(here, offset, data);
  co_return judge(here, error, "write", offset);
}

Async<IoStatus> Volume::fill(Executor& here, uint64_t offset, Bytes data, size_t pattern_bytes) {
  if (latched()) co_return IoStatus::kIoError;
  const Range range{offset, data.size()};
  RangeGate::Hold hold(gate_, here, range);
  co_await hold.wait();
  int error = co_await store_->write_same(here, range, data.first(pattern_bytes));
  if (error == EOPNOTSUPP) error = co_await store_->write(here, offset, data);
  co_return judge(here, error, "write", offset);
}

Async<IoStatus> Volume::zero(Executor& here, Range range, bool deallocate, MutableBytes scratch) {
  if (latched()) co_return IoStatus::kIoError;
  RangeGate::Hold hold(gate_, here, range);
  co_await hold.wait();
  int error = co_await store_->zero(here, range, deallocate);
  if (error == EOPNOTSUPP) {
    error = 0;
    std::memset(scratch.data(), 0, std::min<uint64_t>(scratch.size(), range.length));
    for (uint64_t at = range.offset; error == 0 && at < range.end(); at += scratch.size()) {
      const Bytes zeros = scratch.first(std::min<uint64_t>(scratch.size(), range.end() - at));
      error = co_await store_->write(here, at, zeros);
    }
  }
  co_return judge(here, error, "zeroing", range.offset);
}

Async<IoStatus> Volume::copy(Executor& here, Volume& source, Range from, uint64_t to_offset,
                             MutableBytes scratch) {
  if (latched()) co_return IoStatus::kIoError;
  const Range to{to_offset, from.length};
  RangeGate::Hold hold(gate_, here, to);
  co_await hold.wait();
  int error = EOPNOTSUPP;
  if (&source != this || !from.overlaps(to)) {
    error = co_await store_->copy(here, *source.store_, from, to_offset);
  }
  if (error == EOPNOTSUPP) {
    CHECK(from.length <= scratch.size());
    const MutableBytes data = scratch.first(from.length);
    const IoStatus status = co_await source.read(here, from.offset, data);
    if (status != IoStatus::kOk) co_return status;
    error = co_await store_->write(here, to_offset, data);
  }
  co_return judge(here, error, "copy", to_offset);
}

Async<IoStatus> Volume::modify(Executor& here, uint64_t offset, MutableBytes data,
                               const std::function<bool()>& change) {
  if (latched()) co_return IoStatus::kIoError;
  RangeGate::Hold hold(gate_, here, {offset, data.size()});
  co_await hold.wait();
  int error = 0;
  do {
    const IoStatus status = co_await read(here, offset, data);
    if (status != IoStatus::kOk) co_return status;
    const ByteVector before(data.begin(), traits_.shared ? data.end() : data.begin());
    if (!change()) co_return IoStatus::kMismatch;
    Async<int> writing = traits_.shared ? exchange_sectors(here, offset, before, data)
                                        : store_->write(here, offset, data);
    error = co_await writing;
  } while (traits_.shared && error == EILSEQ);  // Another gateway came between.
  co_return judge(here, error, "write", offset);
}

Async<int> Volume::exchange_sectors(Executor& here, uint64_t offset, Bytes before, Bytes after) {
  std::vector<Async<int>> exchanges;
  for (size_t at = 0; at < after.size(); at += kSectorBytes) {
    const Bytes was = before.subspan(at, kSectorBytes);
    const Bytes is = after.subspan(at, kSectorBytes);
    if (!std::ranges::equal(was, is))
      exchanges.push_back(store_->exchange(here, offset + at, was, is));
  }
  int error = 0;
  for (Async<int>& exchange : exchanges) {
    const int outcome = co_await exchange;
    if (outcome != 0 && (error == 0 || error == EILSEQ)) error = outcome;
  }
  co_return error;
}

std::unique_ptr<RangeGate::Hold> Volume::pause_writes(Executor& here) {
  return std::make_unique<RangeGate::Hold>(gate_, here,
                                           Range{0, std::numeric_limits<uint64_t>::max()});
}

Async<IoStatus> Volume::flush(Executor& here) {
  FlushWaiter waiter{here};
  bool leads = false;
  {
    const std::lock_guard lock(mutex_);
    ++counters_.flushes;
    flush_waiters_.push_back(&waiter);
    leads = !std::exchange(syncing_, true);
  }
  if (leads) sync_for_waiters(shared_from_this(), here).detach();
  const IoStatus status = co_await waiter.result.wait();
  co_return status;
}

// A sync covers only what ended before it began, so those who come during one wait for the next.
Async<> Volume::sync_for_waiters(std::shared_ptr<Volume> self, Executor& here) {
  co_await here.yield();  // The rest of this pass's commands may want one too.
  std::vector<FlushWaiter*> covered;
  for (bool more = true; more; covered.clear()) {
    {
      const std::lock_guard lock(self->mutex_);
      covered.swap(self->flush_waiters_);
      ++self->counters_.syncs;
    }
    const int error = co_await self->store_->sync(here);
    if (error != 0) co_await self->latch(here, error);
    const bool failed = error != 0 || self->latched();
    {
      const std::lock_guard lock(self->mutex_);
      more = self->syncing_ = !self->flush_waiters_.empty();
    }
    for (FlushWaiter* waiter : covered) {
      waiter->here.post(
          [waiter, failed] { waiter->result.set(failed ? IoStatus::kIoError : IoStatus::kOk); });
    }
  }
}

Async<> Volume::latch(Executor& here, int error) {
  const std::string cause = cause_of(error);
  {
    const std::lock_guard lock(mutex_);
    ++counters_.io_errors;
    if (latched_.exchange(true)) co_return;
    sync_failure_ = cause;
  }
  const Result<> saved = co_await latch_record_->save(here, cause);
  std::string message = fmt::format(
      "volume {}: a sync failed ({}), so recent writes may be lost; writes and flushes fail until "
      "an administrator clears the error",
      name(), cause);
  if (!saved) message += "; a restart would forget this: " + saved.error().message;
  events_.report(
      {.severity = Severity::kError, .kind = "volume", .message = message, .volume = name()});
}

std::optional<std::string> Volume::sync_failure() const {
  const std::lock_guard lock(mutex_);
  if (!latched()) return std::nullopt;
  return sync_failure_;
}

Async<Result<>> Volume::clear_sync_failure(Executor& here) {
  // While it is latched no new failure is saved, so this cannot wipe one out.
  if (!latched()) co_return Result<>();
  const std::string nothing;
  Result<> saved = co_await latch_record_->save(here, nothing);
  if (saved) latched_ = false;
  co_return saved;
}

IoStatus Volume::judge(Executor& here, int error, std::string_view action, uint64_t offset) {
  if (error == 0) return IoStatus::kOk;
  if (error == ENOTCONN && traits_.shared) return IoStatus::kUnavailable;
  const bool full = error == ENOSPC || error == EDQUOT;
  const IoStatus status = full ? IoStatus::kNoSpace : IoStatus::kIoError;
  {
    const std::lock_guard lock(mutex_);
    ++(full ? counters_.no_space_errors : counters_.io_errors);
    if (last_error_report_ && here.now() - *last_error_report_ < kErrorReportInterval)
      return status;
    last_error_report_ = here.now();
  }
  events_.report({.severity = Severity::kError,
                  .kind = "volume",
                  .message = fmt::format("volume {}: {} at byte {} failed: {}", name(), action,
                                         offset, cause_of(error)),
                  .volume = name()});
  return status;
}

}  // namespace rdmatgt::volume
