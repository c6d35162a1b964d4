#include "target/scsi/notice.h"
#include "target/scsi/unit.h"

// A unit that other gateways serve too. Its own changes also come into effect through adopt().
namespace rdmatgt::scsi {
namespace {

void announce(SharedState& state, const Notice& notice) {
  state.notice = notice.serialize();
  ++state.notices;
}

}  // namespace

std::shared_ptr<Unit> Unit::create_shared(Identity identity, Settings settings,
                                          std::shared_ptr<volume::Volume> volume,
                                          std::shared_ptr<Sharing> sharing, EventSink& events) {
  return std::shared_ptr<Unit>(new Unit(std::move(identity), std::move(settings), {},
                                        std::move(volume), nullptr, std::move(sharing), events));
}

uint16_t Unit::shown(uint16_t local) const {
  return sharing_ ? sharing_->gateway() << kLocalPortBits | local : local;
}

NexusId Unit::shown(NexusId nexus) const {
  nexus.relative_port = shown(nexus.relative_port);
  return nexus;
}

TargetPort Unit::shown(TargetPort port) const {
  port.relative_id = shown(port.relative_id);
  port.group = shown(port.group);
  return port;
}

std::vector<TargetPort> Unit::all_ports(const std::vector<TargetPort>& local) const {
  std::vector<TargetPort> ports = sharing_ ? sharing_->other_ports() : std::vector<TargetPort>();
  for (const TargetPort& port : local) ports.push_back(shown(port));
  return ports;
}

Result<Interruption> Unit::adopt(const SharedState& state) {
  auto adopted = HostState::parse({state.host_state});
  if (!adopted) return pass_on(adopted);
  const std::lock_guard lock(mutex_);
  const auto notice =
      notices_ && *notices_ != state.notices ? Notice::parse(state.notice) : Notice();
  if (!notice) return pass_on(notice);
  const uint16_t gateway = sharing_->gateway();
  Interruption interruption{.aborts_all = notice->reset_by != 0 && notice->reset_by != gateway,
                            .aborts = notice->effects.to_abort};
  if (interruption.aborts_all) tell_all(sense::kUnitWasReset);
  if (state.reserved_through != gateway) reserver_ = 0;
  reserved_through_ = state.reserved_through;
  if (!notices_) host_state_.modes = adopted->modes;  // No host has seen others.
  notices_ = state.notices;
  uint64_t sender = 0;
  for (const auto& [serial, attachment] : attachments_) {
    if (attachment.id == notice->sender) sender = serial;
  }
  put_into_effect(std::move(*adopted), notice->effects, sender);
  return interruption;
}

Interruption Unit::start_over() {
  reset();
  const std::lock_guard lock(mutex_);
  notices_.reset();
  return {.aborts_all = true};
}

Async<Outcome> Unit::change_shared(Executor& here, uint64_t sender, const Edit& edit) {
  Notice notice;
  {
    const std::lock_guard lock(mutex_);
    const auto found = attachments_.find(sender);
    if (found != attachments_.end()) notice.sender = found->second.id;
  }
  Outcome outcome;
  const Sharing::Edit apply = [&](SharedState& state) {
    const auto before = HostState::parse({state.host_state});
    HostState after = before.value_or(HostState());
    notice.effects = {};
    outcome = before ? edit(after, notice.effects) : sense::kInternalFailure;
    if (!outcome.good() || (after == *before && notice.effects.to_abort.empty())) return;
    state.host_state = after.serialize();
    announce(state, notice);
  };
  const bool agreed = co_await sharing_->change(here, apply);
  co_return agreed ? outcome : Status::kBusy;
}

// A gateway holds the claim for as long as one of its nexuses holds the reservation.
Async<Outcome> Unit::reserve_shared(Executor& here, uint64_t nexus) {
  volume::RangeGate::Hold turn(turns_, here, {0, 1});
  co_await turn.wait();
  std::optional<Outcome> decided;
  const Sharing::Edit claim = [&](SharedState& state) {
    const std::lock_guard lock(mutex_);
    decided = outcome_under_registrations(nexus);
    if (!decided && state.reserved_through == 0) state.reserved_through = sharing_->gateway();
  };
  const bool agreed = co_await sharing_->change(here, claim);
  if (!agreed) co_return Status::kBusy;
  co_return decided ? *decided : reserve_locally(nexus);
}

bool Unit::has_idle_claim() const {
  const std::lock_guard lock(mutex_);
  return sharing_ && reserver_ == 0 && reserved_through_ == sharing_->gateway();
}

Async<bool> Unit::drop_idle_claim(Executor& here) {
  if (!has_idle_claim()) co_return true;
  volume::RangeGate::Hold turn(turns_, here, {0, 1});
  co_await turn.wait();
  const Sharing::Edit drop = [this](SharedState& state) {
    if (has_idle_claim()) state.reserved_through = 0;
  };
  const bool agreed = co_await sharing_->change(here, drop);
  co_return agreed;
}

Async<bool> Unit::reset_other_gateways(Executor& here) {
  if (!sharing_) co_return true;
  const Sharing::Edit reset = [this](SharedState& state) {
    state.reserved_through = 0;
    announce(state, {.reset_by = sharing_->gateway()});
  };
  const bool agreed = co_await sharing_->change(here, reset);
  co_return agreed;
}

}  // namespace rdmatgt::scsi
