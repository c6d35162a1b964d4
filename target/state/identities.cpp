#include "target/state/identities.h"

#include <algorithm>
#include <set>
#include <unordered_map>

#include "base/files.h"
#include "base/text.h"
#include "config/rbd_path.h"

namespace rdmatgt::state {
namespace {

std::string random_hex(size_t digits) {
  ByteVector bytes((digits + 1) / 2);
  fill_random(bytes);
  return to_hex(bytes).substr(0, digits);
}

VolumeIdentity new_volume_identity() {
  // NAA 6 with a locally administered company ID, which leaves 100 random bits.
  return {.wwn = "6025244" + random_hex(25), .serial = random_hex(20)};
}

TargetIdentity new_target_identity(const std::string& name) {
  std::string label = ascii_lower(name);
  std::ranges::replace(label, '_', '-');
  return {fmt::format("iqn.2027-01.local.rdmatgt:{}.{}", label, random_hex(12)),
          std::stoull("02" + random_hex(14), nullptr, 16)};
}

// Decides which record belongs to which sighting. Stores choose before names do.
class VolumeBinder {
 public:
  VolumeBinder(std::vector<VolumeIdentity>& records, const std::vector<Sighting>& sightings)
      : records_(records), sightings_(sightings), chosen_(sightings.size()) {
    for (size_t i = 0; i < records.size(); ++i) {
      if (!records[i].name.empty()) by_name_[records[i].name] = i;
      if (!records[i].fingerprint.empty()) by_store_[records[i].fingerprint] = i;
    }
    // Of two volumes on one store, the one that had it before keeps it.
    for (const Sighting& each : sightings) {
      if (each.fingerprint.empty()) continue;
      const auto named = find(by_name_, each.name);
      if (named && named == find(by_store_, each.fingerprint)) {
        users_[each.fingerprint] = &each;
      } else {
        users_.emplace(each.fingerprint, &each);
      }
    }
  }

  std::vector<Binding> bind() {
    for (size_t i = 0; i < sightings_.size(); ++i) choose(i, record_of_store(sightings_[i]));
    for (size_t i = 0; i < sightings_.size(); ++i) {
      if (!chosen_[i]) choose(i, record_of_name(sightings_[i]));
    }
    std::vector<Binding> bindings;
    bindings.reserve(sightings_.size());
    for (size_t i = 0; i < sightings_.size(); ++i) bindings.push_back(settle(i));
    std::erase_if(records_, [](const VolumeIdentity& record) {
      return record.name.empty() && record.fingerprint.empty();
    });
    return bindings;
  }

 private:
  using Index = std::unordered_map<std::string, size_t>;

  static std::optional<size_t> find(const Index& index, const std::string& key) {
    const auto found = index.find(key);
    return found == index.end() ? std::nullopt : std::optional(found->second);
  }

  bool has_store(const Sighting& sighting) const {
    return !sighting.fingerprint.empty() && users_.at(sighting.fingerprint) == &sighting;
  }

  void choose(size_t sighting, std::optional<size_t> record) {
    if (record && taken_.insert(*record).second) chosen_[sighting] = record;
  }

  std::optional<size_t> record_of_store(const Sighting& sighting) const {
    if (!has_store(sighting) || sighting.claim == Claim::kRenew) return std::nullopt;
    // A name that stood for another store is free only if that one is served under a new name.
    const auto named = find(by_name_, sighting.name);
    if (named && sighting.claim != Claim::kOwn) {
      const std::string& former = records_[*named].fingerprint;
      if (!former.empty() && !users_.contains(former)) return std::nullopt;
    }
    return find(by_store_, sighting.fingerprint);
  }

  std::optional<size_t> record_of_name(const Sighting& sighting) const {
    if (sighting.claim == Claim::kRenew || sighting.claim == Claim::kOwn) return std::nullopt;
    return find(by_name_, sighting.name);
  }

  Binding settle(size_t index) {
    const Sighting& sighting = sightings_[index];
    if (!chosen_[index]) {
      choose(index, records_.size());
      records_.push_back(new_volume_identity());
    }
    const auto named = find(by_name_, sighting.name);
    if (named && !taken_.contains(*named)) records_[*named].name.clear();
    VolumeIdentity& record = records_[*chosen_[index]];
    record.name = sighting.name;

    Binding binding;
    if (has_store(sighting)) {
      binding.verdict = judge(sighting, record);
    } else if (!sighting.fingerprint.empty()) {
      binding.verdict = Verdict::kDuplicate;
      binding.twin = users_.at(sighting.fingerprint)->name;
    }
    record.block_bytes = sighting.block_bytes.value_or(record.block_bytes);
    if (sighting.own_identity && record.fingerprint == sighting.fingerprint) {
      record.wwn = sighting.own_identity->wwn;
      record.serial = sighting.own_identity->serial;
      record.block_bytes = sighting.own_identity->block_bytes;
    }
    binding.identity = record;
    return binding;
  }

  Verdict judge(const Sighting& sighting, VolumeIdentity& record) {
    if (record.fingerprint.empty() || sighting.claim == Claim::kKeep) {
      if (const auto former = find(by_store_, sighting.fingerprint)) {
        records_[*former].fingerprint.clear();
      }
      record.fingerprint = sighting.fingerprint;
      record.size_bytes = sighting.size_bytes;
      record.shrunk = false;
    }
    if (record.fingerprint != sighting.fingerprint) return Verdict::kDifferent;
    if (record.shrunk || (sighting.size_bytes < record.size_bytes && !sighting.may_have_shrunk)) {
      record.shrunk = !sighting.is_device;  // A device that is not ready may report no size.
      return Verdict::kShrunk;
    }
    record.size_bytes = sighting.size_bytes;
    return Verdict::kMatches;
  }

  std::vector<VolumeIdentity>& records_;
  const std::vector<Sighting>& sightings_;
  Index by_name_;
  Index by_store_;
  std::unordered_map<std::string, const Sighting*> users_;  // By fingerprint.
  std::vector<std::optional<size_t>> chosen_;
  std::set<size_t> taken_;
};

// Gives an ID to each port that has none. The IDs of ports that are gone are reused last.
Result<> number_ports(std::map<std::string, uint16_t>& ids, const std::vector<std::string>& ports,
                      size_t reuse_above) {
  constexpr size_t kPortsMax = UINT16_MAX;
  if (ports.size() > kPortsMax) {
    return fail("the targets and portals make {} target ports, over SCSI's limit of {}",
                ports.size(), kPortsMax);
  }
  const size_t missing =
      std::ranges::count_if(ports, [&](const auto& port) { return !ids.contains(port); });
  if (ids.size() + missing > reuse_above) {
    const std::set<std::string_view> live(ports.begin(), ports.end());
    std::erase_if(ids, [&](const auto& entry) { return !live.contains(entry.first); });
  }
  std::vector<bool> used(kPortsMax + 1);
  for (const auto& [port, id] : ids) used[id] = true;
  uint16_t next = 1;
  for (const std::string& port : ports) {
    if (ids.contains(port)) continue;
    while (used[next]) ++next;
    ids[port] = next++;
  }
  return {};
}

}  // namespace

std::vector<Binding> Identities::bind_volumes(const std::vector<Sighting>& sightings) {
  return VolumeBinder(volumes, sightings).bind();
}

Result<std::vector<TargetBinding>> Identities::bind_targets(const config::Config& config) {
  std::vector<TargetBinding> bindings;
  std::vector<std::string> ports;
  std::map<std::string, std::string_view> owners;
  for (const config::Target& target : config.targets) {
    if (!targets.contains(target.name)) targets[target.name] = new_target_identity(target.name);
    const TargetIdentity& generated = targets[target.name];
    const TargetIdentity identity{target.iqn.value_or(generated.iqn),
                                  target.srp_id.value_or(generated.srp_id)};
    const std::string srp_name = fmt::format("{:016x}", identity.srp_id);
    for (const std::string& name : {identity.iqn, srp_name}) {
      const auto [owner, fresh] = owners.emplace(name, target.name);
      if (!fresh) {
        return fail("targets {} and {} would both be {}; give one another iqn or srp_id",
                    owner->second, target.name, name);
      }
    }
    for (const config::Portal& portal : config.portals) {
      const bool srp = portal.protocol == config::Protocol::kSrp;
      ports.push_back((srp ? srp_name : identity.iqn) + " " + portal.name());
    }
    bindings.push_back({identity});
  }
  const bool has_image =
      std::ranges::any_of(config.volumes, config::is_rbd_path, &config::Volume::path);
  const size_t reuse_above = has_image ? config::kImagePortMax : UINT16_MAX;
  if (const auto numbered = number_ports(port_ids, ports, reuse_above); !numbered)
    return pass_on(numbered);
  for (size_t i = 0; i < ports.size(); ++i) {
    bindings[i / config.portals.size()].port_ids.push_back(port_ids.at(ports[i]));
  }
  return bindings;
}

}  // namespace rdmatgt::state
