#include <algorithm>

#include "target/scsi/lun_view.h"
#include "target/scsi/session.h"

// What one thread's sessions owe to the other gateways of a shared unit.
namespace rdmatgt::scsi {

bool Session::uses(const Task& task, const Unit* unit) {
  return (task.view_ != nullptr && task.view_->grant.unit.get() == unit) ||
         task.copy_destination_ == unit;
}

bool Session::may_be_writing(const Task& task) {
  return task.phase_ == Phase::kDisk && task.kind_ != Task::Kind::kRead;
}

Async<> Session::interrupt(Worker& worker, const Unit& unit, const Interruption& interruption) {
  for (const auto& [serial, session] : worker.sessions_) {
    const auto& named = interruption.aborts;
    if (!interruption.aborts_all && std::ranges::count(named, unit.shown(session->id_)) == 0) {
      continue;
    }
    for (Task& task : session->tasks_) {
      // The command that has asked for this is in kFence.
      if (uses(task, &unit) && task.phase_ != Phase::kFence) {
        session->abort(task, Task::Abort::kWithStatus);
      }
    }
  }
  const uint64_t newest = worker.last_task_serial_;
  const std::function<bool()> settled = [&] {
    return !any_task(worker, [&](const Session&, const Task& task) {
      return task.serial_ <= newest && uses(task, &unit) && may_be_writing(task) &&
             (task.aborted() || interruption.drains_writes);
    });
  };
  co_await worker.wait_until(settled);
}

std::map<const Unit*, Instant> Session::oldest_writes(const Worker& worker) {
  std::map<const Unit*, Instant> oldest;
  for (const auto& [serial, session] : worker.sessions_) {
    for (const Task& task : session->tasks_) {
      if (task.view_ == nullptr || !may_be_writing(task)) continue;
      const Unit* unit =
          task.copy_destination_ != nullptr ? task.copy_destination_ : task.view_->grant.unit.get();
      Instant& start = oldest.try_emplace(unit, task.phase_start_).first->second;
      start = std::min(start, task.phase_start_);
    }
  }
  return oldest;
}

void Session::dismiss_sharers(Worker& worker, const std::string& reason) {
  const auto is_shared = [](const LunGrant& lun) { return lun.unit->sharing() != nullptr; };
  std::vector<uint64_t> serials;
  for (const auto& [serial, session] : worker.sessions_) {
    if (std::ranges::any_of(session->grant_.luns, is_shared)) serials.push_back(serial);
  }
  for (const uint64_t serial : serials) worker.sessions_.at(serial)->dismiss(reason);
}

}  // namespace rdmatgt::scsi
