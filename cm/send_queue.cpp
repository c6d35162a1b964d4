#include "cm/send_queue.h"

#include <algorithm>

namespace rdmatgt::cm {
namespace {

constexpr size_t kFirstRingSize = 8;
constexpr uint64_t kChainMax = 128;
// So that the first buffers of a long chain come back before its end.
constexpr uint32_t kBytesPerSignal = 256 * kKiB;

void describe(Operation& operation, uint64_t id, ibv_send_wr& request) {
  if (operation.is_inline) {
    operation.local.addr = reinterpret_cast<uintptr_t>(operation.inline_data.data());
  }
  request = {.wr_id = id,
             .sg_list = &operation.local,
             .num_sge = operation.local.length > 0 ? 1 : 0,
             .opcode = operation.opcode,
             .send_flags = (operation.signalled ? unsigned{IBV_SEND_SIGNALED} : 0) |
                           (operation.is_inline ? unsigned{IBV_SEND_INLINE} : 0)};
  // The siw provider reads the key to invalidate from here too.
  request.wr.rdma = {operation.remote.address, operation.remote.key};
  if (operation.opcode == IBV_WR_SEND_WITH_INV) request.invalidate_rkey = operation.remote.key;
}

PendingWork pending_work(const Operation& operation, Instant now) {
  const char* name = operation.opcode == IBV_WR_RDMA_WRITE  ? "RDMA_WRITE"
                     : operation.opcode == IBV_WR_RDMA_READ ? "RDMA_READ"
                     : operation.opcode == IBV_WR_SEND      ? "SEND"
                                                            : "SEND_WITH_INV";
  return {name, operation.local.length, operation.signalled, now - operation.queued};
}

}  // namespace

SendQueue::SendQueue(uint32_t size) : size_(size), ring_(kFirstRingSize) {}

Operation& SendQueue::push(ibv_wr_opcode opcode, Completion* completion, Instant now) {
  if (length() == ring_.size()) grow();
  Operation& operation = at(pushed_++);
  operation.opcode = opcode;
  operation.is_inline = false;
  operation.signalled = false;
  operation.local = {};
  operation.remote = {};
  operation.completion = completion;
  operation.queued = now;
  return operation;
}

void SendQueue::grow() {
  std::vector<Operation> larger(ring_.size() * 2);
  for (uint64_t i = retired_; i < pushed_; ++i) larger[i & (larger.size() - 1)] = std::move(at(i));
  ring_.swap(larger);
}

// Every signal costs a completion and perhaps a wake-up. One is asked for where a command waits for
// its data, for the last operation that anybody waits for, and often enough to keep slots free.
void SendQueue::choose_signals(uint64_t end) {
  const uint64_t quiet_max = std::max(size_ / 4, 1U);
  uint64_t last_awaited = end;
  uint64_t bytes = 0;
  for (uint64_t i = posted_; i < end; ++i) {
    Operation& operation = at(i);
    const bool awaited = operation.completion != nullptr || operation.copy;
    bytes += operation.local.length;
    operation.signalled |=
        i + 1 - signalled_end_ >= quiet_max ||
        (awaited && (operation.opcode == IBV_WR_RDMA_READ || bytes >= kBytesPerSignal));
    if (awaited) last_awaited = i;
    if (operation.signalled) {
      signalled_end_ = i + 1;
      bytes = 0;
    }
  }
  if (last_awaited < end && last_awaited >= signalled_end_) {
    at(last_awaited).signalled = true;
    signalled_end_ = last_awaited + 1;
  }
}

int SendQueue::post(ibv_qp& qp, Counters& counters) {
  const uint64_t end = std::min(pushed_, retired_ + size_);
  choose_signals(end);
  std::array<ibv_send_wr, kChainMax> chain;
  while (posted_ < end) {
    const uint64_t count = std::min(end - posted_, kChainMax);
    for (uint64_t i = 0; i < count; ++i) {
      describe(at(posted_ + i), posted_ + i, chain[i]);
      if (i > 0) chain[i - 1].next = &chain[i];
    }
    posted_ += count;
    ++doorbells_;
    ++counters.doorbells;
    counters.work_requests += count;
    ibv_send_wr* refused = nullptr;
    if (const int code = ibv_post_send(&qp, chain.data(), &refused); code != 0) {
      return std::abs(code);
    }
  }
  if (has_backlog()) ++counters.send_queue_waits;
  return 0;
}

void SendQueue::pop(bool ok) {
  Operation& operation = at(retired_++);
  operation.copy.reset();
  // It may push, which can move the operation.
  if (Completion* completion = operation.completion) completion->on_completion(ok);
}

void SendQueue::retire_through(uint64_t id) {
  CHECK(id < posted_);
  while (retired_ <= id) pop(true);
}

void SendQueue::fail_all() {
  while (retired_ < pushed_) pop(false);
  posted_ = pushed_;
}

void SendQueue::add_to(QpDump& dump, Instant now) const {
  dump.send_queue_size = size_;
  dump.producer_index = posted_;
  dump.consumer_index = retired_;
  dump.backlog = static_cast<uint32_t>(pushed_ - posted_);
  dump.doorbells = doorbells_;
  if (retired_ == posted_) return;
  dump.first_pending = pending_work(at(retired_), now);
  dump.last_pending = pending_work(at(posted_ - 1), now);
}

}  // namespace rdmatgt::cm
