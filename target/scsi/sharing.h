#pragma once

#include <functional>
#include <string>
#include <vector>

#include "base/executor.h"
#include "target/scsi/nexus.h"

namespace rdmatgt::scsi {

// A shared unit shows a port's ID and group with its gateway's number in front.
constexpr unsigned kLocalPortBits = 9;
constexpr uint16_t kLocalPortMax = (1U << kLocalPortBits) - 1;
constexpr uint16_t kGatewaysMax = UINT16_MAX >> kLocalPortBits;

// What all gateways of a unit agree on.
struct SharedState {
  std::string host_state;
  // What the last change means for other nexuses. Every gateway sees it before the next is made.
  std::string notice;
  uint64_t notices = 0;
  uint16_t reserved_through = 0;  // The gateway whose host holds a RESERVE(6) or RESERVE(10).
  bool operator==(const SharedState&) const = default;
};

// The tasks of one unit that must be done with the disk before a change is in effect.
struct Interruption {
  bool aborts_all = false;
  std::vector<NexusId> aborts;  // As the unit shows them.
  bool drains_writes = false;

  bool empty() const { return !aborts_all && aborts.empty() && !drains_writes; }
};

// How a unit reaches the other daemons that serve it. Any thread may call it.
class Sharing {
 public:
  enum class Standing : uint8_t {
    kServing,
    kWaiting,  // It cannot tell whether it may serve.
    kCutOff,   // It has not been able to for long, and hosts have other gateways to try.
  };

  virtual ~Sharing() = default;
  // From 1 to kGatewaysMax.
  virtual uint16_t gateway() const = 0;
  virtual Standing standing(bool for_writing) const = 0;
  // The ports of the other gateways, as the unit shows them.
  virtual std::vector<TargetPort> other_ports() const = 0;
  // Lets `edit` change the latest state, perhaps several times, and ends once every gateway that
  // serves has adopted the result. After false, the change may or may not have been made.
  using Edit = std::function<void(SharedState&)>;
  virtual Async<bool> change(Executor& here, const Edit& edit) = 0;
};

}  // namespace rdmatgt::scsi
