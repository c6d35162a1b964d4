#include "target/monitor/why.h"

#include <ranges>

#include "base/text.h"
#include "config/spelling.h"

namespace rdmatgt::monitor {
namespace {

constexpr size_t kIncidentsMax = 20;
constexpr size_t kGuidDigits = 16;

bool is_srp(const Event& event) { return event.transport == "srp"; }

access::Login login_of(const Event& event) {
  access::Login login{
      .transport = is_srp(event) ? config::Protocol::kSrp : config::Protocol::kIscsi,
      .initiator = event.initiator};
  if (const auto address = IpAddress::parse(event.address)) login.address = *address;
  return login;
}

// A free name for a new host, from the end of its IQN or ID.
std::string name_for(const Event& event, const config::Config& config) {
  const std::string& id = event.initiator;
  const std::string tail = is_srp(event) ? "srp-" + id.substr(id.size() - 6)
                                         : id.substr(id.find_last_of(":.") + 1).substr(0, 40);
  const bool usable = config::parse_name(tail) && std::isalnum(static_cast<uint8_t>(tail[0])) != 0;
  const std::string stem = usable ? tail : "host";
  std::string name = stem;
  for (int number = 2; config::find_named(config.hosts, name) != nullptr; ++number) {
    name = fmt::format("{}-{}", stem, number);
  }
  return name;
}

// A peer chooses its own name, so one such as "*" must never reach a command.
std::optional<Permission> permit_name(const Event& event, const Suspect& suspect,
                                      const config::Config& config) {
  Permission permission;
  if (is_srp(event)) {
    if (event.initiator.size() != 2 * kGuidDigits || !from_hex(event.initiator)) return {};
    permission.srp_id = event.initiator.substr(kGuidDigits);  // Each path has its own first half.
  } else {
    if (event.initiator == config::kAnyName || !config::parse_iqn(event.initiator)) return {};
    permission.iqn = event.initiator;
  }
  const bool joins = suspect.host != nullptr && !(is_srp(event) && suspect.host->rules.chap);
  permission.host = joins ? suspect.host->rules.name : name_for(event, config);
  if (!joins || !suspect.host->rules.addresses.empty()) permission.address = event.address;
  return permission;
}

std::string command_for(const Permission& permission, const access::Exports& exports,
                        const config::Config& config) {
  std::string command = "rdmatgt host allow " + shell_word(permission.host);
  for (const auto& [option, value] : {std::pair{" --iqn ", &permission.iqn},
                                      {" --srp-id ", &permission.srp_id},
                                      {" --address ", &permission.address}}) {
    if (!value->empty()) command += option + shell_word(*value);
  }
  const access::Host* host = Suspect::named(permission.host, exports).host;
  if (host == nullptr || exports.targets_for(*host).empty()) {
    command += " --volume " + (config.volumes.size() == 1 ? config.volumes[0].name : "VOLUME");
  }
  return command;
}

void advise_on_export(Incident& incident, const access::Host& host, const access::Exports& exports,
                      const config::Config& config) {
  const Event& event = incident.event;
  if (std::ranges::count(exports.targets_for(host), event.target, &access::Target::name) > 0) {
    incident.fix = "it has a LUN there now; log in again";
    return;
  }
  const config::Target* target = config::find_named(config.targets, event.target);
  const bool one_volume = target != nullptr && target->luns.size() == 1;
  incident.fix = "export a volume to it";
  incident.command = fmt::format("rdmatgt export {} {}",
                                 one_volume ? target->luns[0].volume : "VOLUME", host.rules.name);
  if (target != nullptr && config.targets.size() > 1)
    incident.command += " --target " + target->name;
  incident.permission = {.host = host.rules.name};
}

void advise(Incident& incident, const Suspect& suspect, const access::Exports& exports,
            const config::Config& config) {
  const Event& event = incident.event;
  if (event.kind != "refusal") return;
  const auto now = exports.identify(login_of(event));
  if (event.rule == "chap") {
    incident.fix = "give the initiator the host's CHAP user and secret";
  } else if (event.rule == "target") {
    incident.fix = "log in with the lines that `rdmatgt connect-help HOST` prints";
  } else if (event.rule == "export" && now) {
    advise_on_export(incident, **now, exports, config);
  } else if (event.rule != "name" && event.rule != "address") {
    incident.fix = "the configuration is not the cause; check the initiator and the network";
  } else if (now) {
    incident.fix = "host " + (*now)->rules.name + " admits it now; log in again";
  } else {
    if (now.error().rule == access::Rule::kName) {
      incident.permission = permit_name(event, suspect, config);
    } else if (!event.address.empty()) {
      incident.permission = {.host = now.error().host, .address = event.address};
    }
    incident.fix = incident.permission ? "if this machine is yours, allow it"
                   : now.error().rule == access::Rule::kName
                       ? "give the initiator a well-formed name"
                       : "remove the host's address rule, or log in to an IP address";
    if (incident.permission) incident.command = command_for(*incident.permission, exports, config);
  }
}

}  // namespace

Suspect Suspect::named(const std::string& text, const access::Exports& exports) {
  for (const access::Host& host : exports.hosts()) {
    if (host.rules.name == text) return {text, &host};
  }
  if (const auto id = config::parse_hex_id(text)) return {*id};
  if (const auto address = IpAddress::parse(text)) return {address->to_string()};
  return {ascii_lower(text)};
}

bool Suspect::matches(const std::string& host_name, const std::string& initiator,
                      const std::string& address) const {
  if (host != nullptr) {
    return host_name == text || std::ranges::count(host->rules.iqns, initiator) > 0;
  }
  return !text.empty() && (host_name == text || initiator == text || address == text ||
                           (text.size() == kGuidDigits && initiator.ends_with(text)));
}

std::vector<Incident> find_incidents(const Suspect& suspect, bool strangers,
                                     const std::deque<LoggedEvent>& events,
                                     const access::Exports& exports, const config::Config& config) {
  std::vector<Incident> incidents;
  for (const auto& event : std::views::reverse(events)) {
    const bool trouble = event.kind == "refusal" || event.kind == "disconnect";
    const bool stranger = strangers && event.rule == "name" && event.host.empty();
    if (!trouble || !(stranger || suspect.matches(event.host, event.initiator, event.address))) {
      continue;
    }
    auto alike = std::ranges::find_if(
        incidents, [&](const Incident& each) { return each.event.message == event.message; });
    if (alike == incidents.end()) {
      if (incidents.size() == kIncidentsMax) continue;
      alike = incidents.insert(alike, {event});
      advise(*alike, suspect, exports, config);
    }
    ++alike->count;
  }
  return incidents;
}

}  // namespace rdmatgt::monitor
