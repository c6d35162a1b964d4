#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

namespace rdmatgt::scsi {

class Throttle;
class Unit;

// The values are SPC's protocol identifiers and access states.
enum class Protocol : uint8_t { kSrp = 4, kIscsi = 5 };
enum class AccessState : uint8_t { kOptimized, kNonOptimized, kStandby, kUnavailable };

// One pair of target and portal.
struct TargetPort {
  uint16_t relative_id = 0;  // Stored, and unique in the daemon. Also iSCSI's portal group tag.
  Protocol protocol = Protocol::kIscsi;
  std::string target_name;  // The IQN, or for SRP "eui." and the target's ID.
  uint16_t group = 1;
  AccessState state = AccessState::kOptimized;
  bool operator==(const TargetPort&) const = default;
};

// An I_T nexus: one initiator port on one target port.
struct NexusId {
  Protocol protocol = Protocol::kIscsi;
  // "IQN,i,0xISID" in lower case, or SRP's initiator port ID as 32 hex digits.
  std::string initiator_port;
  uint16_t relative_port = 0;
  auto operator<=>(const NexusId&) const = default;
};

struct LunGrant {
  uint16_t lun = 0;
  std::string volume;
  std::shared_ptr<Unit> unit;
  bool read_only = false;
  // Every port through which the unit is exported.
  std::shared_ptr<const std::vector<TargetPort>> ports;
};

// What one session may reach.
struct Grant {
  std::string host;
  TargetPort port;
  std::vector<LunGrant> luns;  // In order of their numbers.
  std::shared_ptr<Throttle> host_limit;
};

}  // namespace rdmatgt::scsi
