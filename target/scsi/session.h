#pragma once

#include <memory>
#include <string>
#include <vector>

#include "target/scsi/core.h"
#include "target/scsi/nexus.h"
#include "target/scsi/sharing.h"
#include "target/scsi/task.h"
#include "target/scsi/usage.h"

namespace rdmatgt::scsi {

enum class Function : uint8_t {
  kAbortTask,
  kAbortTaskSet,
  kClearTaskSet,
  kLunReset,
  kTargetReset,  // Of every LUN that the session may use.
  kNexusReset,
  kQueryTask,
  kQueryTaskSet,
};

enum class FunctionResult : uint8_t {
  kComplete,
  kSucceeded,  // A query found what it asked for.
  kNoSuchTask,
  kNoSuchLun,
};

// The connection that carries a session.
class Link {
 public:
  // Begin to close, because of a newer login or a change of configuration. It may be called more
  // than once, and must not destroy the session before it returns.
  virtual void disconnect(const std::string& reason) = 0;

 protected:
  ~Link() = default;
};

// One connection's way into the SCSI layer: an iSCSI session, or one channel of an SRP initiator.
// It belongs to one I/O thread. Make it, await open(), submit tasks, await close(), destroy it.
class Session {
 public:
  Session(Worker& worker, NexusId id, Grant grant, Link& link);
  Session(const Session&) = delete;
  ~Session();

  // kReplace disconnects the older sessions of this nexus on every thread, and ends once their
  // writes have. kJoin makes this one more channel of the nexus. Link::disconnect() can be called
  // meanwhile; close() may then be started at once, and waits for this.
  enum class Opening : uint8_t { kReplace, kJoin };
  Async<> open(Opening opening);
  // Aborts every task silently, and ends when all are finished and every call of open() and
  // manage() has ended. It ends in a later step of the loop, so its caller may destroy the session.
  Async<> close();

  // Gives the task a buffer for `bytes` of data that came unasked, and sets received_bytes. If it
  // returns false, discard the data and submit the task all the same: it ends as TASK SET FULL.
  // A staged task that will not be submitted is given back with unstage().
  [[nodiscard]] bool stage(Task& task, uint32_t bytes);
  void unstage(Task& task);
  void submit(Task& task);
  // Never calls the transport back.
  void finish(Task& task);

  // Ends once the victims can do no more I/O, on any thread, and those of this nexus are finished.
  // Victims of other nexuses end as TASK ABORTED.
  Async<FunctionResult> manage(Function function, uint64_t lun, uint64_t tag);

  // For initiators that keep waiting for the commands that their own reset has hit, as Linux's
  // ib_srp does: those then end as TASK ABORTED before the reset does, unless ABORT TASK named
  // them.
  void answer_reset_victims() { answers_reset_victims_ = true; }
  // Aborts every task silently, lets no new one start, and has the link disconnect.
  void dismiss(const std::string& reason);

  // Follows a new configuration: aborts the tasks of LUNs that are gone or have become read-only,
  // and raises the unit attentions.
  void regrant(Grant grant);
  // Ends once every task that has been aborted on this worker can do no more I/O.
  static Async<> settle(Worker& worker);

  // For shared units. Each acts on all sessions of the worker.
  static Async<> interrupt(Worker& worker, const Unit& unit, const Interruption& interruption);
  // When the oldest write that each unit's disk still has was given to it.
  static std::map<const Unit*, Instant> oldest_writes(const Worker& worker);
  static void dismiss_sharers(Worker& worker, const std::string& reason);

  // Unique in the daemon. The channels of one nexus have the same nexus_serial().
  uint64_t serial() const { return serial_; }
  uint64_t nexus_serial() const { return nexus_serial_; }
  // How many sessions the nexus has, on all threads.
  unsigned channels() const;
  const NexusId& nexus_id() const { return id_; }
  const Grant& grant() const { return grant_; }
  const Traffic& traffic() const { return traffic_; }
  const List<Task>& tasks() const { return tasks_; }  // Oldest first.
  // Empty if the task's LUN does not exist.
  static std::string volume_of(const Task& task);
  bool closing() const { return closing_; }

 private:
  friend class Command;
  struct Victims;

  Async<> execute(Task& task);
  LunView* find_view(uint64_t lun);  // As on the wire.
  LunView* view_at(size_t index);
  bool must_wait_for_order(const Task& task) const;
  bool can_grant(uint32_t bytes) const;
  bool grant_buffer(Task& task, uint32_t bytes);
  void release_buffer(Task& task);
  Async<> wait_for_turn();
  void leave();
  void enter(Task& task, Phase phase);
  void account(const Task& task);
  void wake_waiting() {
    if (waiting_count_ > 0) wake_.schedule();
  }
  void wake();
  void abort_all();
  void abort_users_of(const LunGrant& lun, bool only_writers);
  void report_function(Function function, const std::string& volume, size_t victims);
  void abort(Task& task, Task::Abort how);
  Async<size_t> abort_everywhere(const Victims& victims);
  static Async<> abort_on(Worker& worker, const Victims& victims, std::atomic<size_t>& found);
  static Async<> evict_on(Worker& worker, const NexusId& id, uint64_t newer_serial);
  static bool uses(const Task& task, const Unit* unit);
  static bool may_be_writing(const Task& task);
  static bool any_task(Worker& worker,
                       const std::function<bool(const Session&, const Task&)>& test);
  Async<FunctionResult> carry_out(Function function, uint64_t lun, uint64_t tag);
  Async<> abort_preempted(const Task& sender, const std::vector<NexusId>& nexuses);

  Worker& worker_;
  const NexusId id_;
  const uint64_t serial_;
  Grant grant_;
  Link& link_;
  std::shared_ptr<Nexus> nexus_;
  uint64_t nexus_serial_ = 0;
  // One for each of grant_.luns, made at first use.
  std::vector<std::unique_ptr<LunView>> views_;
  std::vector<std::unique_ptr<LunView>> retired_views_;  // Until their tasks have ended.
  List<Task> tasks_;
  unsigned barriers_ = 0;  // ORDERED and HEAD OF QUEUE tasks.
  unsigned calls_ = 0;     // Of open() and manage().
  bool closing_ = false;
  bool answers_reset_victims_ = false;
  uint64_t granted_bytes_ = 0;
  // Tasks take their turns for buffers in order.
  struct BufferTurn : ListHook<> {};
  List<BufferTurn> buffer_line_;
  unsigned waiting_count_ = 0;
  Condition waiting_;
  Deferred wake_;
  Traffic traffic_;
};

}  // namespace rdmatgt::scsi
