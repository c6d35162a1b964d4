#pragma once

#include <sys/types.h>

#include <atomic>
#include <memory>
#include <string>

#include "base/async.h"
#include "base/bytes.h"
#include "base/event_loop.h"

struct io_uring;

namespace rdmatgt {

// Remembers, for all threads, that a file has held up a loop, so that it does not do so again.
class StallRecord {
 public:
  bool allows_inline(Instant now) const {
    return stuck_calls_.load(std::memory_order_relaxed) == 0 &&
           now >= trusted_from_.load(std::memory_order_relaxed);
  }
  void note_stall();
  void note_return();

 private:
  std::atomic<unsigned> stuck_calls_ = 0;
  std::atomic<Instant> trusted_from_{};
};

// One read or write. It must stay in place until `result` is set.
struct FileTransfer : ListHook<> {
  // On the calling thread; returns the byte count or -errno.
  ssize_t run(int flags = 0) const;

  int fd = -1;
  bool is_write = false;
  uint64_t offset_bytes = 0;
  MutableBytes data;
  StallRecord* stalls = nullptr;
  Pending<ssize_t> result;  // The byte count or -errno.
  ssize_t outcome = 0;
};

// A loop's ways to reach files. Transfers are gathered during a pass and started together.
class FileIo {
 public:
  FileIo(EventLoop& loop, Relay& relay, bool use_io_uring);
  ~FileIo();

  // For what the page cache should finish at once: a plain system call on the loop's own thread.
  void queue_inline(FileTransfer& transfer) {
    (is_large(transfer) ? large_inline_ : inline_).push_back(transfer);
  }
  // Needs has_ring().
  void queue_on_ring(FileTransfer& transfer) {
    (is_large(transfer) ? large_for_ring_ : for_ring_).push_back(transfer);
  }
  bool has_ring() const { return ring_ != nullptr; }
  // Why there is no ring; empty if there is one.
  const std::string& ring_problem() const { return ring_problem_; }

  // A lost fast path shows here.
  struct Counters {
    uint64_t inline_calls = 0;
    uint64_t ring_transfers = 0;
    uint64_t ring_submits = 0;
    uint64_t hand_offs = 0;  // Transfers given to a helper thread.
    uint64_t stalls = 0;     // Inline calls that cost the loop its thread.
  };
  Counters& counters() { return counters_; }

  // For the loop.
  bool has_work() const;
  bool start_queued();  // False if the loop has passed to another thread.
  void finish_ended();

 private:
  // A pass takes only a few of these, so that small commands of other hosts can go between.
  static bool is_large(const FileTransfer& transfer) { return transfer.data.size() >= 128 * kKiB; }
  void submit_to_ring();

  EventLoop& loop_;
  Relay& relay_;
  std::unique_ptr<io_uring> ring_;
  std::unique_ptr<Watch> ring_watch_;
  std::string ring_problem_;
  unsigned on_ring_ = 0;
  List<FileTransfer> inline_;
  List<FileTransfer> for_ring_;
  List<FileTransfer> large_inline_;
  List<FileTransfer> large_for_ring_;
  List<FileTransfer> ended_;
  FileTransfer* in_call_ = nullptr;
  Counters counters_;
};

}  // namespace rdmatgt
