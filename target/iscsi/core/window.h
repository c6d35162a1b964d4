#pragma once

#include "target/iscsi/core/limits.h"
#include "target/iscsi/core/wire.h"

namespace rdmatgt::iscsi {

// A session's CmdSN and StatSN. The numbers wrap, so only their differences are compared.
class Window {
 public:
  enum class Verdict : uint8_t { kAccepted, kOutside, kGap, kTooManyImmediate };

  void open_at(uint32_t cmd_sn) { expected_ = cmd_sn; }

  // An accepted request holds a place until release().
  Verdict admit(const Request& request) {
    if (request.immediate()) {
      const bool lasts =
          request.opcode() == Opcode::kCommand || request.opcode() == Opcode::kManage;
      if (lasts && immediate_ >= kImmediateTasksMax) return Verdict::kTooManyImmediate;
      ++immediate_;
      return Verdict::kAccepted;
    }
    const uint32_t ahead = request.cmd_sn.value() - expected_;
    if (ahead >= free_) return Verdict::kOutside;
    if (ahead != 0) return Verdict::kGap;
    ++expected_;
    --free_;
    return Verdict::kAccepted;
  }

  void release(bool immediate) {
    if (immediate) {
      --immediate_;
    } else {
      ++free_;
    }
  }

  // RFC 7143, 11.6.1: a command that is aborted before it was sent counts as received.
  bool skip_unsent(uint32_t cmd_sn, uint32_t aborter_cmd_sn) {
    if (cmd_sn != expected_ || static_cast<int32_t>(aborter_cmd_sn - cmd_sn) <= 0) return false;
    ++expected_;
    return true;
  }

  void stamp(Reply& reply) const {
    reply.stat_sn = stat_sn_;
    reply.exp_cmd_sn = expected_;
    reply.max_cmd_sn = expected_ + free_ - 1;
  }
  // For the replies that use up a StatSN.
  void stamp_and_advance(Reply& reply) {
    stamp(reply);
    ++stat_sn_;
  }

 private:
  uint32_t expected_ = 0;
  uint32_t free_ = kWindowCommands;
  uint32_t immediate_ = 0;
  uint32_t stat_sn_ = 0;
};

}  // namespace rdmatgt::iscsi
