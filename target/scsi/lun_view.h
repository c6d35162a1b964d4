#pragma once

#include <atomic>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <set>

#include "target/scsi/core.h"
#include "target/scsi/unit.h"

// Inside the SCSI layer: what a nexus and a session keep about the units that they use.
namespace rdmatgt::scsi {

// What RECEIVE COPY RESULTS reports.
struct CopyProgress {
  enum class State : uint8_t { kRunning, kDone, kFailed };
  State state = State::kRunning;
  uint16_t segments = 0;
  uint64_t bytes = 0;
};

// One life of an I_T nexus, shared by its sessions on all threads.
class Nexus {
 public:
  Nexus(Core& core, NexusId id, uint64_t serial)
      : core_(core), id_(std::move(id)), serial_(serial) {}
  Nexus(const Nexus&) = delete;
  ~Nexus();

  uint64_t serial() const { return serial_; }
  // Its sessions learn of a new configuration one by one, so the nexus stays attached to a unit
  // until the last of them has lost it. One that leaves detaches nothing.
  void attach(const std::shared_ptr<Unit>& unit, uint64_t session);
  void detach(const std::shared_ptr<Unit>& unit, uint64_t session);
  void leave(uint64_t session);

  void set_copy_progress(uint8_t list_id, const CopyProgress& progress);
  std::optional<CopyProgress> copy_progress(uint8_t list_id) const;

  // This unit attention belongs to the nexus, not to one of its units.
  std::atomic<bool> luns_changed = false;
  std::atomic<unsigned> channels = 0;

 private:
  struct Use {
    std::weak_ptr<Unit> unit;
    std::set<uint64_t> sessions;
  };

  Core& core_;
  const NexusId id_;
  const uint64_t serial_;
  mutable std::mutex mutex_;
  std::map<const Unit*, Use> units_;
  std::map<uint8_t, CopyProgress> copies_;
};

// One session's copy of a unit's state, so that a command takes no lock to check it.
struct LunView {
  const Unit::Snapshot& refresh() {
    if (state.generation != grant.unit->generation()) state = grant.unit->snapshot(nexus);
    return state;
  }

  LunGrant grant;
  uint64_t nexus = 0;
  Usage* usage = nullptr;
  Unit::Snapshot state;
  unsigned tasks = 0;
};

// The number in a single-level LUN. Linux writes 256 as 0100h, the standard as 4100h.
inline std::optional<uint16_t> decode_lun(uint64_t wire) {
  if ((wire << 16) != 0 || (wire >> 63) != 0) return std::nullopt;
  return (wire >> 48) & 0x3fff;
}

inline uint64_t encode_lun(uint16_t lun) { return uint64_t{lun < 256 ? lun : lun | 0x4000U} << 48; }

}  // namespace rdmatgt::scsi
