#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "base/events.h"
#include "target/state/record.h"
#include "target/volume/range_gate.h"
#include "target/volume/store.h"

namespace rdmatgt::volume {

enum class IoStatus : uint8_t { kOk, kIoError, kNoSpace, kMismatch, kUnavailable };

// A store, with the ordering and durability that hosts rely on. It knows nothing of SCSI. Any
// thread may call it, naming its own executor, and keeps the volume alive until the call ends.
// Callers check ranges against the size that they report.
class Volume : public std::enable_shared_from_this<Volume> {
 public:
  // `sync_failure` holds the latch: empty, or why a sync failed.
  Volume(std::string name, std::shared_ptr<Store> store,
         std::shared_ptr<state::Record> sync_failure, EventSink& events);

  std::string name() const;
  void rename(std::string name);
  const Store::Traits& traits() const { return traits_; }

  Async<IoStatus> read(Executor& here, uint64_t offset, MutableBytes data);
  Async<IoStatus> write(Executor& here, uint64_t offset, Bytes data);
  // write() for data that repeats its first `pattern_bytes`.
  Async<IoStatus> fill(Executor& here, uint64_t offset, Bytes data, size_t pattern_bytes);
  // Makes durable every change that has ended. Callers that wait together share one sync.
  Async<IoStatus> flush(Executor& here);
  // The range then reads as zeros. `scratch` is used where the store needs them written.
  Async<IoStatus> zero(Executor& here, Range range, bool deallocate, MutableBytes scratch);
  // Shares extents where the file system can. `scratch` must hold the whole range.
  Async<IoStatus> copy(Executor& here, Volume& source, Range from, uint64_t to_offset,
                       MutableBytes scratch);
  // Reads the range into `data`, lets `change` alter it, and writes it back, atomically against
  // every other write. If `change` returns false, nothing is written and the result is kMismatch.
  // Against other machines that holds only for each sector: `change` is then called again, on data
  // of which some sectors may have been changed already.
  Async<IoStatus> modify(Executor& here, uint64_t offset, MutableBytes data,
                         const std::function<bool()>& change);
  Async<Extent> extent(Executor& here, Range range) { return store_->extent(here, range); }
  Async<> prefetch(Executor& here, Range range) { return store_->prefetch(here, range); }

  // Once `co_await pause->wait()` ends, earlier writes have ended; later ones wait until it dies.
  std::unique_ptr<RangeGate::Hold> pause_writes(Executor& here);

  // After a failed sync the kernel may have dropped data and would report success next time. So
  // writes and flushes fail from then on, across restarts, until the administrator clears this.
  std::optional<std::string> sync_failure() const;
  Async<Result<>> clear_sync_failure(Executor& here);

  struct Counters {
    uint64_t flushes = 0;
    uint64_t syncs = 0;
    uint64_t io_errors = 0;
    uint64_t no_space_errors = 0;
  };
  Counters counters() const;

 private:
  struct FlushWaiter {
    Executor& here;
    Pending<IoStatus> result;
  };

  static Async<> sync_for_waiters(std::shared_ptr<Volume> self, Executor& here);
  Async<int> exchange_sectors(Executor& here, uint64_t offset, Bytes before, Bytes after);
  Async<> latch(Executor& here, int error);
  IoStatus judge(Executor& here, int error, std::string_view action, uint64_t offset);
  bool latched() const { return latched_.load(std::memory_order_relaxed); }

  const std::shared_ptr<Store> store_;
  const Store::Traits traits_;
  const std::shared_ptr<state::Record> latch_record_;
  EventSink& events_;
  RangeGate gate_;
  std::atomic<bool> latched_ = false;

  alignas(64) mutable std::mutex mutex_;
  std::string name_;
  std::string sync_failure_;
  bool syncing_ = false;
  std::vector<FlushWaiter*> flush_waiters_;
  std::optional<Instant> last_error_report_;
  Counters counters_;
};

}  // namespace rdmatgt::volume
