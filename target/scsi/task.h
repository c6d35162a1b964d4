#pragma once

#include <array>
#include <cstdint>

#include "base/buffer_pool.h"
#include "base/executor.h"
#include "base/list.h"
#include "target/scsi/sense.h"

namespace rdmatgt::scsi {

class Unit;
struct LunView;

constexpr uint32_t kTransferBytesMax = BufferPool::kLargestBytes;

enum class Attribute : uint8_t { kSimple, kOrdered, kHeadOfQueue, kAca };

// What a task waits for.
enum class Phase : uint8_t {
  kOrder,     // An ORDERED task, or the tasks before one.
  kLimit,     // A limit on IOPS or bandwidth.
  kBuffer,    // Its session's share of the buffers.
  kFence,     // The tasks that it has aborted, or the other gateways.
  kHostData,  // The data that it is to write.
  kDisk,
  kReply,  // The fabric, to deliver its data and status.
};

// One SCSI command. A transport derives from it, keeps such objects in a pool, and for each
// command:
//   1. sets the request's fields, all of them;
//   2. if data came unasked, calls Session::stage() and fills the buffer;
//   3. calls Session::submit(), after which fetch() may be called, and respond() will be;
//   4. calls Session::finish() once it no longer needs the buffer. The object is then free.
// fetch() and respond() may be called before submit() returns. Either may call back at once.
class Task : public ListHook<> {
 public:
  // The request.
  uint64_t tag = 0;
  uint64_t lun = 0;  // The eight bytes of the wire, read as big-endian.
  std::array<uint8_t, 16> cdb{};
  Attribute attribute = Attribute::kSimple;
  uint32_t out_bytes = 0;  // What the initiator offers to send.
  uint32_t in_bytes = 0;   // What it has room for.

  Buffer buffer;
  uint32_t received_bytes = 0;  // How much of the data to write is in the buffer.

  // The result.
  Status status = Status::kGood;
  SenseData sense;
  uint32_t reply_bytes = 0;  // Send this much of the buffer. Never over in_bytes.
  // What the command would have moved with unlimited room. Below the offer is an underflow;
  // above it, an overflow.
  uint32_t wanted_out_bytes = 0;
  uint32_t wanted_in_bytes = 0;

  // If so, respond() must send nothing: the initiator has aborted the task, or is gone.
  bool silent() const { return abort_ == Abort::kSilently; }
  bool aborted() const { return abort_ != Abort::kNo; }
  // Ends a fetch(). Pass sense::kNone for success, or what the command should fail with.
  void fetched(Sense problem) { fetch_result_.set(problem); }

  Phase phase() const { return phase_; }
  Instant arrival() const { return arrival_; }

  // Bring the bytes from received_bytes up to `end_bytes` into the buffer, then call fetched().
  virtual void fetch(uint32_t end_bytes) = 0;
  // The initiator has aborted the task during fetch(), or is gone, and may send no more data.
  // Call fetched() as soon as nothing can write to the buffer; for RDMA that is at the completion.
  virtual void cancel_fetch() {}
  virtual void respond() = 0;

 protected:
  ~Task() = default;

 private:
  friend class Command;
  friend class Session;
  enum class Abort : uint8_t { kNo, kWithStatus, kSilently };
  enum class Kind : uint8_t { kOther, kRead, kWrite };

  Abort abort_ = Abort::kNo;
  Phase phase_ = Phase::kOrder;
  Kind kind_ = Kind::kOther;
  bool fetch_cancelled_ = false;
  bool faulted_ = false;
  bool unstaged_ = false;  // Its unasked data had to be dropped.
  uint32_t staged_bytes_ = 0;
  uint32_t granted_bytes_ = 0;
  uint64_t serial_ = 0;
  LunView* view_ = nullptr;
  const Unit* copy_destination_ = nullptr;
  Instant arrival_;
  Instant phase_start_;
  std::array<Duration, 3> spent_{};  // In the queue, on the fabric and on the disk.
  Pending<Sense> fetch_result_;
};

}  // namespace rdmatgt::scsi
