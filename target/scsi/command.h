#pragma once

#include "target/scsi/lun_view.h"
#include "target/scsi/session.h"

namespace rdmatgt::scsi {

struct CommandInfo;

// What a command's handler works with: its task, its unit, and the steps that they all take.
class Command {
 public:
  Command(Session& session, Task& task) : session_(session), task_(task), view_(task.view_) {}

  Bytes cdb() const { return task_.cdb; }
  const Task& task() const { return task_; }
  Executor& executor() const { return session_.worker_.executor(); }
  const Grant& grant() const { return session_.grant_; }
  const NexusId& nexus_id() const { return session_.id_; }
  Nexus& nexus() const { return *session_.nexus_; }

  // False only for the commands that any LUN answers. The rest of this group needs it to be true.
  bool has_unit() const { return view_ != nullptr; }
  LunView& view() const { return *view_; }
  Unit& unit() const { return *view_->grant.unit; }
  const Unit::Snapshot& state() const { return view_->state; }
  uint32_t block_bytes() const { return unit().identity().block_bytes; }
  volume::Volume& volume() const { return *unit().volume(); }

  // Before admit(), for a shared unit: waits a moment for its gateway's right to serve.
  Async<Outcome> wait_for_lease(const CommandInfo& info);
  // The checks that come before every handler.
  Outcome admit(const CommandInfo* info);
  // Reservations, the port's state, readiness and write protection, for a command's Traits.
  Outcome check_access(LunView& view, unsigned traits) const;
  std::optional<Sense> take_attention();
  // The session's view of its LUN with this designator, or null. Valid until the next wait.
  LunView* find_view(Bytes naa);

  bool is_limited() const;
  // Waits for the host's and the volume's limits.
  Async<Outcome> pace(uint64_t bytes);

  // Waits for a buffer of at least this size, which keeps the data that has been received.
  Async<Outcome> take_buffer(uint32_t bytes);
  // The same, if that needs no wait. It spares the common case a coroutine.
  bool take_buffer_at_once(uint32_t bytes);
  // take_buffer() for a command that no longer needs what it has received.
  Async<Outcome> take_work_buffer(uint32_t bytes);
  MutableBytes buffer(uint32_t bytes) const { return task_.buffer.first(bytes); }
  // A second buffer, for comparisons. Empty if there is no memory.
  Buffer scratch(uint32_t bytes) const { return session_.worker_.buffers().acquire(bytes); }
  // Brings `bytes` from the initiator into the buffer. It is an error if it offers fewer.
  Async<Outcome> receive(uint32_t bytes);
  // For a READ or a WRITE: notes what the CDB asks for, and returns what the initiator's offer
  // leaves of that.
  uint32_t plan_read(uint32_t bytes);
  uint32_t plan_write(uint32_t bytes);
  // Answers with parameter data, cut to the allocation length.
  Outcome reply(Bytes data, uint32_t allocation_bytes);

  // Call one of these, and start the I/O in the same step. They fail for an aborted task, and
  // the second also if the host has lost the right to write since the command arrived.
  Outcome begin_disk();
  Outcome begin_write(LunView& destination);
  // The same for a change of the unit's state. Other gateways may wait for the disk's tasks while
  // this one waits for them, so on a shared unit it does not count as one.
  Outcome begin_change();
  // Ends a command that has changed the volume: flushes if `durable` or if the cache is off.
  Async<Outcome> commit(bool durable);
  bool must_flush(bool durable) const { return durable || !view_->refresh().write_cache; }
  Async<Outcome> flush();
  // For PREEMPT AND ABORT.
  Async<> abort_tasks_of(const std::vector<NexusId>& nexuses);
  void report(const std::string& kind, const std::string& what) const;

 private:
  bool must_wait_for_buffer(uint32_t bytes) const;
  Async<Outcome> wait_for(Throttle& limit, uint64_t bytes);

  Session& session_;
  Task& task_;
  LunView* view_;
};

Outcome read_outcome(volume::IoStatus status);
Outcome write_outcome(volume::IoStatus status);

}  // namespace rdmatgt::scsi
