#include "target/scsi/unit.h"

#include <algorithm>

namespace rdmatgt::scsi {
namespace {

bool is_reset(const Sense& attention) { return attention.code == sense::kPowerOnOrReset.code; }

}  // namespace

Result<std::shared_ptr<Unit>> Unit::create(Identity identity, Settings settings,
                                           std::shared_ptr<volume::Volume> volume,
                                           std::shared_ptr<state::Record> record,
                                           EventSink& events) {
  auto host_state = HostState::parse(record->loaded());
  if (!host_state) {
    return fail("the stored reservations of volume {} are damaged: {}", settings.name,
                host_state.error().message);
  }
  return std::shared_ptr<Unit>(new Unit(std::move(identity), std::move(settings),
                                        std::move(*host_state), std::move(volume),
                                        std::move(record), nullptr, events));
}

Unit::Unit(Identity identity, Settings settings, HostState host_state,
           std::shared_ptr<volume::Volume> volume, std::shared_ptr<state::Record> record,
           std::shared_ptr<Sharing> sharing, EventSink& events)
    : identity_(std::move(identity)),
      volume_(std::move(volume)),
      record_(std::move(record)),
      sharing_(std::move(sharing)),
      events_(events),
      settings_(std::move(settings)),
      host_state_(std::move(host_state)) {}

Unit::Settings Unit::settings() const {
  const std::lock_guard lock(mutex_);
  return settings_;
}

HostState Unit::host_state() const {
  const std::lock_guard lock(mutex_);
  return host_state_;
}

std::optional<NexusId> Unit::reserved_by() const {
  const std::lock_guard lock(mutex_);
  if (reserver_ == 0) return std::nullopt;
  return attachments_.at(reserver_).id;
}

bool Unit::is_reserved() const {
  const std::lock_guard lock(mutex_);
  return reserver_ != 0 || is_reserved_elsewhere();
}

bool Unit::is_reserved_elsewhere() const {
  return reserved_through_ != 0 && reserved_through_ != sharing_->gateway();
}

void Unit::configure(Settings settings) {
  const std::lock_guard lock(mutex_);
  if (settings == settings_) return;
  const uint32_t block = identity_.block_bytes;
  if (settings.size_bytes / block != settings_.size_bytes / block)
    tell_all(sense::kCapacityChanged);
  if (settings.write_cache != settings_.write_cache || settings.read_only != settings_.read_only) {
    tell_all(sense::kModeChanged);
  }
  if (settings.thin != settings_.thin) tell_all(sense::kInquiryDataChanged);
  settings_ = std::move(settings);
  publish();
}

Unit::Snapshot Unit::snapshot(uint64_t nexus) const {
  const std::lock_guard lock(mutex_);
  const auto attachment = attachments_.find(nexus);
  if (attachment == attachments_.end()) return {.generation = generation()};
  const NexusId& id = attachment->second.id;
  const Modes& modes = host_state_.modes;
  const uint64_t blocks = settings_.size_bytes / identity_.block_bytes;
  return {.generation = generation(),
          .blocks = blocks,
          .ready = volume_ && !settings_.offline && blocks > 0,
          .thin = volume_ && settings_.thin && volume_->traits().can_deallocate,
          .read_only = settings_.read_only || (volume_ && volume_->traits().read_only),
          .write_cache = settings_.write_cache && modes.write_cache,
          .write_cache_allowed = settings_.write_cache,
          .write_protect = modes.write_protect,
          .descriptor_sense = modes.descriptor_sense,
          .has_attention = !attachment->second.attentions.empty(),
          .reserved_by_other = (reserver_ != 0 && reserver_ != nexus) || is_reserved_elsewhere(),
          .may_read = host_state_.reservations.may_read(id),
          .may_write = host_state_.reservations.may_write(id)};
}

void Unit::attach(uint64_t nexus, const NexusId& id) {
  const std::lock_guard lock(mutex_);
  if (attachments_.try_emplace(nexus, Attachment{shown(id), {sense::kPowerOnOrReset}}).second)
    publish();
}

void Unit::detach(uint64_t nexus) {
  const std::lock_guard lock(mutex_);
  attachments_.erase(nexus);
  if (reserver_ != nexus) return;
  reserver_ = 0;
  publish();
}

std::vector<NexusId> Unit::attached() const {
  const std::lock_guard lock(mutex_);
  std::vector<NexusId> ids;
  ids.reserve(attachments_.size());
  for (const auto& [serial, attachment] : attachments_) ids.push_back(attachment.id);
  return ids;
}

void Unit::queue_attention(Attachment& attachment, Sense attention) {
  auto& queue = attachment.attentions;
  if (std::ranges::find(queue, attention) != queue.end()) return;
  if (!is_reset(attention)) return queue.push_back(attention);
  // A reset is reported first, and one is enough.
  if (queue.empty() || !is_reset(queue.front())) queue.insert(queue.begin(), attention);
}

void Unit::tell_all(Sense attention, uint64_t except) {
  for (auto& [serial, attachment] : attachments_) {
    if (serial != except) queue_attention(attachment, attention);
  }
}

void Unit::raise_attention(uint64_t nexus, Sense attention) {
  const std::lock_guard lock(mutex_);
  const auto found = attachments_.find(nexus);
  if (found == attachments_.end()) return;
  queue_attention(found->second, attention);
  publish();
}

std::optional<Sense> Unit::take_attention(uint64_t nexus) {
  const std::lock_guard lock(mutex_);
  const auto found = attachments_.find(nexus);
  if (found == attachments_.end() || found->second.attentions.empty()) return std::nullopt;
  auto& queue = found->second.attentions;
  const Sense first = queue.front();
  queue.erase(queue.begin());
  publish();
  return first;
}

void Unit::reset() {
  const std::lock_guard lock(mutex_);
  reserver_ = 0;
  tell_all(sense::kUnitWasReset);
  publish();
}

// RESERVE and RELEASE do nothing while there are registrations (SPC-4, 5.13.3).
std::optional<Outcome> Unit::outcome_under_registrations(uint64_t nexus) const {
  const auto attachment = attachments_.find(nexus);
  if (changing_ || attachment == attachments_.end()) return Status::kBusy;
  const Reservations& reservations = host_state_.reservations;
  if (reservations.registrations.empty()) return std::nullopt;
  const bool has_access =
      reservations.type != ReservationType::kNone && reservations.may_write(attachment->second.id);
  return has_access ? Status::kGood : Status::kReservationConflict;
}

Async<Outcome> Unit::reserve(Executor& here, uint64_t nexus) {
  if (!sharing_) co_return reserve_locally(nexus);
  const Outcome outcome = co_await reserve_shared(here, nexus);
  co_return outcome;
}

Outcome Unit::reserve_locally(uint64_t nexus) {
  const std::lock_guard lock(mutex_);
  if (const auto outcome = outcome_under_registrations(nexus)) return *outcome;
  if (reserver_ != 0 && reserver_ != nexus) return Status::kReservationConflict;
  if (sharing_ && reserved_through_ != sharing_->gateway()) return Status::kReservationConflict;
  reserver_ = nexus;
  publish();
  return {};
}

Outcome Unit::release(uint64_t nexus) {
  const std::lock_guard lock(mutex_);
  if (reserver_ != nexus) return outcome_under_registrations(nexus).value_or(Status::kGood);
  reserver_ = 0;
  publish();
  return {};
}

Async<Outcome> Unit::change(Executor& here, uint64_t sender, const Edit& edit,
                            ReservationEffects& effects) {
  volume::RangeGate::Hold turn(turns_, here, {0, 1});
  co_await turn.wait();
  if (sharing_) {
    const Outcome outcome = co_await change_shared(here, sender, edit);
    co_return outcome;
  }
  {
    const std::lock_guard lock(mutex_);
    changing_ = true;
  }
  const HostState before = host_state();
  HostState after = before;
  Outcome outcome = edit(after, effects);
  if (outcome.good() && after != before) {
    const std::string text = after.serialize();
    const Result<> saved = co_await record_->save(here, text);
    if (!saved) {
      outcome = sense::kInternalFailure;
      const std::string name = settings().name;
      events_.report({.severity = Severity::kError,
                      .kind = "volume",
                      .message = fmt::format("volume {}: a change of reservations or modes was "
                                             "refused: {}",
                                             name, saved.error().message),
                      .volume = name});
    }
  }

  const std::lock_guard lock(mutex_);
  changing_ = false;
  if (outcome.good()) put_into_effect(std::move(after), effects, sender);
  co_return outcome;
}

void Unit::put_into_effect(HostState state, const ReservationEffects& effects, uint64_t sender) {
  if (state.modes != host_state_.modes) tell_all(sense::kModeChanged, sender);
  for (const auto& [id, attention] : effects.attentions) {
    for (auto& [serial, attachment] : attachments_) {
      if (attachment.id == id) queue_attention(attachment, attention);
    }
  }
  host_state_ = std::move(state);
  publish();
}

Async<Result<>> Unit::clear_reservations(Executor& here) {
  const Edit clear = [](HostState& state, ReservationEffects& effects) {
    for (const Registration& each : state.reservations.registrations) {
      effects.attentions.emplace_back(each.nexus, sense::kReservationsPreempted);
    }
    state.reservations = {.generation = state.reservations.generation + 1};
    return Outcome();
  };
  ReservationEffects effects;
  const Outcome outcome = co_await change(here, 0, clear, effects);
  bool cleared = outcome.good();
  if (cleared && is_reserved()) cleared = co_await reset_other_gateways(here);
  if (!cleared) co_return fail("the change could not be stored; the event log has the cause");
  const std::lock_guard lock(mutex_);
  reserver_ = 0;
  publish();
  co_return Result<>();
}

}  // namespace rdmatgt::scsi
