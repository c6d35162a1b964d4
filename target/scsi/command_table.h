#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>

#include "base/async.h"
#include "target/scsi/sense.h"

namespace rdmatgt::scsi {

class Command;

enum Trait : unsigned {
  kAlwaysAnswered = 1U << 0,  // On any LUN, in any state, and before unit attentions.
  kPassesReserve = 1U << 1,   // Not stopped by another's RESERVE(6) or RESERVE(10).
  kCountsAsRead = 1U << 2,    // For persistent reservations.
  kCountsAsWrite = 1U << 3,
  kNeedsMedium = 1U << 4,
  kChangesMedium = 1U << 5,
  kInStandby = 1U << 6,  // ALUA
  kInAnyPortState = 1U << 7,
  kOnlyIfThin = 1U << 8,  // Listed as supported only then.
};

constexpr unsigned kReadsMedium = kNeedsMedium | kCountsAsRead;
constexpr unsigned kWritesMedium = kNeedsMedium | kCountsAsWrite | kChangesMedium;

struct CommandInfo {
  bool has(Trait trait) const { return (traits & trait) != 0; }
  uint8_t opcode() const { return usage[0]; }
  uint16_t cdb_bytes() const;

  // The operation code, the service action if there is one, and a 1 for each other bit that is
  // used.
  std::array<uint8_t, 16> usage;
  unsigned traits;
  Async<Outcome> (*handler)(Command&);
  std::optional<uint8_t> service_action;
};

std::span<const CommandInfo> all_commands();
bool has_service_actions(uint8_t opcode);
// The service action is ignored for an operation code that has none.
const CommandInfo* find_command(uint8_t opcode, uint16_t service_action);
inline const CommandInfo* find_command(Bytes cdb) { return find_command(cdb[0], cdb[1] & 0x1f); }

// The top three bits of the operation code give the length.
inline uint16_t cdb_bytes_of(uint8_t opcode) {
  constexpr std::array<uint8_t, 8> kByGroup = {6, 10, 10, 16, 16, 12, 16, 16};
  return kByGroup[opcode >> 5];
}

inline uint16_t CommandInfo::cdb_bytes() const { return cdb_bytes_of(opcode()); }

}  // namespace rdmatgt::scsi
