#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "target/scsi/nexus.h"
#include "target/scsi/sense.h"

// Persistent reservations (SPC-4, 5.13) as plain values, with no I/O and no locking.
namespace rdmatgt::scsi {

enum class ReservationType : uint8_t {
  kNone = 0,
  kWriteExclusive = 1,
  kExclusiveAccess = 3,
  kWriteExclusiveRegistrants = 5,
  kExclusiveAccessRegistrants = 6,
  kWriteExclusiveAll = 7,
  kExclusiveAccessAll = 8,
};

bool is_reservation_type(unsigned value);
const char* to_string(ReservationType type);

struct Registration {
  NexusId nexus;
  uint64_t key = 0;
  bool holder = false;  // Not used for the two types that all registrants hold.
  bool operator==(const Registration&) const = default;
};

// One PERSISTENT RESERVE OUT, parsed.
struct ReservationRequest {
  enum class Action : uint8_t {
    kRegister,
    kReserve,
    kRelease,
    kClear,
    kPreempt,
    kPreemptAndAbort,
    kRegisterIgnoringKey,
    kRegisterAndMove,
  };

  Action action = Action::kRegister;
  NexusId nexus;
  ReservationType type = ReservationType::kNone;
  uint64_t key = 0;
  uint64_t action_key = 0;
  bool persist = false;     // APTPL
  bool unregister = false;  // For a move.
  // For a move, where to. For a registration, the initiator ports that it lists (SPEC_I_PT).
  std::vector<NexusId> others;
  // For a registration, the sender on the other target ports (ALL_TG_PT).
  std::vector<NexusId> other_ports;
};

// What a change means for the other nexuses.
struct ReservationEffects {
  std::vector<std::pair<NexusId, Sense>> attentions;
  std::vector<NexusId> to_abort;
};

struct Reservations {
  static constexpr size_t kRegistrationsMax = 1024;

  const Registration* find(const NexusId& nexus) const;
  // Null if there is no reservation, or all registrants hold it.
  const Registration* sole_holder() const;
  bool holds(const NexusId& nexus) const;
  bool may_read(const NexusId& nexus) const;
  bool may_write(const NexusId& nexus) const;
  // After a failure the value is undefined: apply it to a copy.
  Outcome apply(const ReservationRequest& request, ReservationEffects& effects);
  bool operator==(const Reservations&) const = default;

  std::vector<Registration> registrations;
  ReservationType type = ReservationType::kNone;
  uint32_t generation = 0;
  bool persist = false;
};

}  // namespace rdmatgt::scsi
