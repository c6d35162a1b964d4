// Queries that say what is wrong, and what to do about it.
#include <sys/utsname.h>

#include <nlohmann/json.hpp>

#include "base/text.h"
#include "config/edit.h"
#include "config/spelling.h"
#include "target/control/methods/findings.h"
#include "target/control/methods/methods.h"
#include "target/monitor/connect_help.h"
#include "target/monitor/why.h"

namespace rdmatgt::control {
namespace {

utsname system_names() {
  utsname names{};
  ::uname(&names);
  return names;
}

Json greeting(const Parts& parts, const Caller& caller) {
  Json json{{"api", kApiVersion},
            {"version", RDMATGT_VERSION},
            {"role", to_string(caller.role)},
            {"user", caller.user},
            {"hostname", std::string(system_names().nodename)},
            {"pid", ::getpid()},
            {"started_ms", parts.started_ms},
            {"config_path", parts.service.document().path},
            {"revision", service::revision_of(parts.service.document().text)}};
  for (const auto& [name, method] : parts.methods) json["methods"].push_back(name);
  return json;
}

Reply hello(Parts& parts, Call& call) {
  const uint64_t version = call.params.number("api").value_or(kApiVersion);
  if (version == kApiVersion) co_return greeting(parts, call.caller);
  co_return fail("this daemon speaks API version {}, not {}; use the client that came with it",
                 kApiVersion, version);
}

Json to_json(const std::vector<monitor::Problem>& problems) {
  Json list = Json::array();
  for (const monitor::Problem& problem : problems) {
    list.push_back({{"severity", monitor::to_string(problem.severity)},
                    {"kind", problem.kind},
                    {"subject", printable(problem.subject)},
                    {"message", printable(problem.message)},
                    {"fix", printable(problem.fix)},
                    {"hosts", problem.hosts}});
  }
  return list;
}

Json summary(const Parts& parts, const std::vector<monitor::Problem>& problems, size_t sessions) {
  const config::Config& config = parts.service.config();
  const auto online = std::ranges::count_if(
      parts.service.volumes(), [](const auto& entry) { return entry.second.online(); });
  return {{"health", problems.empty() ? "ok" : monitor::to_string(problems.front().severity)},
          {"problems", to_json(problems)},
          {"version", RDMATGT_VERSION},
          {"uptime_s", (Clock::now() - parts.start) / std::chrono::seconds(1)},
          {"revision", service::revision_of(parts.service.document().text)},
          {"counts",
           {{"volumes", config.volumes.size()},
            {"volumes_online", online},
            {"hosts", config.hosts.size()},
            {"targets", config.targets.size()},
            {"sessions", sessions}}}};
}

Reply status(Parts& parts, Call&) {
  const auto problems = co_await parts.diagnosis.problems();
  const auto sessions = co_await service::list_sessions(parts.service.threads());
  const std::string method = "portals";
  Result<Json> result = co_await ask(parts, method);
  result->update(summary(parts, problems, sessions.size()));
  co_return result;
}

Json to_json(const monitor::Incident& incident) {
  Json json = monitor::to_json(incident.event);
  json["count"] = incident.count;
  json["fix"] = incident.fix;
  if (const auto& permission = incident.permission) {
    json["command"] = incident.command;
    json["allow"]["name"] = permission->host;
    if (!permission->iqn.empty()) json["allow"]["iqn"].push_back(permission->iqn);
    if (!permission->srp_id.empty()) json["allow"]["srp_id"].push_back(permission->srp_id);
    if (!permission->address.empty()) json["allow"]["address"].push_back(permission->address);
  }
  return json;
}

std::string verdict(const monitor::Suspect& suspect, size_t sessions, bool has_luns,
                    const std::vector<monitor::Incident>& incidents) {
  const std::string who = (suspect.host != nullptr ? "host " : "") + printable(suspect.text);
  if (sessions > 0)
    return fmt::format("{} has {} session{}", who, sessions, sessions > 1 ? "s" : "");
  if (!incidents.empty()) {
    const Event& last = incidents.front().event;
    const bool own = suspect.matches(last.host, last.initiator, last.address);
    return fmt::format("{} is not logged in; {}: {}", who,
                       own ? "the last that happened" : "it may be this unknown initiator",
                       last.message);
  }
  if (!has_luns) return who + " has no LUN";
  return fmt::format(
      "no login of {} has reached this daemon; check the portal's address and the "
      "network{}",
      who, suspect.host != nullptr ? "" : ". No host has that name");
}

Json explain(const Parts& parts, const std::string& name, std::vector<monitor::Problem> problems,
             const std::vector<service::SessionView>& views) {
  const access::Exports& exports = *parts.service.exports();
  const auto suspect = monitor::Suspect::named(name, exports);
  const size_t sessions = std::ranges::count_if(views, [&](const service::SessionView& view) {
    return suspect.matches(view.host, ascii_lower(view.login.initiator),
                           view.login.address ? view.login.address->to_string() : "");
  });
  const bool known = suspect.host != nullptr;
  const auto incidents = monitor::find_incidents(
      suspect, known && sessions == 0, parts.log.events(), exports, parts.service.config());
  std::erase_if(problems, [&](const monitor::Problem& problem) {
    return known ? problem.kind == "refusal" || !problem.hosts.contains(name)
                 : problem.kind != "portal";
  });
  const bool has_luns = !known || !exports.targets_for(*suspect.host).empty();
  Json json{{"summary", verdict(suspect, sessions, has_luns, incidents)},
            {"sessions", sessions},
            {"problems", to_json(problems)},
            {"events", Json::array()}};
  if (known) json["host"] = name;
  std::vector<std::string> commands;
  for (const monitor::Incident& incident : incidents) {
    json["events"].push_back(to_json(incident));
    if (incident.permission && std::ranges::count(commands, incident.command) == 0) {
      commands.push_back(incident.command);
    }
  }
  if (commands.empty() && known && sessions == 0) {
    commands.push_back((has_luns ? "rdmatgt connect-help " : "rdmatgt export VOLUME ") + name);
  }
  json["commands"] = commands;
  return json;
}

Reply why(Parts& parts, Call& call) {
  auto problems = co_await parts.diagnosis.problems();
  const auto sessions = co_await service::list_sessions(parts.service.threads());
  co_return explain(parts, *call.params.text("host"), std::move(problems), sessions);
}

Json to_json(const monitor::HelpSection& section) {
  return {{"title", section.title}, {"lines", section.lines}};
}

Reply connect_help(Parts& parts, Call& call) {
  const auto machine = co_await parts.doctor.look_at_machine();
  const std::string name = *call.params.text("host");
  const auto known = config::require_named(parts.service.config().hosts, "host", name);
  if (!known) co_return pass_on(known);
  const access::Exports& exports = *parts.service.exports();
  const auto sections = monitor::connect_help(exports, *monitor::Suspect::named(name, exports).host,
                                              machine.value_or(monitor::Machine()).interfaces);
  if (!sections) co_return pass_on(sections);
  Json result = wrap("host", name);
  for (const auto& section : *sections) result["sections"].push_back(to_json(section));
  co_return result;
}

Reply doctor(Parts& parts, Call&) {
  const auto findings = co_await parts.doctor.examine();
  co_return findings_json(findings);
}

Json bundle_head() {
  const utsname names = system_names();
  return {{"format", 1},
          {"time_ms", monitor::wall_clock_ms()},
          {"system",
           {{"hostname", std::string(names.nodename)},
            {"kernel", fmt::format("{} {} {}", names.sysname, names.release, names.version)},
            {"machine", std::string(names.machine)},
            {"cpus", ::sysconf(_SC_NPROCESSORS_ONLN)}}}};
}

// It is made of what an observer may see, so it cannot hold a secret.
Reply bundle(Parts& parts, Call&) {
  std::vector<std::pair<std::string, Reply>> replies;
  for (const auto& [name, method] : parts.methods) {
    if (method.role == Role::kObserve && method.in_bundle &&
        std::ranges::count(method.parameters, Parameter::kRequired, &Parameter::need) == 0) {
      replies.emplace_back(name, ask(parts, name));
    }
  }
  Json json = bundle_head();
  json["configuration"] = config::redacted_text(parts.service.config());
  for (auto& entry : replies) {
    Result<Json> result = co_await entry.second;
    json["results"][entry.first] =
        result ? std::move(*result) : wrap("error", result.error().message);
  }
  co_return json;
}

}  // namespace

Reply ask(Parts& parts, const std::string& method) {
  const Method& entry = parts.methods.at(method);
  Json params;
  if (method == "statistics") params["interval_ms"] = 500U;  // So that it shows who is busy.
  Call call{*Params::check(std::move(params), entry.parameters), Caller{Role::kObserve}};
  co_return co_await entry.handler(call);
}

void add_diagnosis_methods(Parts& parts) {
  const Parameter host{"host", Parameter::kText, Parameter::kRequired};
  add_query(parts, "hello", hello, {{"api", Parameter::kNumber}});
  add_query(parts, "status", status);
  add_query(parts, "why", why, {host});
  add_query(parts, "connect_help", connect_help, {host});
  add_query(parts, "doctor", doctor);
  add_query(parts, "bundle", bundle).in_bundle = false;
}

}  // namespace rdmatgt::control
