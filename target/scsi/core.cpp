#include "target/scsi/core.h"

#include "target/scsi/lun_view.h"

namespace rdmatgt::scsi {
namespace {

constexpr Duration kTrimInterval = std::chrono::seconds(10);

}  // namespace

Nexus::~Nexus() {
  for (const auto& [key, use] : units_) {
    if (const auto alive = use.unit.lock()) alive->detach(serial_);
  }
  core_.forget_ended_nexus(id_);
}

void Nexus::attach(const std::shared_ptr<Unit>& unit, uint64_t session) {
  const std::lock_guard lock(mutex_);
  Use& use = units_[unit.get()];
  use.unit = unit;
  use.sessions.insert(session);
  unit->attach(serial_, id_);
}

void Nexus::detach(const std::shared_ptr<Unit>& unit, uint64_t session) {
  const std::lock_guard lock(mutex_);
  const auto found = units_.find(unit.get());
  if (found == units_.end()) return;
  found->second.sessions.erase(session);
  if (!found->second.sessions.empty()) return;
  units_.erase(found);
  unit->detach(serial_);
}

void Nexus::leave(uint64_t session) {
  --channels;
  const std::lock_guard lock(mutex_);
  for (auto& [key, use] : units_) use.sessions.erase(session);
}

void Nexus::set_copy_progress(uint8_t list_id, const CopyProgress& progress) {
  const std::lock_guard lock(mutex_);
  copies_[list_id] = progress;
}

std::optional<CopyProgress> Nexus::copy_progress(uint8_t list_id) const {
  const std::lock_guard lock(mutex_);
  const auto found = copies_.find(list_id);
  if (found == copies_.end()) return std::nullopt;
  return found->second;
}

std::shared_ptr<Nexus> Core::enter_nexus(const NexusId& id, bool anew) {
  const std::lock_guard lock(mutex_);
  std::weak_ptr<Nexus>& entry = nexuses_[id];
  if (auto live = anew ? nullptr : entry.lock()) return live;
  auto nexus = std::make_shared<Nexus>(*this, id, next_serial());
  entry = nexus;
  return nexus;
}

void Core::forget_ended_nexus(const NexusId& id) {
  const std::lock_guard lock(mutex_);
  const auto found = nexuses_.find(id);
  if (found != nexuses_.end() && found->second.expired()) nexuses_.erase(found);
}

Worker::Worker(Core& core, Executor& executor, BufferPool& buffers, uint64_t buffer_bytes_max)
    : core_(core),
      executor_(executor),
      buffers_(buffers),
      buffer_bytes_max_(buffer_bytes_max),
      announce_progress_(executor, [this] { progress_.notify_all(); }),
      trim_timer_(executor, [this] {
        buffers_.trim();
        trim_timer_.arm(kTrimInterval);
      }) {
  core.workers_.push_back(this);
  trim_timer_.arm(kTrimInterval);
}

Async<> Worker::on_every_worker(const std::function<Async<>(Worker&)>& job) {
  std::vector<std::function<Async<>()>> jobs;
  std::vector<Async<>> runs;
  jobs.reserve(core_.workers_.size());
  for (Worker* worker : core_.workers_) {
    jobs.emplace_back([&job, worker] { return job(*worker); });
    // Its own part starts at once, so that it does not hit commands that arrive after the request.
    runs.push_back(worker == this ? job(*this) : run_on(executor_, worker->executor_, jobs.back()));
  }
  for (Async<>& run : runs) co_await run;
}

Async<> Worker::wait_until(const std::function<bool()>& condition) {
  ++progress_waiters_;
  while (!condition()) co_await progress_.wait();
  --progress_waiters_;
}

}  // namespace rdmatgt::scsi
