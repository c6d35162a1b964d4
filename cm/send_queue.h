#pragma once

#include <array>
#include <vector>

#include "cm/dump.h"
#include "cm/verbs.h"

namespace rdmatgt::cm {

struct Operation {
  // Enough for an SRP or iSER status with sense data.
  static constexpr uint32_t kInlineBytesMax = 128;

  ibv_wr_opcode opcode = IBV_WR_SEND;
  bool is_inline = false;
  bool signalled = false;
  ibv_sge local{};
  RemoteMemory remote;  // For a send with invalidate, only the key.
  Completion* completion = nullptr;
  Instant queued;
  Buffer copy;  // Of a message that does not go inline.
  std::array<uint8_t, kInlineBytesMax> inline_data;
};

// A QP's operations in order: first those that the adapter has, then a backlog of those that it
// has not been told of or has no room for. An operation's position is its work request ID.
class SendQueue {
 public:
  // The adapter's queue holds `size` work requests.
  explicit SendQueue(uint32_t size);

  // The caller fills in the rest before any other call.
  Operation& push(ibv_wr_opcode opcode, Completion* completion, Instant now);
  // Posts as much of the backlog as fits. Returns 0 or an errno value.
  int post(ibv_qp& qp, Counters& counters);
  // The adapter is done with that work request, and so with all before it.
  void retire_through(uint64_t id);
  // The adapter has let go of everything. Also fails what the completions push.
  void fail_all();

  uint64_t length() const { return pushed_ - retired_; }
  bool has_backlog() const { return posted_ < pushed_; }
  // Whether a completion is due.
  bool awaits_adapter() const { return retired_ < signalled_end_; }
  void add_to(QpDump& dump, Instant now) const;

 private:
  Operation& at(uint64_t position) { return ring_[position & (ring_.size() - 1)]; }
  const Operation& at(uint64_t position) const { return ring_[position & (ring_.size() - 1)]; }
  void grow();
  void choose_signals(uint64_t end);
  void pop(bool ok);

  const uint32_t size_;
  std::vector<Operation> ring_;
  uint64_t retired_ = 0;
  uint64_t posted_ = 0;
  uint64_t pushed_ = 0;
  uint64_t signalled_end_ = 0;  // One past the last that was signalled.
  uint64_t doorbells_ = 0;
};

}  // namespace rdmatgt::cm
