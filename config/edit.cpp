#include "config/edit.h"

#include <set>

#include "config/spelling.h"

namespace rdmatgt::config {
namespace {

constexpr std::string_view kFirstTargetName = "default";

bool has(const std::vector<std::string>& names, const std::string& name) {
  return std::ranges::find(names, name) != names.end();
}

bool has_volume(const Target& target, const std::string& volume) {
  return std::ranges::find(target.luns, volume, &Lun::volume) != target.luns.end();
}

Result<> require_all(const Config& config, const std::string& volume,
                     const std::vector<std::string>& hosts) {
  if (const auto found = require_named(config.volumes, "volume", volume); !found) {
    return pass_on(found);
  }
  for (const std::string& host : hosts) {
    if (const auto found = require_named(config.hosts, "host", host); !found) return pass_on(found);
  }
  return {};
}

Result<std::string> choose_target(const Config& config, const Export& request) {
  if (request.target) return parse_name(*request.target);
  if (config.targets.empty()) return std::string(kFirstTargetName);
  const bool is_exported = std::ranges::any_of(
      config.targets, [&](const Target& target) { return has_volume(target, request.volume); });
  std::vector<std::string_view> names;
  for (const Target& target : config.targets) {
    if (!is_exported || has_volume(target, request.volume)) names.push_back(target.name);
  }
  if (names.size() == 1) return std::string(names[0]);
  return fail("there are {} targets to choose from, such as {} and {}; name one with --target",
              names.size(), names[0], names[1]);
}

Result<uint16_t> choose_lun(const Target& target, const Export& request) {
  if (request.lun) {
    const auto taken = std::ranges::find(target.luns, *request.lun, &Lun::lun);
    if (taken == target.luns.end() || taken->volume == request.volume) return *request.lun;
    return fail("LUN {} of target {} is volume {}; choose another number", taken->lun, target.name,
                taken->volume);
  }
  std::optional<uint16_t> same_volume;
  std::set<uint16_t> taken;
  for (const Lun& lun : target.luns) {
    taken.insert(lun.lun);
    if (lun.volume != request.volume) continue;
    const bool has_a_host = std::ranges::any_of(request.hosts, [&](const std::string& host) {
      return has(lun.hosts, host) || has(lun.read_only_hosts, host);
    });
    if (!same_volume || has_a_host) same_volume = lun.lun;
  }
  if (same_volume) return *same_volume;
  uint16_t number = 0;
  while (taken.contains(number)) ++number;
  if (number > kLunMax) return fail("target {} has no free LUN; use another target", target.name);
  return number;
}

// Takes the hosts out of the LUNs that `concerns` picks. Says how many LUNs that changed.
size_t revoke(Target& target, const std::vector<std::string>& hosts, const auto& concerns) {
  size_t changed = 0;
  std::vector<Lun> kept;
  for (Lun& lun : target.luns) {
    const auto is_named = [&](const std::string& host) {
      return hosts.empty() || has(hosts, host);
    };
    if (concerns(lun)) {
      const size_t removed =
          std::erase_if(lun.hosts, is_named) + std::erase_if(lun.read_only_hosts, is_named);
      if (removed > 0 || hosts.empty()) {
        ++changed;
        if (lun.hosts.empty() && lun.read_only_hosts.empty()) continue;
      }
    }
    kept.push_back(std::move(lun));
  }
  target.luns = std::move(kept);
  return changed;
}

}  // namespace

Result<Placement> export_volume(Config& config, const Export& request) {
  if (request.hosts.empty()) return fail("an export needs at least one host");
  if (const auto known = require_all(config, request.volume, request.hosts); !known) {
    return pass_on(known);
  }
  const auto name = choose_target(config, request);
  if (!name) return pass_on(name);
  Target* target = find_named(config.targets, *name);
  const Target fresh{.name = *name};
  const auto number = choose_lun(target != nullptr ? *target : fresh, request);
  if (!number) return pass_on(number);

  if (target == nullptr) target = &config.targets.emplace_back(fresh);
  auto lun = std::ranges::lower_bound(target->luns, *number, {}, &Lun::lun);
  if (lun == target->luns.end() || lun->lun != *number) {
    lun = target->luns.insert(lun, {.lun = *number, .volume = request.volume});
  }
  auto& granted = request.read_only ? lun->read_only_hosts : lun->hosts;
  for (const std::string& host : request.hosts) {
    std::erase(request.read_only ? lun->hosts : lun->read_only_hosts, host);
    if (!has(granted, host)) granted.push_back(host);
  }
  return Placement{*name, *number};
}

Result<> unexport_volume(Config& config, const std::string& volume,
                         const std::vector<std::string>& hosts,
                         const std::optional<std::string>& target) {
  if (auto known = require_all(config, volume, hosts); !known) return known;
  if (target) {
    if (const auto found = require_named(config.targets, "target", *target); !found) {
      return pass_on(found);
    }
  }
  size_t changed = 0;
  for (Target& each : config.targets) {
    if (target && each.name != *target) continue;
    changed += revoke(each, hosts, [&](const Lun& lun) { return lun.volume == volume; });
  }
  if (changed > 0) return {};
  return fail("volume {} is not exported{}{}", volume, hosts.empty() ? "" : " to " + hosts[0],
              target ? " through target " + *target : "");
}

Result<> remove_volume(Config& config, const std::string& name) {
  const auto volume = require_named(config.volumes, "volume", name);
  if (!volume) return pass_on(volume);
  for (Target& target : config.targets) {
    revoke(target, {}, [&](const Lun& lun) { return lun.volume == name; });
  }
  config.volumes.erase(config.volumes.begin() + (*volume - config.volumes.data()));
  return {};
}

Result<> remove_host(Config& config, const std::string& name) {
  const auto host = require_named(config.hosts, "host", name);
  if (!host) return pass_on(host);
  for (Target& target : config.targets) revoke(target, {name}, [](const Lun&) { return true; });
  config.hosts.erase(config.hosts.begin() + (*host - config.hosts.data()));
  return {};
}

}  // namespace rdmatgt::config
