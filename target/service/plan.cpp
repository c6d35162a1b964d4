#include "target/service/plan.h"

#include <fmt/format.h>

#include <map>
#include <tuple>

namespace rdmatgt::service {
namespace {

// Host, target, LUN, volume, and whether it is read-only.
using Right = std::tuple<std::string_view, std::string_view, uint16_t, std::string_view, bool>;

std::set<Right> rights_of(const access::Exports& exports) {
  std::set<Right> rights;
  for (const access::Target& target : exports.targets()) {
    for (const config::Lun& lun : target.luns) {
      for (const auto& host : lun.hosts)
        rights.emplace(host, target.name, lun.lun, lun.volume, false);
      for (const auto& host : lun.read_only_hosts) {
        rights.emplace(host, target.name, lun.lun, lun.volume, true);
      }
    }
  }
  return rights;
}

void add_hosts(std::set<std::string>& hosts, const std::set<Right>& rights,
               const std::set<Right>& others, const std::set<std::string>& volumes) {
  for (const Right& right : rights) {
    if (!others.contains(right) || volumes.contains(std::string(std::get<3>(right)))) {
      hosts.emplace(std::get<0>(right));
    }
  }
}

std::vector<std::string> lun_effects(const scsi::Grant& before, const scsi::Grant& after,
                                     const std::set<std::string>& volumes) {
  std::map<uint16_t, std::pair<const scsi::LunGrant*, const scsi::LunGrant*>> luns;
  for (const scsi::LunGrant& lun : before.luns) luns[lun.lun].first = &lun;
  for (const scsi::LunGrant& lun : after.luns) luns[lun.lun].second = &lun;
  std::vector<std::string> effects;
  for (const auto& [number, sides] : luns) {
    const auto [was, now] = sides;
    const std::string lun = fmt::format("LUN {} ({})", number, (was ? was : now)->volume);
    if (!was || !now) {
      effects.push_back((was ? "loses " : "gains ") + lun);
    } else if (was->volume != now->volume) {
      effects.push_back(fmt::format("{} becomes {}", lun, now->volume));
    } else if (was->read_only != now->read_only) {
      effects.push_back(lun + (now->read_only ? " becomes read-only" : " becomes writable"));
    } else if (was->unit != now->unit || volumes.contains(now->volume)) {
      effects.push_back(lun + " changes");
    }
  }
  return effects;
}

Impact impact_on(SessionView session, const std::set<std::string>& volumes,
                 const std::set<std::string>& changed_hosts, const access::Exports& before,
                 const access::Exports& after) {
  const auto was = before.admit(session.login);
  const auto now = after.admit(session.login);
  Impact impact{.session = std::move(session), .disconnects = true};
  if (!was) return impact;  // It is on its way out already.
  if (!now) {
    impact.effect = "is disconnected: " + now.error().cause;
  } else if (now->nexus != was->nexus) {
    impact.effect = "is disconnected: its target is replaced";
  } else if (now->chap && now->chap != was->chap) {
    impact.effect = "is disconnected: it has not proved the new CHAP secret";
  } else {
    auto effects = lun_effects(was->grant, now->grant, volumes);
    if (was->grant.port != now->grant.port) effects.emplace_back("its target port changes");
    if (was->grant.host != now->grant.host) effects.push_back("it becomes " + now->grant.host);
    if (changed_hosts.contains(now->grant.host)) effects.emplace_back("its host's settings change");
    impact.disconnects = false;
    impact.effect = fmt::format("{}", fmt::join(effects, "; "));
  }
  return impact;
}

}  // namespace

void assess(Plan& plan, const access::Exports& before, const access::Exports& after,
            std::vector<SessionView> sessions) {
  std::set<std::string> volumes;
  std::set<std::string> changed_hosts;
  for (const config::Change& change : plan.changes) {
    if (change.section == config::Section::kVolume) volumes.insert(change.name);
    if (change.section == config::Section::kHost) changed_hosts.insert(change.name);
  }
  plan.hosts = changed_hosts;
  const std::set<Right> old_rights = rights_of(before);
  const std::set<Right> new_rights = rights_of(after);
  add_hosts(plan.hosts, old_rights, new_rights, volumes);
  add_hosts(plan.hosts, new_rights, old_rights, volumes);
  for (SessionView& session : sessions) {
    Impact impact = impact_on(std::move(session), volumes, changed_hosts, before, after);
    if (impact.effect.empty()) continue;
    plan.hosts.insert(impact.session.host);
    plan.sessions.push_back(std::move(impact));
  }
}

}  // namespace rdmatgt::service
