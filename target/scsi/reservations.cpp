#include "target/scsi/reservations.h"

#include <algorithm>

namespace rdmatgt::scsi {
namespace {

using Type = ReservationType;
using Action = ReservationRequest::Action;

bool held_by_all(Type type) {
  return type == Type::kWriteExclusiveAll || type == Type::kExclusiveAccessAll;
}

bool admits_registrants(Type type) { return type >= Type::kWriteExclusiveRegistrants; }

bool excludes_readers(Type type) {
  return type == Type::kExclusiveAccess || type == Type::kExclusiveAccessRegistrants ||
         type == Type::kExclusiveAccessAll;
}

// Carries out one request.
class Change {
 public:
  Change(Reservations& state, const ReservationRequest& request, ReservationEffects& effects)
      : state_(state), request_(request), sender_(request.nexus), effects_(effects) {}

  Outcome apply() {
    const Action action = request_.action;
    if (action == Action::kRegister || action == Action::kRegisterIgnoringKey) return enrol();
    const Registration* own = state_.find(sender_);
    if (own == nullptr || own->key != request_.key) return Status::kReservationConflict;
    switch (action) {
      case Action::kReserve: return reserve();
      case Action::kRelease: return release();
      case Action::kClear: return clear();
      case Action::kRegisterAndMove: return move();
      default: return preempt();
    }
  }

 private:
  Outcome enrol() {
    const Registration* own = state_.find(sender_);
    if (request_.action == Action::kRegister && request_.key != (own != nullptr ? own->key : 0)) {
      return Status::kReservationConflict;
    }
    if (own != nullptr && !request_.others.empty()) return invalid_cdb_field(1);
    if (own == nullptr && request_.action_key == 0 && request_.other_ports.empty()) return {};
    for (const NexusId& other : request_.others) {
      if (state_.find(other) != nullptr) return sense::kInvalidFieldInParameters;
    }
    set_key(sender_, request_.action_key);
    for (const NexusId& other : request_.other_ports) set_key(other, request_.action_key);
    for (const NexusId& other : request_.others) set_key(other, request_.action_key);
    return end_registration();
  }

  Outcome reserve() {
    if (state_.type == Type::kNone) {
      give_to(sender_, request_.type);
    } else if (!state_.holds(sender_) || state_.type != request_.type) {
      return Status::kReservationConflict;
    }
    return {};
  }

  Outcome release() {
    if (!state_.holds(sender_)) return {};
    if (state_.type != request_.type) return sense::kInvalidRelease;
    end_reservation();
    return {};
  }

  Outcome clear() {
    tell_other_registrants(sense::kReservationsPreempted);
    state_.registrations.clear();
    state_.type = Type::kNone;
    ++state_.generation;
    return {};
  }

  Outcome preempt() {
    const uint64_t key = request_.action_key;
    const bool everyone = key == 0;
    if (everyone && !held_by_all(state_.type)) return sense::kInvalidFieldInParameters;
    const Registration* holder = state_.sole_holder();
    const bool takes_over = everyone || (holder != nullptr && holder->key == key);
    if (takes_over && !is_reservation_type(static_cast<unsigned>(request_.type))) {
      return invalid_cdb_field(2);
    }

    bool matched = false;
    std::erase_if(state_.registrations, [&](const Registration& each) {
      if (!everyone && each.key != key) return false;
      matched = true;
      if (each.nexus != sender_) {
        effects_.attentions.emplace_back(each.nexus, sense::kRegistrationsPreempted);
      } else if (takes_over) {
        return false;
      }
      if (request_.action == Action::kPreemptAndAbort) effects_.to_abort.push_back(each.nexus);
      return true;
    });
    if (!matched) return Status::kReservationConflict;

    if (takes_over) {
      if (state_.type != request_.type) tell_other_registrants(sense::kReservationsReleased);
      give_to(sender_, request_.type);
    } else if (state_.registrations.empty()) {
      state_.type = Type::kNone;
    }
    ++state_.generation;
    return {};
  }

  Outcome move() {
    if (!state_.holds(sender_) || held_by_all(state_.type)) return Status::kReservationConflict;
    if (request_.action_key == 0 || request_.others.size() != 1 ||
        request_.others[0].initiator_port == sender_.initiator_port) {
      return sense::kInvalidFieldInParameters;
    }
    const NexusId& destination = request_.others[0];
    if (state_.find(destination) == nullptr) set_key(destination, request_.action_key);
    give_to(destination, state_.type);
    if (request_.unregister) set_key(sender_, 0);
    return end_registration();
  }

  Outcome end_registration() {
    if (state_.registrations.size() > Reservations::kRegistrationsMax) {
      return sense::kTooManyRegistrations;
    }
    state_.persist = request_.persist;
    ++state_.generation;
    return {};
  }

  // The key 0 unregisters.
  void set_key(const NexusId& nexus, uint64_t key) {
    auto& all = state_.registrations;
    const auto found = std::ranges::find(all, nexus, &Registration::nexus);
    if (found == all.end()) {
      if (key != 0) all.push_back({nexus, key});
    } else if (key != 0) {
      found->key = key;
    } else {
      const bool was_holder = found->holder;
      all.erase(found);
      if (was_holder || all.empty()) end_reservation();
    }
  }

  void give_to(const NexusId& holder, Type type) {
    state_.type = type;
    for (Registration& each : state_.registrations) {
      each.holder = !held_by_all(type) && each.nexus == holder;
    }
  }

  void end_reservation() {
    if (admits_registrants(state_.type)) tell_other_registrants(sense::kReservationsReleased);
    state_.type = Type::kNone;
    for (Registration& each : state_.registrations) each.holder = false;
  }

  void tell_other_registrants(Sense attention) {
    for (const Registration& each : state_.registrations) {
      if (each.nexus != sender_) effects_.attentions.emplace_back(each.nexus, attention);
    }
  }

  Reservations& state_;
  const ReservationRequest& request_;
  const NexusId& sender_;
  ReservationEffects& effects_;
};

}  // namespace

bool is_reservation_type(unsigned value) {
  return value == 1 || value == 3 || (value >= 5 && value <= 8);
}

const char* to_string(ReservationType type) {
  switch (type) {
    case Type::kWriteExclusive: return "write exclusive";
    case Type::kExclusiveAccess: return "exclusive access";
    case Type::kWriteExclusiveRegistrants: return "write exclusive, registrants only";
    case Type::kExclusiveAccessRegistrants: return "exclusive access, registrants only";
    case Type::kWriteExclusiveAll: return "write exclusive, all registrants";
    case Type::kExclusiveAccessAll: return "exclusive access, all registrants";
    case Type::kNone: break;
  }
  return "none";
}

const Registration* Reservations::find(const NexusId& nexus) const {
  const auto found = std::ranges::find(registrations, nexus, &Registration::nexus);
  return found != registrations.end() ? &*found : nullptr;
}

const Registration* Reservations::sole_holder() const {
  const auto found = std::ranges::find(registrations, true, &Registration::holder);
  return found != registrations.end() ? &*found : nullptr;
}

bool Reservations::holds(const NexusId& nexus) const {
  const Registration* own = find(nexus);
  return own != nullptr && (own->holder || held_by_all(type));
}

bool Reservations::may_read(const NexusId& nexus) const {
  return !excludes_readers(type) || may_write(nexus);
}

bool Reservations::may_write(const NexusId& nexus) const {
  if (type == Type::kNone) return true;
  const Registration* own = find(nexus);
  return own != nullptr && (own->holder || admits_registrants(type));
}

Outcome Reservations::apply(const ReservationRequest& request, ReservationEffects& effects) {
  return Change(*this, request, effects).apply();
}

}  // namespace rdmatgt::scsi
