#include "base/file_io.h"

#include <liburing.h>
#include <sys/uio.h>

#include "base/relay.h"

namespace rdmatgt {
namespace {

constexpr unsigned kSubmitEntries = 256;
// The kernel keeps completions that overflow, so a stuck disk cannot use up the ring.
constexpr unsigned kCompletionEntries = 4096;
// After this much, the pass ends and answers what it has written, so that the host can prepare more
// while the rest is written. That does not pay for reads, whose answers are large.
constexpr size_t kInlineWriteBytesPerPass = 32 * kKiB;
// A longer queue is the work of many hosts, and would only go cold in the CPU's cache.
constexpr size_t kShortQueue = 32;
constexpr size_t kLargeBytesPerPass = kMiB;
constexpr Duration kDistrust = std::chrono::seconds(2);

void move_share(List<FileTransfer>& from, List<FileTransfer>& to) {
  for (size_t bytes = 0; !from.empty() && bytes < kLargeBytesPerPass;
       bytes += to.back().data.size()) {
    to.splice(to.end(), from, from.begin());
  }
}

}  // namespace

void StallRecord::note_stall() {
  trusted_from_ = Clock::now() + kDistrust;
  ++stuck_calls_;
}

void StallRecord::note_return() {
  trusted_from_ = Clock::now() + kDistrust;
  --stuck_calls_;
}

ssize_t FileTransfer::run(int flags) const {
  const auto offset = static_cast<off_t>(offset_bytes);
  const iovec vector{data.data(), data.size()};
  const ssize_t count = is_write     ? ::pwrite(fd, data.data(), data.size(), offset)
                        : flags == 0 ? ::pread(fd, data.data(), data.size(), offset)
                                     : ::preadv2(fd, &vector, 1, offset, flags);
  return count < 0 ? -errno : count;
}

FileIo::FileIo(EventLoop& loop, Relay& relay, bool use_io_uring) : loop_(loop), relay_(relay) {
  if (!use_io_uring) {
    ring_problem_ = "io_uring is turned off";
    return;
  }
  auto ring = std::make_unique<io_uring>();
  io_uring_params parameters{.cq_entries = kCompletionEntries, .flags = IORING_SETUP_CQSIZE};
  if (const int error = io_uring_queue_init_params(kSubmitEntries, ring.get(), &parameters)) {
    ring_problem_ = "io_uring is not available: " + errno_text(-error);
    return;
  }
  // Plain reads and writes came in the same release as this feature, Linux 5.6.
  if ((parameters.features & IORING_FEAT_RW_CUR_POS) == 0) {
    io_uring_queue_exit(ring.get());
    ring_problem_ = "this kernel's io_uring is too old";
    return;
  }
  ring_ = std::move(ring);
  // The watch only ends a sleep; has_work() sees the completions.
  ring_watch_ = std::make_unique<Watch>(loop, ring_->ring_fd, EPOLLIN, [](uint32_t) {});
}

FileIo::~FileIo() {
  ring_watch_.reset();
  if (ring_) io_uring_queue_exit(ring_.get());
}

bool FileIo::has_work() const {
  if (!inline_.empty() || !for_ring_.empty() || !ended_.empty() || in_call_ != nullptr) return true;
  if (!large_inline_.empty() || !large_for_ring_.empty()) return true;
  return on_ring_ > 0 &&
         (io_uring_cq_ready(ring_.get()) > 0 || io_uring_sq_ready(ring_.get()) > 0 ||
          io_uring_cq_has_overflow(ring_.get()));
}

bool FileIo::start_queued() {
  if (in_call_ != nullptr) {
    // The thread before this one is still in that call.
    std::exchange(in_call_, nullptr)->stalls->note_stall();
    ++counters_.stalls;
  }
  move_share(large_inline_, inline_);
  move_share(large_for_ring_, for_ring_);
  if (ring_) submit_to_ring();
  const size_t budget = inline_.size() <= kShortQueue ? kInlineWriteBytesPerPass : SIZE_MAX;
  for (size_t written = 0; !inline_.empty() && written < budget;) {
    FileTransfer& transfer = inline_.front();
    inline_.pop_front();
    if (!transfer.stalls->allows_inline(loop_.now())) {
      transfer.outcome = -EAGAIN;
      ended_.push_back(transfer);
      continue;
    }
    ++counters_.inline_calls;
    if (transfer.is_write) written += transfer.data.size();
    in_call_ = &transfer;
    const uint64_t ticket = relay_.enter();
    const ssize_t outcome = transfer.run();
    if (!relay_.leave(ticket)) {
      loop_.post([this, &transfer, outcome] {
        if (in_call_ == &transfer) std::exchange(in_call_, nullptr)->stalls->note_stall();
        transfer.stalls->note_return();
        transfer.result.set(outcome);
      });
      return false;
    }
    in_call_ = nullptr;
    transfer.outcome = outcome;
    ended_.push_back(transfer);
  }
  return true;
}

void FileIo::submit_to_ring() {
  while (!for_ring_.empty()) {
    io_uring_sqe* entry = io_uring_get_sqe(ring_.get());
    if (entry == nullptr) break;  // The rest go in the next pass.
    FileTransfer& transfer = for_ring_.front();
    for_ring_.pop_front();
    io_uring_prep_rw(transfer.is_write ? IORING_OP_WRITE : IORING_OP_READ, entry, transfer.fd,
                     transfer.data.data(), transfer.data.size(), transfer.offset_bytes);
    io_uring_sqe_set_data(entry, &transfer);
    ++on_ring_;
    ++counters_.ring_transfers;
  }
  if (io_uring_sq_ready(ring_.get()) == 0) return;
  // Whatever the kernel refuses for now stays in the ring for the next pass.
  io_uring_submit(ring_.get());
  ++counters_.ring_submits;
}

void FileIo::finish_ended() {
  io_uring_cqe* completion = nullptr;
  while (on_ring_ > 0 && io_uring_peek_cqe(ring_.get(), &completion) == 0) {
    auto& transfer = *static_cast<FileTransfer*>(io_uring_cqe_get_data(completion));
    transfer.outcome = completion->res;
    ended_.push_back(transfer);
    io_uring_cqe_seen(ring_.get(), completion);
    --on_ring_;
  }
  while (!ended_.empty()) {
    FileTransfer& transfer = ended_.front();
    ended_.pop_front();
    transfer.result.set(transfer.outcome);
  }
}

}  // namespace rdmatgt
