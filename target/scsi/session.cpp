#include "target/scsi/session.h"

#include <algorithm>

#include "target/scsi/command.h"
#include "target/scsi/command_table.h"
#include "target/scsi/lun_view.h"

// A task's way through its session. Aborts and changes of access are in session_management.cpp.
namespace rdmatgt::scsi {
namespace {

// Enough to fill a fast link, while one stalled host cannot take the others' memory.
constexpr uint64_t kSessionBufferBytes = 16 * kMiB;

enum Place : size_t { kInQueue, kOnFabric, kOnDisk };

Place place_of(Phase phase) {
  if (phase == Phase::kDisk) return kOnDisk;
  return phase == Phase::kHostData || phase == Phase::kReply ? kOnFabric : kInQueue;
}

bool is_barrier(const Task& task) {
  return task.attribute == Attribute::kOrdered || task.attribute == Attribute::kHeadOfQueue;
}

// The keys for MEDIUM ERROR and HARDWARE ERROR, or a full disk.
bool is_fault(const Sense& sense) {
  return sense.key == 0x3 || sense.key == 0x4 || sense == sense::kNoSpace;
}

}  // namespace

Session::Session(Worker& worker, NexusId id, Grant grant, Link& link)
    : worker_(worker),
      id_(std::move(id)),
      serial_(worker.core().next_serial()),
      grant_(std::move(grant)),
      link_(link),
      views_(grant_.luns.size()),
      wake_(worker.executor(), [this] { wake(); }) {
  worker_.sessions_.emplace(serial_, this);
}

Session::~Session() {
  CHECK(tasks_.empty() && calls_ == 0);
  leave();
}

void Session::leave() {
  if (nexus_) nexus_->leave(serial_);
  nexus_.reset();
  worker_.sessions_.erase(serial_);
  worker_.note_progress();
}

unsigned Session::channels() const { return nexus_ ? nexus_->channels.load() : 0; }

std::string Session::volume_of(const Task& task) {
  return task.view_ != nullptr ? task.view_->grant.volume : "";
}

LunView* Session::find_view(uint64_t lun) {
  const auto number = decode_lun(lun);
  if (!number || !nexus_) return nullptr;
  const auto found = std::ranges::lower_bound(grant_.luns, *number, {}, &LunGrant::lun);
  if (found == grant_.luns.end() || found->lun != *number) return nullptr;
  return view_at(found - grant_.luns.begin());
}

LunView* Session::view_at(size_t index) {
  std::unique_ptr<LunView>& view = views_[index];
  if (!view) {
    const LunGrant& lun = grant_.luns[index];
    nexus_->attach(lun.unit, serial_);
    view = std::make_unique<LunView>(
        LunView{lun, nexus_serial_, &worker_.usage_[{grant_.host, lun.volume}]});
  }
  return view.get();
}

bool Session::stage(Task& task, uint32_t bytes) {
  if (bytes == 0) return true;
  const bool fits = bytes <= kTransferBytesMax &&
                    (tasks_.empty() || worker_.staged_bytes_ + bytes <= worker_.buffer_bytes_max_);
  if (fits) task.buffer = worker_.buffers().acquire(bytes);
  task.unstaged_ = !task.buffer;
  if (task.unstaged_) return false;
  task.received_bytes = bytes;
  task.staged_bytes_ = task.buffer.capacity();
  worker_.staged_bytes_ += task.staged_bytes_;
  return true;
}

void Session::unstage(Task& task) {
  release_buffer(task);
  task.unstaged_ = false;
}

// A session may always have one buffer, so none ever waits for another session.
bool Session::can_grant(uint32_t bytes) const {
  return granted_bytes_ == 0 || (granted_bytes_ + bytes <= kSessionBufferBytes &&
                                 worker_.granted_bytes_ + bytes <= worker_.buffer_bytes_max_);
}

bool Session::grant_buffer(Task& task, uint32_t bytes) {
  Buffer buffer = worker_.buffers().acquire(bytes);
  if (!buffer) return false;
  const uint32_t received = task.received_bytes;
  if (received > 0) std::memcpy(buffer.data(), task.buffer.data(), received);
  release_buffer(task);
  task.buffer = std::move(buffer);
  task.received_bytes = received;
  task.granted_bytes_ = task.buffer.capacity();
  granted_bytes_ += task.granted_bytes_;
  worker_.granted_bytes_ += task.granted_bytes_;
  return true;
}

void Session::release_buffer(Task& task) {
  if (!task.buffer) return;
  task.buffer.reset();
  task.received_bytes = 0;
  worker_.staged_bytes_ -= std::exchange(task.staged_bytes_, 0);
  worker_.granted_bytes_ -= task.granted_bytes_;
  granted_bytes_ -= std::exchange(task.granted_bytes_, 0);
  wake_waiting();
}

void Session::submit(Task& task) {
  if (!task.buffer) task.received_bytes = 0;
  task.reply_bytes = task.wanted_in_bytes = task.wanted_out_bytes = 0;
  task.abort_ = closing_ ? Task::Abort::kSilently : Task::Abort::kNo;
  task.phase_ = Phase::kOrder;
  task.kind_ = Task::Kind::kOther;
  task.fetch_cancelled_ = false;
  task.copy_destination_ = nullptr;
  task.serial_ = ++worker_.last_task_serial_;
  task.arrival_ = task.phase_start_ = worker_.executor().now();
  task.spent_ = {};
  task.view_ = find_view(task.lun);
  if (task.view_ != nullptr) ++task.view_->tasks;
  if (is_barrier(task)) ++barriers_;
  tasks_.push_back(task);
  execute(task).detach();
}

// Each nexus has a task set of its own on each unit (TST is 1).
bool Session::must_wait_for_order(const Task& task) const {
  if (barriers_ == 0 || task.attribute == Attribute::kHeadOfQueue) return false;
  for (const Task& earlier : tasks_) {
    if (&earlier == &task) break;
    const bool running = earlier.view_ == task.view_ && earlier.phase_ != Phase::kReply;
    if (running && (is_barrier(earlier) || is_barrier(task))) return true;
  }
  return false;
}

Async<> Session::execute(Task& task) {
  while (must_wait_for_order(task) && !task.aborted()) co_await wait_for_turn();

  Command command(*this, task);
  const CommandInfo* info = find_command(task.cdb);
  Outcome outcome;
  if (command.has_unit() && command.unit().sharing() != nullptr && info != nullptr) {
    outcome = co_await command.wait_for_lease(*info);
  }
  if (outcome.good()) outcome = command.admit(info);
  if (outcome.good() && info->has(kNeedsMedium) && command.is_limited()) {
    outcome = co_await command.pace(std::max(task.in_bytes, task.out_bytes));
  }
  if (outcome.good()) outcome = co_await info->handler(command);
  if (task.aborted()) outcome = Status::kTaskAborted;

  task.status = outcome.status();
  task.faulted_ = is_fault(outcome.sense());
  task.sense.clear();
  if (outcome.status() == Status::kCheckCondition) {
    // A reset is always reported in the fixed format (SPC-4, 4.5.1).
    const bool descriptors = task.view_ != nullptr && task.view_->state.descriptor_sense &&
                             outcome.sense().code != sense::kPowerOnOrReset.code;
    task.sense.encode(outcome, descriptors);
  }
  if (!outcome.good()) task.reply_bytes = task.wanted_in_bytes = 0;
  if (task.reply_bytes == 0) release_buffer(task);
  enter(task, Phase::kReply);
  wake_waiting();
  task.respond();
}

Async<> Session::wait_for_turn() {
  ++waiting_count_;
  co_await waiting_.wait();
  --waiting_count_;
}

void Session::enter(Task& task, Phase phase) {
  if (task.phase_ == Phase::kDisk) worker_.note_progress();
  const Instant now = worker_.executor().now();
  task.spent_[place_of(task.phase_)] += now - std::exchange(task.phase_start_, now);
  task.phase_ = phase;
}

void Session::finish(Task& task) {
  CHECK(task.is_linked() && task.phase_ == Phase::kReply);
  enter(task, Phase::kReply);
  account(task);
  unstage(task);
  task.unlink();
  if (is_barrier(task)) --barriers_;
  if (task.view_ != nullptr && --task.view_->tasks == 0 && !retired_views_.empty()) {
    std::erase_if(retired_views_, [](const auto& view) { return view->tasks == 0; });
  }
  task.view_ = nullptr;
  worker_.note_progress();
}

void Session::account(const Task& task) {
  const auto count = [&task](Traffic& traffic) {
    const bool good = task.status == Status::kGood;
    if (task.kind_ == Task::Kind::kRead && good) {
      ++traffic.reads;
      traffic.read_bytes += task.reply_bytes;
    } else if (task.kind_ == Task::Kind::kWrite && good) {
      ++traffic.writes;
      traffic.write_bytes += std::min(task.wanted_out_bytes, task.out_bytes);
    } else {
      ++traffic.other_commands;
      traffic.errors += task.faulted_ ? 1 : 0;
      traffic.aborts += task.aborted() ? 1 : 0;
    }
    traffic.queue_time += task.spent_[kInQueue];
    traffic.fabric_time += task.spent_[kOnFabric];
    traffic.disk_time += task.spent_[kOnDisk];
  };
  count(traffic_);
  if (task.view_ == nullptr) return;
  Usage& usage = *task.view_->usage;
  count(usage.traffic);
  usage.total.add(task.phase_start_ - task.arrival_);
  usage.queue.add(task.spent_[kInQueue]);
  usage.fabric.add(task.spent_[kOnFabric]);
  usage.disk.add(task.spent_[kOnDisk]);
}

}  // namespace rdmatgt::scsi
