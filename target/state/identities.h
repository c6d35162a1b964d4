#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/result.h"
#include "config/schema.h"

// What hosts recognise volumes, targets and ports by, as plain values with no I/O.
namespace rdmatgt::state {

struct VolumeIdentity {
  std::string name;  // The last one that it had; empty once another volume has taken that.
  std::string wwn;   // An NAA designator, as hex digits.
  std::string serial;
  uint32_t block_bytes = 512;
  uint64_t size_bytes = 0;
  std::string fingerprint;  // Empty until its store has been seen.
  bool shrunk = false;      // Growing the file back does not bring back its data.
  bool operator==(const VolumeIdentity&) const = default;
};

// What the administrator has said about a store.
enum class Claim : uint8_t {
  kNone,
  kKeep,   // It has the identity that goes with the volume's name, whatever its size.
  kRenew,  // It gets a new identity.
  kOwn,    // It has its own identity, or a new one, whatever the name stood for before.
};

// A configured volume, and what was found at its path.
struct Sighting {
  std::string name;
  std::optional<uint32_t> block_bytes;
  std::string fingerprint;  // Empty if nothing was found.
  uint64_t size_bytes = 0;
  bool is_device = false;
  Claim claim = Claim::kNone;
  // For a store that has an identity of its own. Only the WWN, serial and block size count.
  std::optional<VolumeIdentity> own_identity;
  bool may_have_shrunk = false;
};

enum class Verdict : uint8_t { kMatches, kUnseen, kDifferent, kShrunk, kDuplicate };

struct Binding {
  VolumeIdentity identity;
  Verdict verdict = Verdict::kUnseen;
  std::string twin;  // For a duplicate: the volume that has the store.
};

struct TargetIdentity {
  std::string iqn;
  uint64_t srp_id = 0;
  bool operator==(const TargetIdentity&) const = default;
};

struct TargetBinding {
  TargetIdentity identity;
  std::vector<uint16_t> port_ids;  // One for each portal.
};

// Entries outlive their place in the configuration, so that what comes back is recognised.
struct Identities {
  static Result<Identities> parse(std::string_view text);  // Empty text has no entries.
  std::string serialize() const;

  // Each gives one binding for each entry that it is given, and records what is new.
  std::vector<Binding> bind_volumes(const std::vector<Sighting>& sightings);
  Result<std::vector<TargetBinding>> bind_targets(const config::Config& config);

  bool operator==(const Identities&) const = default;

  std::vector<VolumeIdentity> volumes;
  std::map<std::string, TargetIdentity> targets;  // The generated ones, by name.
  // By the target's IQN or SRP ID and the portal, so that a target can be renamed.
  std::map<std::string, uint16_t> port_ids;
};

}  // namespace rdmatgt::state
