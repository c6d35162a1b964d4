#include "target/monitor/connect_help.h"

#include "api/srp_discovery.h"
#include "base/text.h"
#include "target/srp/discovery.h"

namespace rdmatgt::monitor {
namespace {

using Lines = std::vector<std::string>;

// One portal is one path, so a wildcard gives one address: on the host's subnet, if one is.
Endpoint reachable(Endpoint portal, const config::Host& host,
                   const std::vector<Interface>& interfaces) {
  if (!portal.address.is_wildcard()) return portal;
  const std::vector<Interface> candidates = interfaces_of(portal.address, interfaces);
  for (const Interface& each : candidates) {
    const auto contains = [&](const Subnet& subnet) { return subnet.contains(each.address); };
    if (std::ranges::any_of(host.addresses, contains)) return {each.address, portal.port};
  }
  if (!candidates.empty()) portal.address = candidates.front().address;
  return portal;
}

Lines srp_lines(const access::Exports& exports, const access::Host& host,
                const std::vector<Interface>& interfaces) {
  Lines lines;
  for (const srp::Path& path : srp::paths_for(exports, host)) {
    const Endpoint portal = reachable(path.portal, host.rules, interfaces);
    lines.push_back(
        fmt::format("echo {} > \"$port/add_target\"",
                    shell_word(api::add_target_line(path.srp_id, path.initiator_ext, portal))));
  }
  if (lines.empty()) return lines;
  lines.insert(lines.begin(),
               {"modprobe ib_srp", "# With several adapter ports, choose the one for this fabric.",
                "port=$(ls -d /sys/class/infiniband_srp/* | head -n 1)"});
  return lines;
}

void add_chap_lines(const std::string& node, const config::Host& host, Lines& lines) {
  const auto set = [&](std::string_view key, const std::string& word) {
    lines.push_back(fmt::format("{} -o update -n node.session.auth.{} -v {}", node, key, word));
  };
  if (!host.chap) return;
  set("authmethod", "CHAP");
  set("username", shell_word(host.chap->user));
  set("password", R"("${CHAP_SECRET:?}")");
  if (!host.mutual_chap) return;
  set("username_in", shell_word(host.mutual_chap->user));
  set("password_in", R"("${MUTUAL_CHAP_SECRET:?}")");
}

Lines iscsi_lines(const access::Exports& exports, const access::Host& host,
                  config::Protocol protocol, const std::vector<Interface>& interfaces) {
  Lines lines;
  const config::Host& rules = host.rules;
  if (rules.iqns.empty()) return lines;
  for (const access::Target* target : exports.targets_for(host)) {
    for (size_t i = 0; i < exports.portals().size(); ++i) {
      const config::Portal& portal = exports.portals()[i];
      if (portal.protocol != protocol) continue;
      // Without the portal group tag, open-iscsi trips over the record of an earlier discovery.
      const std::string node = fmt::format(
          "iscsiadm -m node -T {} -p {},{} -I {}", shell_word(target->iqn),
          shell_word(reachable(portal.endpoint, rules, interfaces).to_string()),
          target->port_ids[i], protocol == config::Protocol::kIser ? "iser" : "default");
      lines.push_back(node + " -o new");
      add_chap_lines(node, rules, lines);
      lines.push_back(node + " -o update -n node.startup -v automatic");
      lines.push_back(node + " --login");
    }
  }
  if (lines.empty()) return lines;
  if (rules.chap) {
    lines.insert(lines.begin(), fmt::format("# First set CHAP_SECRET{} to the host's secret.",
                                            rules.mutual_chap ? " and MUTUAL_CHAP_SECRET" : ""));
  }
  if (std::ranges::count(rules.iqns, config::kAnyName) == 0) {
    lines.insert(lines.begin(),
                 "# /etc/iscsi/initiatorname.iscsi must hold InitiatorName=" + rules.iqns.front());
  }
  return lines;
}

Lines multipath_lines() {
  return {"devices {",
          "    device {",
          "        vendor \"RDMATGT\"",
          "        product \"DISK\"",
          "        path_grouping_policy group_by_prio",
          "        prio alua",
          "        path_checker tur",
          "        failback immediate",
          "        fast_io_fail_tmo 5",
          "        no_path_retry queue",
          "    }",
          "}"};
}

}  // namespace

Result<std::vector<HelpSection>> connect_help(const access::Exports& exports,
                                              const access::Host& host,
                                              const std::vector<Interface>& interfaces) {
  const std::string& name = host.rules.name;
  if (exports.targets_for(host).empty()) {
    return fail("host {0} has no LUN; give it one with `rdmatgt export VOLUME {0}`", name);
  }
  std::vector<HelpSection> sections{
      {"SRP", srp_lines(exports, host, interfaces)},
      {"iSER", iscsi_lines(exports, host, config::Protocol::kIser, interfaces)},
      {"iSCSI over TCP", iscsi_lines(exports, host, config::Protocol::kIscsi, interfaces)}};
  std::erase_if(sections, [](const HelpSection& section) { return section.lines.empty(); });
  if (sections.empty()) {
    return fail("no portal suits host {}: an srp portal needs an srp_id, and the others an iqn",
                name);
  }
  sections.push_back({"Multipath, in /etc/multipath/conf.d/rdmatgt.conf", multipath_lines()});
  return sections;
}

}  // namespace rdmatgt::monitor
