#include "config/validate.h"

#include <sys/un.h>

#include <filesystem>
#include <map>
#include <set>
#include <span>

#include "config/rbd_path.h"
#include "config/spelling.h"

namespace rdmatgt::config {
namespace {

// Of the key, or else of its table.
size_t line_of(const Node& table, std::string_view key) {
  const Node* node = table.find(key);
  return node != nullptr ? node->line : table.line;
}

// A value that only one entry may have.
class UniqueKey {
 public:
  UniqueKey(std::string_view section, std::string_view key, std::string_view advice)
      : section_(section), key_(key), advice_(advice) {}

  void claim(const std::string& value, const Node& table, Findings& findings) {
    const auto [owner, is_new] = owners_.emplace(value, &table);
    if (is_new) return;
    const auto [first, second] = std::minmax(
        {owner->second, &table}, [](const Node* a, const Node* b) { return a->line < b->line; });
    findings.add(line_of(*second, key_), "{0} {1} has the same {2} as {0} {3} on line {4}; {5}",
                 section_, second->key, key_, first->key, line_of(*first, key_), advice_);
  }

 private:
  std::string_view section_;
  std::string_view key_;
  std::string_view advice_;
  std::map<std::string, const Node*> owners_;
};

void check_daemon(const Daemon& daemon, const Node& table, Findings& findings) {
  if (daemon.control_socket.size() >= sizeof(sockaddr_un::sun_path)) {
    findings.add(line_of(table, "control_socket"),
                 "control_socket: {} is too long for a socket; use a path of at most {} bytes",
                 daemon.control_socket, sizeof(sockaddr_un::sun_path) - 1);
  }
  if (std::set(daemon.cpus.begin(), daemon.cpus.end()).size() != daemon.cpus.size()) {
    findings.add(line_of(table, "cpus"), "cpus names a CPU twice; list each once");
  }
}

bool collide(const Endpoint& a, const Endpoint& b) {
  const bool covered = a.address.is_v4() == b.address.is_v4() &&
                       (a.address.is_wildcard() || b.address.is_wildcard());
  return a.port == b.port && (a.address == b.address || covered);
}

void check_portals(const Config& config, const Node& list, Findings& findings) {
  const auto is_tcp = [](const Portal& portal) { return portal.protocol == Protocol::kIscsi; };
  for (size_t i = 0; i < config.portals.size(); ++i) {
    const Portal& portal = config.portals[i];
    const Node& table = list.children[i];
    const std::span earlier(config.portals.data(), i);
    const auto line = [&](auto other) { return list.children[other - earlier.begin()].line; };
    // SRP and iSER share the RDMA port space, and TCP has its own.
    const auto rival = std::ranges::find_if(earlier, [&](const Portal& other) {
      return is_tcp(other) == is_tcp(portal) && collide(other.endpoint, portal.endpoint);
    });
    if (rival != earlier.end()) {
      findings.add(table.line,
                   "portal {} collides with portal {} on line {}; change its address or port",
                   portal.name(), rival->name(), line(rival));
    }
    const auto leader = std::ranges::find(earlier, portal.alua_group, &Portal::alua_group);
    if (leader != earlier.end() && leader->alua_state != portal.alua_state) {
      findings.add(line_of(table, "alua_state"),
                   "this portal is {}, but the one on line {} in the same ALUA group is {}; give "
                   "it another alua_group",
                   to_string(portal.alua_state), line(leader), to_string(leader->alua_state));
    }
    if (is_tcp(portal) && config.daemon.metrics &&
        collide(*config.daemon.metrics, portal.endpoint)) {
      findings.add(table.line, "portal {} collides with metrics; change one port", portal.name());
    }
  }
}

void check_image(const Volume& volume, const Node& table, Findings& findings) {
  if (!is_rbd_path(volume.path)) {
    for (const Node& node : table.children) {
      if (!node.key.starts_with("ceph_")) continue;
      findings.add(node.line, R"({} is for a path such as "rbd:POOL/IMAGE"; remove the key)",
                   node.key);
    }
  } else if (const auto image = RbdPath::parse(volume.path); !image) {
    findings.add(line_of(table, "path"), "path: {}", image.error().message);
  } else if (!image->snapshot.empty()) {
    findings.add(line_of(table, "path"),
                 "path: a snapshot cannot be served; make an image of it with `rbd clone`");
  }
}

void check_volumes(const std::vector<Volume>& volumes, const Node& group, Findings& findings) {
  UniqueKey paths("volume", "path", "to share a disk, export one volume to several hosts");
  UniqueKey wwns("volume", "wwn", "hosts would take them for one disk, so change one");
  UniqueKey serials("volume", "serial", "hosts would take them for one disk, so change one");
  for (size_t i = 0; i < volumes.size(); ++i) {
    const Node& table = group.children[i];
    paths.claim(std::filesystem::path(volumes[i].path).lexically_normal(), table, findings);
    check_image(volumes[i], table, findings);
    if (volumes[i].wwn) wwns.claim(*volumes[i].wwn, table, findings);
    if (volumes[i].serial) serials.claim(*volumes[i].serial, table, findings);
  }
}

// Two of the hosts that a login from one address would both match, if there are such.
std::optional<std::pair<size_t, size_t>> find_tie(const std::vector<Host>& hosts,
                                                  const std::set<size_t>& rivals) {
  static const Subnet any_v4 = *Subnet::parse("0.0.0.0/0");
  std::vector<std::tuple<bool, Subnet, size_t>> claims;
  for (const size_t host : rivals) {
    const size_t other = host == *rivals.begin() ? *rivals.rbegin() : *rivals.begin();
    if (hosts[host].addresses.empty()) return std::pair(host, other);
    for (const Subnet& subnet : hosts[host].addresses) {
      claims.emplace_back(any_v4.overlaps(subnet), subnet, host);
    }
  }
  // Subnets nest or lie apart, so in sorted order each one follows those that hold it.
  std::ranges::sort(claims);
  const auto* outer = &claims.front();
  for (const auto& claim : claims) {
    if (!std::get<Subnet>(*outer).overlaps(std::get<Subnet>(claim))) {
      outer = &claim;
    } else if (std::get<size_t>(*outer) != std::get<size_t>(claim)) {
      return std::pair(std::get<size_t>(*outer), std::get<size_t>(claim));
    }
  }
  return std::nullopt;
}

void check_ties(const std::vector<Host>& hosts, const Node& group, std::string_view key,
                std::vector<std::string> Host::*names, Findings& findings) {
  std::map<std::string_view, std::set<size_t>> users;
  for (size_t i = 0; i < hosts.size(); ++i) {
    for (const std::string& name : hosts[i].*names) users[name].insert(i);
  }
  std::set<std::set<size_t>> seen;
  for (const auto& [name, rivals] : users) {
    if (rivals.size() < 2 || !seen.insert(rivals).second) continue;
    const auto tie = find_tie(hosts, rivals);
    if (!tie) continue;
    const Node* first = &group.children[tie->first];
    const Node* second = &group.children[tie->second];
    if (first->line > second->line) std::swap(first, second);
    findings.add(line_of(*second, key),
                 "a login with {} \"{}\" would match both host {} and host {} on line {}; give "
                 "them different names, or address lists that do not overlap",
                 key, name, second->key, first->key, line_of(*first, key));
  }
}

void check_hosts(const std::vector<Host>& hosts, const Node& group, Findings& findings) {
  std::map<std::string_view, std::string_view> provers;
  for (const Host& host : hosts) {
    if (host.chap) provers.emplace(host.chap->secret, host.name);
  }
  for (size_t i = 0; i < hosts.size(); ++i) {
    const Host& host = hosts[i];
    const Node& table = group.children[i];
    if (host.chap && !host.srp_ids.empty()) {
      findings.add(line_of(table, "srp_id"),
                   "host {} has both CHAP and an srp_id, and SRP would let it in without the "
                   "secret; remove one of them",
                   host.name);
    }
    if (!host.mutual_chap) continue;
    const size_t line = line_of(table, "mutual_chap_user");
    if (!host.chap)
      findings.add(line, "mutual CHAP needs one-way CHAP too; add chap_user and chap_secret");
    // RFC 7143, 9.2.1: an attacker could have the target answer its own challenge.
    if (const auto prover = provers.find(host.mutual_chap->secret); prover != provers.end()) {
      findings.add(line,
                   "the mutual secret of host {} is the one-way secret of host {}; use a "
                   "different secret in each direction",
                   host.name, prover->second);
    }
  }
  check_ties(hosts, group, "iqn", &Host::iqns, findings);
  check_ties(hosts, group, "srp_id", &Host::srp_ids, findings);
}

template <class Entry>
void check_reference(const std::vector<Entry>& sorted, std::string_view kind,
                     const std::string& name, size_t line, Findings& findings) {
  if (std::ranges::binary_search(sorted, name, {}, &Entry::name) || findings.full()) return;
  std::string message = require_named(sorted, kind, name).error().message;
  if (name == kAnyName) {
    message =
        fmt::format(R"(there is no {} "*"; name each one, or a host that has iqn = ["*"])", kind);
  } else if (!message.ends_with('?')) {
    message += fmt::format("; add a [{}.{}] section", kind, key_literal(name));
  }
  findings.add(line, message);
}

void check_luns(const Config& config, const Target& target, const Node& list, Findings& findings) {
  std::map<uint16_t, size_t> lines;
  std::map<std::pair<std::string_view, std::string_view>, uint16_t> seen_as;
  for (size_t i = 0; i < target.luns.size(); ++i) {
    const Lun& lun = target.luns[i];
    const Node& table = list.children[i];
    if (const auto [first, is_new] = lines.emplace(lun.lun, table.line); !is_new) {
      findings.add(line_of(table, "lun"), "target {} has LUN {} on line {} too; take a free number",
                   target.name, lun.lun, first->second);
    }
    check_reference(config.volumes, "volume", lun.volume, line_of(table, "volume"), findings);
    const std::set<std::string_view> writers(lun.hosts.begin(), lun.hosts.end());
    for (const auto* hosts : {&lun.hosts, &lun.read_only_hosts}) {
      const size_t line = line_of(table, hosts == &lun.hosts ? "hosts" : "read_only_hosts");
      for (const std::string& host : *hosts) {
        check_reference(config.hosts, "host", host, line, findings);
        const uint16_t other = seen_as.try_emplace({lun.volume, host}, lun.lun).first->second;
        if (other != lun.lun) {
          findings.add(line, "host {} has volume {} as LUN {} already; export it to the host once",
                       host, lun.volume, other);
        } else if (hosts != &lun.hosts && writers.contains(host)) {
          findings.add(line, "host {} is in both hosts and read_only_hosts; keep it in one", host);
        }
      }
    }
  }
}

void check_targets(const Config& config, const Node& group, Findings& findings) {
  UniqueKey iqns("target", "iqn", "change one, or leave it out to have one made");
  UniqueKey srp_ids("target", "srp_id", "change one, or leave it out to have one made");
  for (size_t i = 0; i < config.targets.size(); ++i) {
    const Target& target = config.targets[i];
    const Node& table = group.children[i];
    if (target.iqn) iqns.claim(*target.iqn, table, findings);
    if (target.srp_id) srp_ids.claim(std::to_string(*target.srp_id), table, findings);
    if (const Node* luns = table.find("luns")) check_luns(config, target, *luns, findings);
  }
}

}  // namespace

void validate(const Config& config, const Node& root, Findings& findings) {
  if (const Node* node = root.find("daemon")) check_daemon(config.daemon, *node, findings);
  if (const Node* node = root.find("portal")) check_portals(config, *node, findings);
  if (const Node* node = root.find("volume")) check_volumes(config.volumes, *node, findings);
  if (const Node* node = root.find("host")) check_hosts(config.hosts, *node, findings);
  if (const Node* node = root.find("target")) check_targets(config, *node, findings);
}

}  // namespace rdmatgt::config
