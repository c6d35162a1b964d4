#pragma once

#include <optional>

#include "base/result.h"
#include "target/scsi/reservations.h"

namespace rdmatgt::scsi {

// What one gateway tells the others about a change that it has made.
struct Notice {
  static Result<Notice> parse(const std::string& text);
  std::string serialize() const;

  std::optional<NexusId> sender;
  ReservationEffects effects;
  uint16_t reset_by = 0;  // A gateway, which has reset its own part of the unit.
};

}  // namespace rdmatgt::scsi
