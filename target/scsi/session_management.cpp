#include <algorithm>

#include "target/scsi/lun_view.h"
#include "target/scsi/session.h"

// Whatever ends tasks early: logins, logouts, task management, fences and changes of access.
//
// All of it rests on one rule. A task starts disk I/O only after it has seen that it is not
// aborted, in the same step. So an aborted task that is not in Phase::kDisk will never write.
namespace rdmatgt::scsi {

struct Session::Victims {
  bool covers(const Session& session) const {
    return nexuses.empty() || std::ranges::find(nexuses, session.id_) != nexuses.end();
  }

  bool covers(const Task& task) const {
    if (&task == except || (tag && task.tag != *tag)) return false;
    const auto is_used = [&task](const auto& unit) { return uses(task, unit.get()); };
    return units.empty() || std::ranges::any_of(units, is_used);
  }

  // A host gives up only the tasks of the LUN that it named. It still waits for a copy to that
  // unit, and for tasks that reach it by another LUN.
  bool is_named(const Task& task) const { return !lun || decode_lun(task.lun) == lun; }

  std::vector<NexusId> nexuses;              // Empty: all.
  std::vector<std::shared_ptr<Unit>> units;  // Empty: all.
  std::optional<uint64_t> tag;
  std::optional<uint16_t> lun;
  const Task* except = nullptr;
  // The nexus that asked, if it will reuse its tasks' tags and memory after the answer.
  uint64_t requester = 0;
  bool only_count = false;
};

bool Session::any_task(Worker& worker,
                       const std::function<bool(const Session&, const Task&)>& test) {
  for (const auto& [serial, session] : worker.sessions_) {
    for (const Task& task : session->tasks_) {
      if (test(*session, task)) return true;
    }
  }
  return false;
}

// It only marks: the callers walk lists that an ending task would change.
void Session::abort(Task& task, Task::Abort how) {
  task.abort_ = std::max(task.abort_, how);
  wake_.schedule();
}

void Session::abort_all() {
  closing_ = true;
  for (Task& task : tasks_) abort(task, Task::Abort::kSilently);
}

void Session::wake() {
  const auto needs_cancel = [](const Task& task) {
    return task.silent() && task.phase_ == Phase::kHostData && !task.fetch_cancelled_;
  };
  for (auto at = tasks_.end(); (at = std::ranges::find_if(tasks_, needs_cancel)) != tasks_.end();) {
    at->fetch_cancelled_ = true;
    at->cancel_fetch();
  }
  waiting_.notify_all();
}

void Session::dismiss(const std::string& reason) {
  abort_all();
  link_.disconnect(reason);
}

Async<> Session::open(Opening opening) {
  CHECK(!nexus_);
  nexus_ = worker_.core().enter_nexus(id_, opening == Opening::kReplace);
  nexus_serial_ = nexus_->serial();
  ++nexus_->channels;
  if (opening == Opening::kJoin) co_return;
  ++calls_;
  const std::function<Async<>(Worker&)> evict = [this](Worker& worker) {
    return evict_on(worker, id_, serial_);
  };
  co_await worker_.on_every_worker(evict);
  --calls_;
  worker_.note_progress();
}

Async<> Session::evict_on(Worker& worker, const NexusId& id, uint64_t newer_serial) {
  std::vector<uint64_t> older;
  for (const auto& [serial, session] : worker.sessions_) {
    if (serial < newer_serial && session->id_ == id) older.push_back(serial);
  }
  for (const uint64_t serial : older) {
    worker.sessions_.at(serial)->dismiss("a new login of the same initiator port replaced it");
  }
  const std::function<bool()> gone = [&] {
    return std::ranges::none_of(older,
                                [&](uint64_t each) { return worker.sessions_.contains(each); });
  };
  co_await worker.wait_until(gone);
}

Async<> Session::close() {
  abort_all();
  co_await worker_.executor().yield();
  const std::function<bool()> idle = [this] { return tasks_.empty() && calls_ == 0; };
  co_await worker_.wait_until(idle);
  leave();
  // A host that hears of the logout may at once reserve through another gateway.
  const auto views = std::exchange(views_, std::vector<std::unique_ptr<LunView>>(views_.size()));
  for (const auto& view : views) {
    if (view) co_await view->grant.unit->drop_idle_claim(worker_.executor());
  }
}

Async<> Session::abort_on(Worker& worker, const Victims& victims, std::atomic<size_t>& found) {
  for (const auto& [serial, session] : worker.sessions_) {
    if (!victims.covers(*session)) continue;
    const bool own = session->nexus_serial_ == victims.requester;
    const bool silently = own && (victims.tag || !session->answers_reset_victims_);
    for (Task& task : session->tasks_) {
      if (!victims.covers(task)) continue;
      ++found;
      if (victims.only_count) continue;
      const bool given_up = silently && victims.is_named(task);
      session->abort(task, given_up ? Task::Abort::kSilently : Task::Abort::kWithStatus);
    }
  }
  if (victims.only_count) co_return;

  // Another host that is slow to take its replies must not hold this up.
  const uint64_t newest = worker.last_task_serial_;
  const std::function<bool()> settled = [&] {
    return !any_task(worker, [&](const Session& session, const Task& task) {
      return task.serial_ <= newest && task.aborted() && victims.covers(session) &&
             victims.covers(task) &&
             (task.phase_ == Phase::kDisk || session.nexus_serial_ == victims.requester);
    });
  };
  co_await worker.wait_until(settled);
}

Async<size_t> Session::abort_everywhere(const Victims& victims) {
  std::atomic<size_t> found = 0;
  const std::function<Async<>(Worker&)> job = [&](Worker& worker) {
    return abort_on(worker, victims, found);
  };
  co_await worker_.on_every_worker(job);
  co_return found.load();
}

Async<> Session::abort_preempted(const Task& sender, const std::vector<NexusId>& nexuses) {
  Victims victims;
  victims.nexuses = nexuses;
  victims.units.push_back(sender.view_->grant.unit);
  victims.except = &sender;
  co_await abort_everywhere(victims);
}

Async<> Session::settle(Worker& worker) {
  const uint64_t newest = worker.last_task_serial_;
  const std::function<bool()> settled = [&] {
    return !any_task(worker, [newest](const Session&, const Task& task) {
      return task.serial_ <= newest && task.aborted() && task.phase_ == Phase::kDisk;
    });
  };
  co_await worker.wait_until(settled);
}

Async<FunctionResult> Session::manage(Function function, uint64_t lun, uint64_t tag) {
  // A host that has lost its access must not reset what others use.
  if (closing_) co_return FunctionResult::kNoSuchLun;
  ++calls_;
  const FunctionResult result = co_await carry_out(function, lun, tag);
  --calls_;
  worker_.note_progress();
  co_return result;
}

Async<FunctionResult> Session::carry_out(Function function, uint64_t lun, uint64_t tag) {
  const LunView* view = find_view(lun);
  const std::string volume = view != nullptr ? view->grant.volume : "";
  const bool by_tag = function == Function::kAbortTask || function == Function::kQueryTask;
  const bool resets = function == Function::kLunReset || function == Function::kTargetReset;
  Victims victims;
  victims.requester = nexus_serial_;
  victims.only_count = function == Function::kQueryTask || function == Function::kQueryTaskSet;
  if (!resets) victims.nexuses.push_back(id_);
  if (by_tag) {
    victims.tag = tag;  // Even on a LUN that is gone: the initiator will free the task.
  } else if (function == Function::kTargetReset) {
    for (const LunGrant& each : grant_.luns) victims.units.push_back(each.unit);
  } else if (function != Function::kNexusReset) {
    if (view == nullptr) co_return FunctionResult::kNoSuchLun;
    victims.units.push_back(view->grant.unit);
    victims.lun = view->grant.lun;
  }

  const size_t found = co_await abort_everywhere(victims);
  if (victims.only_count)
    co_return found > 0 ? FunctionResult::kSucceeded : FunctionResult::kComplete;
  if (resets) {
    for (const auto& unit : victims.units) unit->reset();
    // A gateway that is cut off can only reset its own part.
    for (const auto& unit : victims.units) co_await unit->reset_other_gateways(worker_.executor());
  } else if (function == Function::kNexusReset) {
    for (const LunGrant& each : grant_.luns) {
      each.unit->release(nexus_serial_);
      each.unit->raise_attention(nexus_serial_, sense::kPowerOnOrReset);
    }
  }
  report_function(function, volume, found);
  if (!by_tag || found > 0) co_return FunctionResult::kComplete;
  co_return volume.empty() ? FunctionResult::kNoSuchLun : FunctionResult::kNoSuchTask;
}

void Session::report_function(Function function, const std::string& volume, size_t victims) {
  constexpr std::array kNames = {"ABORT TASK", "ABORT TASK SET", "CLEAR TASK SET",
                                 "LUN RESET",  "TARGET RESET",   "I_T NEXUS RESET"};
  const bool about_volume = function <= Function::kLunReset && !volume.empty();
  worker_.core().events().report(
      {.severity = Severity::kWarning,
       .kind = "abort",
       .message = fmt::format("host {} sent {}{}, which hit {} command{}", grant_.host,
                              kNames.at(static_cast<size_t>(function)),
                              about_volume ? " to volume " + volume : "", victims,
                              victims == 1 ? "" : "s"),
       .host = grant_.host,
       .volume = about_volume ? volume : ""});
}

void Session::regrant(Grant grant) {
  const Grant before = std::exchange(grant_, std::move(grant));
  auto old_views = std::exchange(views_, std::vector<std::unique_ptr<LunView>>(grant_.luns.size()));
  if (!nexus_) return;

  bool luns_changed = before.luns.size() != grant_.luns.size();
  for (size_t i = 0; i < before.luns.size(); ++i) {
    const LunGrant& old = before.luns[i];
    const auto now = std::ranges::lower_bound(grant_.luns, old.lun, {}, &LunGrant::lun);
    const bool kept = now != grant_.luns.end() && now->lun == old.lun && now->unit == old.unit;
    if (!kept || (now->read_only && !old.read_only)) abort_users_of(old, kept);
    if (!kept) {
      luns_changed = true;
      if (std::ranges::find(grant_.luns, old.unit, &LunGrant::unit) == grant_.luns.end()) {
        nexus_->detach(old.unit, serial_);
      }
      if (old_views[i] && old_views[i]->tasks > 0)
        retired_views_.push_back(std::move(old_views[i]));
      continue;
    }
    if (!old_views[i]) continue;
    if (now->read_only != old.read_only)
      old.unit->raise_attention(nexus_serial_, sense::kModeChanged);
    if (*now->ports != *old.ports)
      old.unit->raise_attention(nexus_serial_, sense::kAccessStateChanged);
    old_views[i]->grant = *now;
    if (grant_.host != before.host || now->volume != old.volume) {
      old_views[i]->usage = &worker_.usage_[{grant_.host, now->volume}];
    }
    views_[now - grant_.luns.begin()] = std::move(old_views[i]);
  }
  if (luns_changed) nexus_->luns_changed = true;
}

void Session::abort_users_of(const LunGrant& lun, bool only_writers) {
  for (Task& task : tasks_) {
    const bool addressed = task.view_ != nullptr && task.view_->grant.lun == lun.lun &&
                           task.view_->grant.unit == lun.unit;
    const bool hit = addressed && (!only_writers || task.kind_ != Task::Kind::kRead);
    if (hit || task.copy_destination_ == lun.unit.get()) abort(task, Task::Abort::kWithStatus);
  }
}

}  // namespace rdmatgt::scsi
