#include "target/scsi/command.h"

#include <algorithm>

#include "target/scsi/command_table.h"

namespace rdmatgt::scsi {
namespace {

// A command that would wait longer for a limit goes back to its host, well before that times out.
constexpr Duration kLimitWaitMax = std::chrono::seconds(10);
// How soon a command that waits for a limit notices an abort or a new limit.
constexpr Duration kLimitCheckInterval = std::chrono::milliseconds(100);
// A write that has waited this long, and then for a whole lease, is still ahead of a host's retry.
constexpr Duration kLeaseWaitMax = std::chrono::milliseconds(500);
constexpr Duration kLeaseCheckInterval = std::chrono::milliseconds(10);
constexpr uint8_t kNacaAndLink = 0x05;

}  // namespace

Outcome read_outcome(volume::IoStatus status) {
  if (status == volume::IoStatus::kUnavailable) return Status::kBusy;
  return status == volume::IoStatus::kOk ? Outcome() : sense::kReadError;
}

Outcome write_outcome(volume::IoStatus status) {
  switch (status) {
    case volume::IoStatus::kOk: return {};
    case volume::IoStatus::kNoSpace: return sense::kNoSpace;
    case volume::IoStatus::kMismatch: return sense::kMiscompare;
    case volume::IoStatus::kUnavailable: return Status::kBusy;
    case volume::IoStatus::kIoError: break;
  }
  return sense::kWriteError;
}

Async<Outcome> Command::wait_for_lease(const CommandInfo& info) {
  if (info.has(kAlwaysAnswered) || info.has(kInAnyPortState)) co_return Outcome();
  for (const Instant end = executor().now() + kLeaseWaitMax; !task_.aborted();) {
    const Sharing::Standing standing = unit().sharing()->standing(info.has(kChangesMedium));
    if (standing == Sharing::Standing::kServing) break;
    if (standing == Sharing::Standing::kCutOff) co_return sense::kCommunicationFailure;
    if (executor().now() >= end) co_return Status::kBusy;
    co_await executor().sleep(kLeaseCheckInterval);
  }
  co_return Outcome();
}

Outcome Command::admit(const CommandInfo* info) {
  if (task_.aborted()) return Status::kTaskAborted;
  if (task_.unstaged_) return Status::kTaskSetFull;
  if (task_.attribute == Attribute::kAca) return sense::kInvalidMessage;
  if (view_ != nullptr) view_->refresh();
  if (info == nullptr || !info->has(kAlwaysAnswered)) {
    if (view_ == nullptr) return sense::kLunNotSupported;
    if (const auto attention = take_attention()) return *attention;
  }
  if (info == nullptr) {
    return has_service_actions(task_.cdb[0]) ? invalid_cdb_field(1) : sense::kInvalidOpcode;
  }
  const uint16_t control = info->cdb_bytes() - 1;
  if ((task_.cdb[control] & kNacaAndLink) != 0) return invalid_cdb_field(control);
  return info->has(kAlwaysAnswered) ? Outcome() : check_access(*view_, info->traits);
}

std::optional<Sense> Command::take_attention() {
  if (view_->state.has_attention) {
    if (const auto attention = unit().take_attention(view_->nexus)) return attention;
  }
  std::atomic<bool>& changed = nexus().luns_changed;
  if (changed.load(std::memory_order_relaxed) && changed.exchange(false))
    return sense::kLunsChanged;
  return std::nullopt;
}

Outcome Command::check_access(LunView& view, unsigned traits) const {
  const Unit::Snapshot& now = view.refresh();
  const auto has = [traits](Trait trait) { return (traits & trait) != 0; };
  const AccessState port = grant().port.state;
  if (port >= AccessState::kStandby && !has(kInAnyPortState)) {
    if (port == AccessState::kUnavailable) return sense::kPortUnavailable;
    if (!has(kInStandby)) return sense::kPortInStandby;
  }
  if ((now.reserved_by_other && !has(kPassesReserve)) || (has(kCountsAsRead) && !now.may_read) ||
      (has(kCountsAsWrite) && !now.may_write)) {
    return Status::kReservationConflict;
  }
  if (has(kNeedsMedium) && !now.ready) return sense::kNeedsIntervention;
  if (has(kChangesMedium)) {
    if (now.read_only || view.grant.read_only) return sense::kWriteProtected;
    if (now.write_protect) return sense::kSoftwareWriteProtected;
  }
  return {};
}

LunView* Command::find_view(Bytes naa) {
  LunView* found = nullptr;
  const auto& luns = grant().luns;
  for (size_t i = 0; i < luns.size(); ++i) {
    if (!std::ranges::equal(luns[i].unit->identity().naa, naa)) continue;
    found = session_.view_at(i);
    if (!luns[i].read_only) break;
  }
  return found;
}

bool Command::is_limited() const {
  return unit().limit().active() || (grant().host_limit && grant().host_limit->active());
}

Async<Outcome> Command::pace(uint64_t bytes) {
  bytes = std::min<uint64_t>(bytes, kTransferBytesMax);
  // One after the other, so that a limited host does not book the volume's future.
  const std::shared_ptr<Throttle> host_limit = grant().host_limit;
  Outcome outcome;
  if (host_limit) outcome = co_await wait_for(*host_limit, bytes);
  if (outcome.good()) outcome = co_await wait_for(unit().limit(), bytes);
  co_return outcome;
}

Async<Outcome> Command::wait_for(Throttle& limit, uint64_t bytes) {
  uint32_t version = limit.version();
  Instant start = limit.book(executor().now(), bytes);
  const bool is_oldest = &session_.tasks_.front() == &task_;
  while (executor().now() < start) {
    const Duration wait = start - executor().now();
    if (task_.aborted() || (wait > kLimitWaitMax && !is_oldest)) {
      limit.cancel(bytes);
      co_return Status::kTaskSetFull;
    }
    session_.enter(task_, Phase::kLimit);
    co_await executor().sleep(std::min(wait, kLimitCheckInterval));
    if (std::exchange(version, limit.version()) != limit.version()) {
      start = limit.book(executor().now(), bytes);
    }
  }
  co_return Outcome();
}

bool Command::take_buffer_at_once(uint32_t bytes) {
  return task_.buffer.capacity() >= bytes ||
         (!must_wait_for_buffer(bytes) && session_.grant_buffer(task_, bytes));
}

bool Command::must_wait_for_buffer(uint32_t bytes) const {
  return !session_.buffer_line_.empty() || !session_.can_grant(BufferPool::capacity_for(bytes));
}

Async<Outcome> Command::take_buffer(uint32_t bytes) {
  if (task_.buffer.capacity() >= bytes) co_return Outcome();
  if (must_wait_for_buffer(bytes)) {
    const uint32_t capacity = BufferPool::capacity_for(bytes);
    auto& line = session_.buffer_line_;
    Session::BufferTurn turn;
    line.push_back(turn);
    session_.enter(task_, Phase::kBuffer);
    while (!task_.aborted() && (&line.front() != &turn || !session_.can_grant(capacity))) {
      co_await session_.wait_for_turn();
    }
    session_.wake_waiting();
  }
  if (task_.aborted()) co_return Status::kTaskAborted;
  co_return session_.grant_buffer(task_, bytes) ? Status::kGood : Status::kBusy;
}

Async<Outcome> Command::take_work_buffer(uint32_t bytes) {
  session_.release_buffer(task_);  // Waiting while it holds one could deadlock.
  return take_buffer(bytes);
}

Async<Outcome> Command::receive(uint32_t bytes) {
  task_.wanted_out_bytes = std::max(task_.wanted_out_bytes, bytes);
  if (bytes > task_.out_bytes) co_return sense::kInvalidFieldInCommandIu;
  if (bytes <= task_.received_bytes) co_return Outcome();
  if (!take_buffer_at_once(bytes)) {
    const Outcome taken = co_await take_buffer(bytes);
    if (!taken.good()) co_return taken;
  }
  if (task_.aborted()) co_return Status::kTaskAborted;
  session_.enter(task_, Phase::kHostData);
  task_.fetch(bytes);
  const Sense problem = co_await task_.fetch_result_.wait();
  session_.enter(task_, Phase::kBuffer);
  if (problem != sense::kNone) co_return problem;
  task_.received_bytes = bytes;
  co_return Outcome();
}

uint32_t Command::plan_read(uint32_t bytes) {
  task_.kind_ = Task::Kind::kRead;
  task_.wanted_in_bytes = bytes;
  return task_.reply_bytes = std::min(bytes, task_.in_bytes);
}

uint32_t Command::plan_write(uint32_t bytes) {
  task_.kind_ = Task::Kind::kWrite;
  task_.wanted_out_bytes = bytes;
  return std::min(bytes, task_.out_bytes);
}

Outcome Command::reply(Bytes data, uint32_t allocation_bytes) {
  task_.wanted_in_bytes = std::min<size_t>(data.size(), allocation_bytes);
  task_.reply_bytes = std::min(task_.wanted_in_bytes, task_.in_bytes);
  if (task_.reply_bytes == 0) return {};
  // Parameter data is small, and should not wait behind the reads of a stuck volume.
  session_.release_buffer(task_);
  if (!session_.grant_buffer(task_, task_.reply_bytes)) return Status::kBusy;
  std::memcpy(task_.buffer.data(), data.data(), task_.reply_bytes);
  return {};
}

Outcome Command::begin_disk() {
  if (task_.aborted()) return Status::kTaskAborted;
  session_.enter(task_, Phase::kDisk);
  return {};
}

Outcome Command::begin_change() {
  const Outcome begun = begin_disk();
  if (begun.good() && unit().sharing() != nullptr) session_.enter(task_, Phase::kFence);
  return begun;
}

Outcome Command::begin_write(LunView& destination) {
  const Outcome allowed = check_access(destination, kWritesMedium);
  if (!allowed.good()) return allowed;
  if (&destination != view_) task_.copy_destination_ = destination.grant.unit.get();
  return begin_disk();
}

Async<Outcome> Command::commit(bool durable) {
  if (!must_flush(durable)) co_return Outcome();
  const Outcome outcome = co_await flush();
  co_return outcome;
}

Async<Outcome> Command::flush() {
  const Outcome begun = begin_disk();
  if (!begun.good()) co_return begun;
  const volume::IoStatus status = co_await volume().flush(executor());
  co_return write_outcome(status);
}

Async<> Command::abort_tasks_of(const std::vector<NexusId>& nexuses) {
  session_.enter(task_, Phase::kFence);
  return session_.abort_preempted(task_, nexuses);
}

void Command::report(const std::string& kind, const std::string& what) const {
  session_.worker_.core().events().report(
      {.kind = kind,
       .message = fmt::format("host {} {} on volume {}", grant().host, what, view_->grant.volume),
       .host = grant().host,
       .volume = view_->grant.volume});
}

}  // namespace rdmatgt::scsi
