#include "target/access/exports.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"

namespace rdmatgt::access {
namespace {

constexpr size_t kGuidDigits = 16;

bool is_srp(config::Protocol protocol) { return protocol == config::Protocol::kSrp; }

scsi::Protocol scsi_protocol(config::Protocol protocol) {
  return is_srp(protocol) ? scsi::Protocol::kSrp : scsi::Protocol::kIscsi;
}

scsi::AccessState access_state(config::AluaState state) {
  switch (state) {
    case config::AluaState::kOptimized: return scsi::AccessState::kOptimized;
    case config::AluaState::kNonOptimized: return scsi::AccessState::kNonOptimized;
    case config::AluaState::kStandby: return scsi::AccessState::kStandby;
    case config::AluaState::kUnavailable: break;
  }
  return scsi::AccessState::kUnavailable;
}

bool lists(const std::vector<std::string>& hosts, const Host& host) {
  return std::ranges::find(hosts, host.rules.name) != hosts.end();
}

bool may_use(const config::Lun& lun, const Host& host) {
  return lists(lun.hosts, host) || lists(lun.read_only_hosts, host);
}

bool address_fits(const Host& host, const std::optional<IpAddress>& address) {
  const auto contains = [&](const Subnet& subnet) { return address && subnet.contains(*address); };
  return host.rules.addresses.empty() || std::ranges::any_of(host.rules.addresses, contains);
}

Refusal address_refusal(const Host& host, const Login& login) {
  std::vector<std::string> allowed;
  allowed.reserve(host.rules.addresses.size());
  for (const Subnet& subnet : host.rules.addresses) allowed.push_back(subnet.to_string());
  const std::string seen =
      login.address ? login.address->to_string() : "a native InfiniBand login, with no IP address";
  return {Rule::kAddress,
          fmt::format("the address list of host {} allows {}, not {}", host.rules.name,
                      fmt::join(allowed, ", "), seen),
          host.rules.name};
}

}  // namespace

const char* to_string(Rule rule) {
  switch (rule) {
    case Rule::kProtocol: return "protocol";
    case Rule::kName: return "name";
    case Rule::kAddress: return "address";
    case Rule::kChap: return "chap";
    case Rule::kTarget: return "target";
    case Rule::kExport: return "export";
    case Rule::kResources: return "resources";
    case Rule::kDeadline: break;
  }
  return "deadline";
}

Exports::Exports(std::vector<config::Portal> portals, std::vector<Host> hosts,
                 std::vector<Target> targets,
                 std::map<std::string, std::shared_ptr<scsi::Unit>> units)
    : portals_(std::move(portals)), hosts_(std::move(hosts)), targets_(std::move(targets)) {
  for (const Host& host : hosts_) {
    for (const auto& iqn : host.rules.iqns) by_iqn_.emplace(iqn, &host);
    for (const auto& id : host.rules.srp_ids) by_srp_id_.emplace(id, &host);
  }
  for (Target& target : targets_) {
    CHECK(target.port_ids.size() == portals_.size());
    targets_by_iqn_.emplace(target.iqn, &target);
    targets_by_port_id_.emplace(fmt::format("{0:016x}{0:016x}", target.srp_id), &target);
    std::ranges::sort(target.luns, {}, &config::Lun::lun);
    auto own = std::make_shared<std::vector<scsi::TargetPort>>();
    for (size_t i = 0; i < portals_.size(); ++i) own->push_back(port_of(target, i));

    for (const config::Lun& lun : target.luns) {
      Exported& volume = volumes_[lun.volume];
      volume.unit = units.at(lun.volume);
      if (!volume.ports) {
        volume.ports = own;
      } else if (!own->empty() && volume.ports->back() != own->back()) {
        auto joined = std::make_shared<std::vector<scsi::TargetPort>>(*volume.ports);
        joined->insert(joined->end(), own->begin(), own->end());
        volume.ports = std::move(joined);
      }
    }
  }
}

scsi::TargetPort Exports::port_of(const Target& target, size_t portal) const {
  const config::Portal& at = portals_[portal];
  return {
      .relative_id = target.port_ids[portal],
      .protocol = scsi_protocol(at.protocol),
      .target_name = is_srp(at.protocol) ? fmt::format("eui.{:016X}", target.srp_id) : target.iqn,
      .group = at.alua_group,
      .state = access_state(at.alua_state)};
}

Checked<const Host*> Exports::identify(const Login& login) const {
  const bool srp = is_srp(login.transport);
  const std::string exact = ascii_lower(login.initiator);
  std::vector<std::string_view> names = {exact};
  if (srp && exact.size() > kGuidDigits)
    names.push_back(std::string_view(exact).substr(kGuidDigits));
  names.push_back(config::kAnyName);

  for (const std::string_view name : names) {
    const auto [first, end] = (srp ? by_srp_id_ : by_iqn_).equal_range(name);
    for (auto at = first; at != end; ++at) {
      if (address_fits(*at->second, login.address)) return at->second;
    }
    if (first != end) return tl::unexpected(address_refusal(*first->second, login));
  }
  return tl::unexpected(
      Refusal{Rule::kName, srp ? "no host lists this ID, or its port GUID, in srp_id"
                               : "no host lists this name in iqn"});
}

Checked<Admission> Exports::admit(const Login& login) const {
  const auto found = identify(login);
  if (!found) return tl::unexpected(found.error());
  const Host& host = **found;
  const auto refuse = [&](Rule rule, std::string cause) {
    return tl::unexpected(Refusal{rule, std::move(cause), host.rules.name});
  };

  const auto portal = std::ranges::find(portals_, login.portal, &config::Portal::name);
  if (portal == portals_.end()) return refuse(Rule::kTarget, "portal " + login.portal + " is gone");
  const bool srp = is_srp(login.transport);
  const Target* target = find_target(login);
  if (target == nullptr) {
    return refuse(Rule::kTarget,
                  srp ? fmt::format("no target has the port ID {}; id_ext and ioc_guid must both "
                                    "be the target's srp_id",
                                    login.target)
                      : fmt::format("no target has the iqn {}", login.target));
  }

  Admission admission{
      .login = login, .target = target->name, .chap = host.rules.chap, .quota = host.quota};
  scsi::Grant& grant = admission.grant;
  for (const config::Lun& lun : target->luns) {
    if (!may_use(lun, host)) continue;
    const Exported& volume = volumes_.at(lun.volume);
    grant.luns.push_back(
        {lun.lun, lun.volume, volume.unit, lists(lun.read_only_hosts, host), volume.ports});
  }
  if (grant.luns.empty()) {
    return refuse(Rule::kExport, fmt::format("no LUN of target {} lists host {} in hosts",
                                             target->name, host.rules.name));
  }
  grant.host = host.rules.name;
  grant.host_limit = host.limit;
  grant.port = port_of(*target, portal - portals_.begin());
  admission.nexus = {
      .protocol = grant.port.protocol,
      .initiator_port = ascii_lower(srp ? login.initiator : login.initiator + ",i,0x" + login.isid),
      .relative_port = grant.port.relative_id};
  return admission;
}

const Target* Exports::find_target(const Login& login) const {
  const auto& index = is_srp(login.transport) ? targets_by_port_id_ : targets_by_iqn_;
  const auto found = index.find(ascii_lower(login.target));
  return found != index.end() ? found->second : nullptr;
}

std::vector<scsi::TargetPort> Exports::ports_of(const std::string& volume) const {
  const auto found = volumes_.find(volume);
  return found == volumes_.end() ? std::vector<scsi::TargetPort>() : *found->second.ports;
}

std::vector<const Target*> Exports::targets_for(const Host& host) const {
  std::vector<const Target*> found;
  for (const Target& target : targets_) {
    if (std::ranges::any_of(target.luns, [&](const auto& lun) { return may_use(lun, host); })) {
      found.push_back(&target);
    }
  }
  return found;
}

}  // namespace rdmatgt::access
