#pragma once

#include <map>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "config/schema.h"
#include "target/scsi/unit.h"
#include "target/service/store_errands.h"
#include "target/state/directory.h"
#include "target/state/identities.h"

namespace rdmatgt::service {

enum class VolumeState : uint8_t {
  kOnline,
  kMissing,
  kLocked,
  kUnusable,
  kNotAnswering,
  kReplaced,
  kShrunk,
  kDuplicate,
  kReopening,  // For a new identity, block size or right to write.
};

const char* to_string(VolumeState state);

struct ServedVolume {
  bool online() const { return state == VolumeState::kOnline; }
  bool serves() const { return online() && !is_stalled; }
  // Of the store that is served, or else of what is at the path. Null if there is neither.
  const Facts* facts() const;

  config::Volume config;
  state::VolumeIdentity identity;  // With what the configuration overrides.
  VolumeState state = VolumeState::kOnline;
  // Why it is offline. A volume that is online has one if its file was moved or does not answer.
  std::string problem;
  std::string fix;
  bool is_stalled = false;  // Its gateway has no lease.
  Sight sight;
  OpenStore open;
  std::shared_ptr<scsi::Unit> unit;
};

using ServedVolumes = std::map<std::string, ServedVolume>;

// Joins configured volumes with their stores and identities, in two steps: a draft, which changes
// nothing that hosts see, and its commit. One draft at a time.
class Volumes {
 public:
  Volumes(Executor& here, Errands& errands, const state::Directory& directory, EventSink& events)
      : here_(here), errands_(errands), directory_(directory), events_(events) {}

  struct Survey {
    // Beside the volumes that are new, claimed, or have a new path.
    enum class Scope : uint8_t { kNone, kOffline, kAll };
    Scope scope = Scope::kOffline;
    std::map<std::string, state::Claim> claims;
    std::map<std::string, uint64_t> sizes;  // To be taken for the truth: for shrinking.
    std::map<std::string, Sight> sights;  // Of new volumes, for when the survey's own look is late.
    bool open = true;                     // A plan locks nothing.
    Duration patience = std::chrono::milliseconds(300);  // For each of examining and opening.
  };

  Async<Result<ServedVolumes>> draft(const config::Config& config, const Survey& survey,
                                     state::Identities& identities);
  // Returns the volumes that are no longer served.
  std::vector<std::shared_ptr<volume::Volume>> commit(ServedVolumes draft);

  const ServedVolumes& served() const { return served_; }
  // False if the last one has not ended.
  bool set_examination(const std::string& name, std::shared_ptr<Examination> examination);

 private:
  Async<> examine(ServedVolumes& draft, const Survey& survey);
  void take_sight(ServedVolume& volume);
  void reuse_stores(ServedVolumes& draft) const;
  Async<Result<std::string>> gateway_id();
  Async<> open_stores(ServedVolumes& draft, Duration patience);
  Result<> make_units(ServedVolumes& draft) const;
  Result<> make_unit(ServedVolume& volume) const;
  void report_change(const ServedVolume& volume) const;

  Executor& here_;
  Errands& errands_;
  const state::Directory& directory_;
  EventSink& events_;
  ServedVolumes served_;
  // What is late is kept, so that a stuck disk costs one thread and a slow one still gets served.
  std::map<std::string, std::shared_ptr<Examination>> examinations_;  // By volume.
  std::map<std::string, std::shared_ptr<Opening>> openings_;          // By fingerprint.
};

}  // namespace rdmatgt::service
