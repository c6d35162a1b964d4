// Methods that change who may reach what, and how.
#include <nlohmann/json.hpp>

#include "config/edit.h"
#include "config/spelling.h"
#include "target/control/methods/changes.h"

namespace rdmatgt::control {
namespace {

using config::Config;
using service::Change;
using service::Plan;
using Texts = std::vector<std::string>;

// Appends those that are not there yet, in their normal form.
template <class T, class Parse>
Result<> extend(std::vector<T>& list, const std::optional<Texts>& texts, Parse parse) {
  for (const std::string& text : texts.value_or(Texts())) {
    const Result<T> value = parse(text);
    if (!value) return pass_on(value);
    if (std::ranges::count(list, *value) == 0) list.push_back(*value);
  }
  return {};
}

Result<> extend_names(config::Host& host, const Params& params, bool addresses_too) {
  const auto or_any = [](auto parse) {
    return [parse](const std::string& text) {
      return text == config::kAnyName ? Result<std::string>(text) : parse(text);
    };
  };
  Result<> done = extend(host.iqns, params.texts("iqn"), or_any(config::parse_iqn));
  if (done) done = extend(host.srp_ids, params.texts("srp_id"), or_any(config::parse_hex_id));
  if (done && addresses_too) done = extend(host.addresses, params.texts("address"), Subnet::parse);
  return done;
}

Result<> set_credentials(std::optional<config::ChapCredentials>& credentials,
                         std::optional<std::string>& secret_file, const Params& params,
                         const std::string& prefix) {
  const auto user = params.text(prefix + "_user");
  const auto secret = params.text(prefix + "_secret");
  const auto file = params.text(prefix + "_secret_file");
  if (secret && file) return fail("give {0}_secret or {0}_secret_file, not both", prefix);
  if (user == "") {
    credentials.reset();
    secret_file.reset();
  } else if (user || secret || file) {
    if (!credentials) credentials.emplace();
    assign(credentials->user, user);
    assign(credentials->secret, secret);
    if (secret || file) secret_file = file;
  }
  return {};
}

Result<> set_chap(config::Host& host, const Params& params) {
  return set_credentials(host.chap, host.chap_secret_file, params, "chap").and_then([&] {
    return set_credentials(host.mutual_chap, host.mutual_chap_secret_file, params, "mutual_chap");
  });
}

Result<> allow_host(Config& config, const Params& params) {
  const auto name = config::parse_name(*params.text("name"));
  if (!name) return pass_on(name);
  config::Host* host = config::find_named(config.hosts, *name);
  // A first address would narrow what a known host may do.
  const bool addresses_too = host == nullptr || !host->addresses.empty();
  if (host == nullptr) host = &config.hosts.emplace_back(config::Host{.name = *name});
  if (auto named = extend_names(*host, params, addresses_too); !named) return named;
  for (const std::string& volume : params.texts("volumes").value_or(Texts())) {
    const auto placed = config::export_volume(config, {volume, {*name}});
    if (!placed) return pass_on(placed);
  }
  return set_chap(*host, params);
}

Result<> add_host(Config& config, const Params& params) {
  const std::string name = *params.text("name");
  if (config::find_named(config.hosts, name) == nullptr) return allow_host(config, params);
  return fail("there is a host \"{0}\" already; add to it with `rdmatgt host allow {0}`", name);
}

Result<> update_host(Config& config, const Params& params) {
  const auto found = config::require_named(config.hosts, "host", *params.text("name"));
  if (!found) return pass_on(found);
  config::Host& host = **found;
  if (params.texts("iqn")) host.iqns.clear();
  if (params.texts("srp_id")) host.srp_ids.clear();
  if (params.texts("address")) host.addresses.clear();
  return extend_names(host, params, true).and_then([&] { return set_chap(host, params); });
}

Result<> remove_host(Config& config, const Params& params) {
  return config::remove_host(config, *params.text("name"));
}

Async<Result<Plan>> export_volume(Parts& parts, Call& call, Change change, Json& extra) {
  const Params& params = call.params;
  config::Export wanted{*params.text("volume"), *params.texts("hosts"), params.text("target")};
  assign(wanted.lun, params.number("lun"));
  assign(wanted.read_only, params.flag("read_only"));
  config::Placement placement;
  change.make = Change::from_edit([&](Config& config) {
    return config::export_volume(config, wanted).map([&](const auto& at) { placement = at; });
  });
  Result<Plan> plan = co_await parts.service.change(std::move(change));
  extra["target"] = placement.target;
  extra["lun"] = placement.lun;
  co_return plan;
}

Result<> unexport(Config& config, const Params& params) {
  return config::unexport_volume(config, *params.text("volume"),
                                 params.texts("hosts").value_or(Texts()), params.text("target"));
}

Result<> set_limit(Config& config, const Params& params) {
  const auto host = params.text("host");
  const auto volume = params.text("volume");
  if (host.has_value() == volume.has_value()) return fail("name either a host or a volume");
  const auto set = [&](auto* entry) {
    assign(entry->limits.iops, params.number("iops"));
    assign(entry->limits.bytes_per_second, params.number("bytes_per_second"));
  };
  return host ? config::require_named(config.hosts, "host", *host).map(set)
              : config::require_named(config.volumes, "volume", *volume).map(set);
}

Result<config::Portal> portal_from(const Params& params) {
  const auto protocol = config::parse_protocol(*params.text("protocol"));
  if (!protocol) return pass_on(protocol);
  const uint64_t port = params.number("port").value_or(config::default_port(*protocol));
  return config::parse_endpoint(*params.text("address"), port).map([&](const Endpoint& endpoint) {
    return config::Portal{*protocol, endpoint};
  });
}

Result<> set_portal(Config& config, const Params& params) {
  const auto wanted = portal_from(params);
  if (!wanted) return pass_on(wanted);
  auto portal = std::ranges::find(config.portals, wanted->name(), &config::Portal::name);
  if (portal == config.portals.end()) portal = config.portals.insert(portal, *wanted);
  assign(portal->alua_group, params.number("alua_group"));
  const auto state_name = params.text("alua_state");
  if (!state_name) return {};
  using enum config::AluaState;
  for (const auto state : {kOptimized, kNonOptimized, kStandby, kUnavailable}) {
    if (to_string(state) != *state_name) continue;
    for (config::Portal& each : config.portals) {
      if (each.alua_group == portal->alua_group) each.alua_state = state;
    }
    return {};
  }
  return fail("alua_state must be optimized, non-optimized, standby or unavailable");
}

Result<> remove_portal(Config& config, const Params& params) {
  const auto wanted = portal_from(params);
  if (!wanted) return pass_on(wanted);
  const auto is_it = [&](const config::Portal& each) { return each.name() == wanted->name(); };
  if (std::erase_if(config.portals, is_it) > 0) return {};
  return fail("there is no portal {}", wanted->name());
}

Async<Result<Plan>> disconnect(Parts& parts, Call& call, Change change, Json&) {
  const auto id = call.params.number("session");
  const auto host = call.params.text("host");
  if (id.has_value() == host.has_value()) co_return fail("name either a session or a host");
  auto sessions = co_await service::list_sessions(parts.service.threads());
  Plan plan;
  plan.revision = service::revision_of(parts.service.document().text);
  std::vector<uint64_t> ids;
  for (service::SessionView& session : sessions) {
    if (session.id != id && session.host != host) continue;
    ids.push_back(session.id);
    plan.hosts.insert(session.host);
    plan.changes.push_back({.section = config::Section::kHost, .name = session.host});
    plan.changes.back().keys.push_back({fmt::format("session {}", session.id), "open", "closed"});
    plan.sessions.push_back({std::move(session), true, "is disconnected, and may log in again"});
  }
  if (ids.empty() && id) co_return fail("there is no session {}; see `rdmatgt sessions`", *id);
  if (ids.empty()) co_return fail("host \"{}\" has no session; see `rdmatgt sessions`", *host);
  if (change.dry_run) co_return plan;
  const std::string reason = call.caller.user + " disconnected it";
  co_await service::disconnect_sessions(parts.service.threads(), std::move(ids), reason);
  plan.applied = true;
  co_return plan;
}

}  // namespace

void add_access_methods(Parts& parts) {
  using P = Parameter;
  const std::vector<P> host{
      required("name"), {"iqn", P::kTexts}, {"srp_id", P::kTexts}, {"address", P::kTexts}};
  const std::vector<P> chap{
      {"chap_user"},        {"chap_secret"},        {"chap_secret_file", P::kPath},
      {"mutual_chap_user"}, {"mutual_chap_secret"}, {"mutual_chap_secret_file", P::kPath}};
  const std::vector<P> portal{
      required("protocol"), required("address"), {"port", P::kNumber, P::kOptional, 1, UINT16_MAX}};
  const P volumes{"volumes", P::kTexts};
  const P lun{"lun", P::kNumber, P::kOptional, 0, config::kLunMax};
  const P alua_group{"alua_group", P::kNumber, P::kOptional, 0, UINT16_MAX};
  const P target{"target"};
  add_change(parts, "host.add", by_editing<add_host>, {host, chap, {volumes}});
  add_change(parts, "host.allow", by_editing<allow_host>, {host, {volumes}});
  add_change(parts, "host.update", by_editing<update_host>, {host, chap});
  add_change(parts, "host.remove", by_editing<remove_host>, {{required("name")}});
  add_change(
      parts, "export", export_volume,
      {{required("volume"), required("hosts", P::kTexts), target, lun, {"read_only", P::kFlag}}});
  add_change(parts, "unexport", by_editing<unexport>,
             {{required("volume"), {"hosts", P::kTexts}, target}});
  add_change(parts, "limit.set", by_editing<set_limit>,
             {{P{"host"}, P{"volume"}, P{"iops", P::kNumber}, P{"bytes_per_second", P::kSize}}});
  add_change(parts, "portal.set", by_editing<set_portal>, {portal, {alua_group, P{"alua_state"}}});
  add_change(parts, "portal.remove", by_editing<remove_portal>, {portal});
  add_change(parts, "disconnect", disconnect, {{P{"session", P::kNumber}, P{"host"}}});
}

}  // namespace rdmatgt::control
