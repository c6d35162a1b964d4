#pragma once

#include "base/bytes.h"
#include "base/executor.h"

// docs/iscsi.md states these.
namespace rdmatgt::iscsi {

constexpr uint32_t kWindowCommands = 128;
constexpr uint32_t kImmediateTasksMax = 16;

constexpr uint32_t kLoginSegmentBytes = 8 * kKiB;  // Fixed by the standard.
constexpr uint32_t kTcpSegmentBytes = 256 * kKiB;
constexpr uint32_t kIserSegmentBytes = 8 * kKiB;
constexpr uint32_t kLeanIserSegmentBytes = 4 * kKiB;
constexpr uint32_t kFirstBurstBytes = 256 * kKiB;
constexpr uint32_t kBurstBytes = 8 * kMiB;
constexpr uint32_t kTextBytesMax = 16 * kKiB;  // Of one request, over all its PDUs.
constexpr uint32_t kNameBytesMax = 223;

constexpr std::chrono::seconds kLoginDeadline{15};
// A session is looked at this often, and pinged if it has been silent since the last look.
constexpr std::chrono::seconds kCheckInterval{15};
// For the answer to a ping, for data that is owed, and for room to send.
constexpr std::chrono::seconds kPeerDeadline{30};
constexpr std::chrono::seconds kDiscoveryIdleDeadline{60};
// For the last reply to reach the peer.
constexpr std::chrono::seconds kLinger{2};
// After a logout over iSER the host disconnects. libiscsi 1.19 never does, but frees its context,
// and corrupts its heap if a disconnect reaches it before its process ends.
constexpr std::chrono::minutes kIserLogoutLinger{10};

}  // namespace rdmatgt::iscsi
