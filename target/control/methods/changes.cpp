// How methods enter the table, plans, and the methods that treat the configuration as a whole.
#include "target/control/methods/changes.h"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "base/text.h"

namespace rdmatgt::control {
namespace {

using service::Change;
using service::Plan;

constexpr size_t kChangesLogged = 100;

Json to_json(const config::Change& change) {
  Json json{{"action", to_string(change.action)},
            {"section", to_string(change.section)},
            {"name", change.name},
            {"keys", Json::array()},
            {"text", change.to_string()}};
  if (change.lun) json["lun"] = *change.lun;
  for (const config::KeyChange& key : change.keys) {
    json["keys"].push_back({{"key", key.key}, {"before", key.before}, {"after", key.after}});
  }
  return json;
}

Json to_json(const service::Impact& impact) {
  const access::Login& login = impact.session.login;
  Json json{{"session", impact.session.id},
            {"host", impact.session.host},
            {"transport", to_string(login.transport)},
            {"disconnects", impact.disconnects},
            {"effect", printable(impact.effect)}};
  if (login.address) json["address"] = login.address->to_string();
  return json;
}

Json to_json(const Plan& plan) {
  Json json{{"applied", plan.applied},  {"revision", plan.revision}, {"hosts", plan.hosts},
            {"changes", Json::array()}, {"sessions", Json::array()}, {"warnings", Json::array()}};
  for (const auto& change : plan.changes) json["changes"].push_back(to_json(change));
  for (const auto& impact : plan.sessions) json["sessions"].push_back(to_json(impact));
  for (const auto& warning : plan.warnings) json["warnings"].push_back(printable(warning));
  return json;
}

void log_changes(EventSink& log, const std::string& who, const Plan& plan) {
  for (size_t i = 0; i < std::min(plan.changes.size(), kChangesLogged); ++i) {
    const config::Change& change = plan.changes[i];
    Event event{.kind = "change", .message = fmt::format("{}: {}", who, change.to_string())};
    if (change.section == config::Section::kVolume) event.volume = change.name;
    if (change.section == config::Section::kHost) event.host = change.name;
    if (change.section == config::Section::kTarget || change.lun) event.target = change.name;
    log.report(std::move(event));
  }
  if (plan.changes.size() > kChangesLogged) {
    log.report(
        {.kind = "change",
         .message = fmt::format("{}: {} more changes", who, plan.changes.size() - kChangesLogged)});
  }
}

Reply run_change(Parts& parts, std::string name, Changer changer, Call& call) {
  Change change{.revision = call.params.text("revision"),
                .dry_run = call.params.flag("dry_run").value_or(false)};
  Json extra = Json::object();
  call.progress = "applying the change";
  const Result<Plan> plan = co_await changer(parts, call, std::move(change), extra);
  if (!plan) co_return pass_on(plan);
  if (plan->applied) {
    log_changes(parts.log,
                fmt::format("{} (process {}), by {}", call.caller.user, call.caller.pid, name),
                *plan);
  }
  extra.update(to_json(*plan));
  co_return extra;
}

Change::File file_rule(const Params& params) {
  return params.flag("force").value_or(false) ? Change::File::kOverwrite : Change::File::kWrite;
}

Async<Result<Plan>> apply(Parts& parts, Call& call, Change change, Json&) {
  change.make = Change::from_text(*call.params.text("text"), call.params.text("path"));
  change.file = file_rule(call.params);
  return parts.service.change(std::move(change));
}

Async<Result<Plan>> apply_own_file(service::Service& service, Change change) {
  change.make = Change::from_own_file();
  change.file = Change::File::kLeave;
  return service.change(std::move(change));
}

Async<Result<Plan>> reload(Parts& parts, Call&, Change change, Json&) {
  return apply_own_file(parts.service, std::move(change));
}

Async<Result<Plan>> roll_back(Parts& parts, Call& call, Change change, Json&) {
  change.file = file_rule(call.params);
  return parts.service.roll_back(std::move(change));
}

Json describe_config(const service::Service& service) {
  const config::Daemon& daemon = service.config().daemon;
  const RoleGroups groups = RoleGroups::from(daemon);
  return {{"path", service.document().path},
          {"revision", service::revision_of(service.document().text)},
          {"can_roll_back", service.can_roll_back()},
          {"file_differs", service.file_differs()},
          {"settings",
           {{"state_dir", daemon.state_dir},
            {"control_socket", daemon.control_socket},
            {"cpus", daemon.cpus},
            {"io_uring", daemon.io_uring},
            {"buffer_memory_bytes", daemon.buffer_memory_bytes},
            {"metrics", daemon.metrics ? Json(daemon.metrics->to_string()) : Json()},
            {"admin_group", groups.administer},
            {"observe_group", groups.observe}}}};
}

Reply get(Parts& parts, Call&) {
  co_await parts.service.look_at_file();
  co_return describe_config(parts.service);
}

void log_reload(EventSink& log, const std::string& path, const Result<Plan>& plan) {
  if (plan) {
    log_changes(log, "SIGHUP", *plan);
    log.report({.kind = "config",
                .message = fmt::format("{} is applied; changes: {}", path, plan->changes.size())});
    return;
  }
  std::string causes = plan.error().message;
  std::ranges::replace(causes, '\n', ' ');
  log.report({Severity::kError, "config",
              fmt::format("{} is not applied, and nothing has changed: {}", path, causes)});
}

}  // namespace

Method& add_query(Parts& parts, const std::string& name, Handler handler,
                  std::vector<Parameter> parameters) {
  return parts.methods[name] = {Role::kObserve, std::move(parameters),
                                [&parts, handler](Call& call) { return handler(parts, call); }};
}

void add_change(Parts& parts, const std::string& name, Changer changer,
                std::initializer_list<std::vector<Parameter>> parameters) {
  Method& method = parts.methods[name];
  method.role = Role::kAdminister;
  method.parameters = {{"dry_run", Parameter::kFlag}, {"revision"}};
  for (const auto& group : parameters)
    std::ranges::copy(group, std::back_inserter(method.parameters));
  method.handler = [&parts, name, changer](Call& call) {
    return run_change(parts, name, changer, call);
  };
}

Async<> reload_on_signal(Parts& parts) {
  Change change;
  const Result<Plan> plan = co_await apply_own_file(parts.service, std::move(change));
  log_reload(parts.log, parts.service.document().path, plan);
}

void add_config_methods(Parts& parts) {
  const Parameter force{"force", Parameter::kFlag};
  add_query(parts, "config.get", get);
  add_change(parts, "config.apply", apply, {{required("text"), {"path", Parameter::kPath}, force}});
  add_change(parts, "config.reload", reload, {});
  add_change(parts, "config.rollback", roll_back, {{force}});
}

}  // namespace rdmatgt::control
