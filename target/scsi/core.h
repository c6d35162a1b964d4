#pragma once

#include <atomic>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "base/buffer_pool.h"
#include "base/events.h"
#include "base/executor.h"
#include "target/scsi/nexus.h"
#include "target/scsi/usage.h"

namespace rdmatgt::scsi {

class Nexus;
class Session;
class Worker;

// What the I/O threads share. It outlives its workers, which are all made before any is used.
class Core {
 public:
  explicit Core(EventSink& events) : events_(events) {}
  EventSink& events() { return events_; }

 private:
  friend class Nexus;
  friend class Session;
  friend class Worker;
  uint64_t next_serial() { return ++last_serial_; }
  // The live nexus with that ID, or a new one.
  std::shared_ptr<Nexus> enter_nexus(const NexusId& id, bool anew);
  void forget_ended_nexus(const NexusId& id);

  EventSink& events_;
  std::vector<Worker*> workers_;
  std::atomic<uint64_t> last_serial_ = 0;
  std::mutex mutex_;
  std::map<NexusId, std::weak_ptr<Nexus>> nexuses_;
};

// One I/O thread's part of the SCSI layer. Only that thread may use it.
class Worker {
 public:
  // Past `buffer_bytes_max`, each session gets only one buffer at a time.
  Worker(Core& core, Executor& executor, BufferPool& buffers, uint64_t buffer_bytes_max);
  Worker(const Worker&) = delete;

  Core& core() { return core_; }
  Executor& executor() { return executor_; }
  BufferPool& buffers() { return buffers_; }

  // By host and volume, since the daemon started.
  using UsageTable = std::map<std::pair<std::string, std::string>, Usage>;
  const UsageTable& usage() const { return usage_; }

  // Runs the job on every worker at once, and ends when all have.
  Async<> on_every_worker(const std::function<Async<>(Worker&)>& job);

 private:
  friend class Session;
  // Wakes those that wait for tasks to end, at the end of the pass.
  void note_progress() {
    if (progress_waiters_ > 0) announce_progress_.schedule();
  }
  Async<> wait_until(const std::function<bool()>& condition);

  Core& core_;
  Executor& executor_;
  BufferPool& buffers_;
  const uint64_t buffer_bytes_max_;
  uint64_t granted_bytes_ = 0;
  uint64_t staged_bytes_ = 0;
  uint64_t last_task_serial_ = 0;
  std::map<uint64_t, Session*> sessions_;
  UsageTable usage_;
  unsigned progress_waiters_ = 0;
  Condition progress_;
  Deferred announce_progress_;
  Timer trim_timer_;
};

}  // namespace rdmatgt::scsi
