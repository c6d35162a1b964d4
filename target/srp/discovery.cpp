#include "target/srp/discovery.h"

#include <algorithm>

#include "api/srp_discovery.h"
#include "base/text.h"

namespace rdmatgt::srp {
namespace {

constexpr size_t kPortIdDigits = 32;
constexpr size_t kHalfDigits = kPortIdDigits / 2;

std::string port_id(uint64_t high, uint64_t low) {
  return fmt::format("{:016x}{:016x}", high, low);
}

// The initiator_ext values to which a host's IDs tie it, on the port with that GUID or on any.
// Empty if it has an ID that leaves initiator_ext free.
std::vector<uint64_t> fixed_extensions(const config::Host& host, std::string_view guid) {
  std::vector<uint64_t> extensions;
  for (const std::string& id : host.srp_ids) {
    if (id != config::kAnyName && !id.ends_with(guid)) continue;
    if (id.size() != kPortIdDigits) return {};
    extensions.push_back(load_be<8>(*from_hex(id.substr(0, kHalfDigits)), 0));
  }
  return extensions;
}

// ib_srp takes one login for each pair of IDs, so a host with several gets another on each portal.
uint64_t pick_for_portal(const std::vector<uint64_t>& extensions, const access::Exports& exports,
                         size_t portal) {
  const auto earlier = std::ranges::count(std::span(exports.portals()).first(portal),
                                          config::Protocol::kSrp, &config::Portal::protocol);
  return extensions[earlier % extensions.size()];
}

api::DiscoveryPage list_targets(const access::Exports& exports, size_t portal,
                                const IpAddress& peer, const api::DiscoveryQuery& query) {
  const std::string guid = fmt::format("{:016x}", query.port_guid);
  std::vector<uint64_t> fixed;
  for (const access::Host& host : exports.hosts()) {
    const std::vector<uint64_t> extensions = fixed_extensions(host.rules, guid);
    if (!extensions.empty()) fixed.push_back(pick_for_portal(extensions, exports, portal));
  }
  std::vector<const access::Target*> targets;
  for (const access::Target& target : exports.targets()) {
    if (target.srp_id >= query.first_srp_id) targets.push_back(&target);
  }
  std::ranges::sort(targets, {}, &access::Target::srp_id);

  api::DiscoveryPage page;
  access::Login login{config::Protocol::kSrp, exports.portals()[portal].name(), peer};
  for (const access::Target* target : targets) {
    login.target = port_id(target->srp_id, target->srp_id);
    const auto admits = [&](uint64_t extension) {
      login.initiator = port_id(extension, query.port_guid);
      return exports.admit(login).has_value();
    };
    const auto found = std::ranges::find_if(fixed, admits);
    if (found == fixed.end() && !admits(target->port_ids[portal])) continue;
    page.more = page.targets.size() == api::DiscoveryPage::kTargetsMax;
    if (page.more) break;
    page.targets.push_back(
        {target->srp_id, found != fixed.end() ? *found : target->port_ids[portal]});
  }
  return page;
}

}  // namespace

std::vector<Path> paths_for(const access::Exports& exports, const access::Host& host) {
  std::vector<Path> paths;
  if (host.rules.srp_ids.empty()) return paths;
  const std::vector<uint64_t> fixed = fixed_extensions(host.rules, "");
  for (const access::Target* target : exports.targets_for(host)) {
    for (size_t i = 0; i < exports.portals().size(); ++i) {
      const config::Portal& portal = exports.portals()[i];
      if (portal.protocol != config::Protocol::kSrp) continue;
      paths.push_back({target->name, portal.endpoint, target->srp_id,
                       fixed.empty() ? target->port_ids[i] : pick_for_portal(fixed, exports, i)});
    }
  }
  return paths;
}

std::optional<ByteVector> answer_discovery(const access::Exports& exports,
                                           const std::string& portal, const IpAddress& peer,
                                           Bytes request) {
  const auto query = api::decode_discovery_query(request);
  const auto found = std::ranges::find(exports.portals(), portal, &config::Portal::name);
  if (!query || found == exports.portals().end()) return std::nullopt;
  return api::encode(list_targets(exports, found - exports.portals().begin(), peer, *query));
}

}  // namespace rdmatgt::srp
