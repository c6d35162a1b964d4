#include <iostream>
#include <nlohmann/json.hpp>
#include <set>

#include "cli/commands.h"
#include "cli/output.h"
#include "cli/secret.h"
#include "cli/units.h"

namespace rdmatgt::cli {
namespace {

void show_hosts(Value result) {
  Table table({"NAME", ">SESSIONS", "VOLUMES", "CHAP", "?LIMITS", "ADDRESS", "?IQN", "?SRP ID"});
  for (const Value host : result["hosts"].items()) {
    std::set<std::string> volumes;
    for (const Value entry : host["exports"].items()) volumes.insert(entry["volume"].text());
    const std::string addresses = host["address"].text();
    table.add({host["name"].text(), host["sessions"].text(), names_text(volumes, "volume"),
               host["mutual_chap_user"].present() ? "mutual"
               : host["chap_user"].present()      ? "one-way"
                                                  : "none",
               limits_text(host["limits"]["iops"].integer(),
                           host["limits"]["bytes_per_second"].integer()),
               addresses.empty() ? "any" : addresses, host["iqn"].text(), host["srp_id"].text()});
  }
  table.print("No hosts. Add one with `rdmatgt host add NAME --iqn IQN`.");
}

void show_targets(Value result) {
  Table table({"NAME", ">LUNS", "SRP ID", "IQN"});
  for (const Value target : result["targets"].items()) {
    table.add({target["name"].text(), std::to_string(target["luns"].items().size()),
               target["srp_id"].text(), target["iqn"].text()});
  }
  table.print("No targets. The first `rdmatgt export` makes one.");
}

void show_portals(Value result) {
  Table table({"PORTAL", "STATE", "?DEVICE", "ALUA", "?PROBLEM"});
  for (const Value portal : result["portals"].items()) {
    table.add(
        {portal["name"].text(), portal["listening"].flag() ? "listening" : "down",
         portal["device"].text(),
         fmt::format("{} (group {})", portal["alua_state"].text(), portal["alua_group"].text()),
         portal["problem"].text()});
  }
  table.print("No portals, so no host can connect. Add one with `rdmatgt portal set`.");
}

void show_exports(Value result) {
  Table table({"TARGET", ">LUN", "VOLUME", "HOSTS", "?READ-ONLY HOSTS"});
  for (const Value target : result["targets"].items()) {
    for (const Value lun : target["luns"].items()) {
      table.add({target["name"].text(), lun["lun"].text(), lun["volume"].text(),
                 lun["hosts"].text(), lun["read_only_hosts"].text()});
    }
  }
  table.print("Nothing is exported. Use `rdmatgt export VOLUME HOST`.");
}

// Reads each secret that is "-", and makes one for each user that has none. Gives those it made.
Result<Json> supply_secrets(Json& arguments) {
  Json made = Json::object();
  for (const std::string prefix : {"chap", "mutual_chap"}) {
    const std::string key = prefix + "_secret";
    if (arguments.value(key, "") == "-") {
      std::string line;
      if (!std::getline(std::cin, line)) return fail("standard input has no line for {}", key);
      arguments[key] = line.substr(0, line.find('\r'));
    } else if (!arguments.value(prefix + "_user", "").empty() && !arguments.contains(key) &&
               !arguments.contains(key + "_file")) {
      arguments[key] = made[key] = make_secret();
    }
  }
  return Result<Json>(tl::in_place, std::move(made));
}

Handler change_host(std::string method) {
  return [method = std::move(method)](Context& context, Json& arguments) -> Result<int> {
    for (const char* key : {"iqn", "srp_id", "address"}) {
      if (method == "host.update" && arguments.value(key, Json()) == Json::array({""}))
        arguments[key].clear();
    }
    auto made = supply_secrets(arguments);
    if (!made) return pass_on(made);
    auto plan = context.call(method, arguments);
    if (!plan) return pass_on(plan);
    if (Value(*plan)["applied"].flag()) plan->update(*made);
    if (context.json) {
      print_json(*plan);
      return kDone;
    }
    show_plan(Value(*plan));
    say_labelled("CHAP secret: ", Value(*plan)["chap_secret"].text());
    say_labelled("Mutual CHAP secret: ", Value(*plan)["mutual_chap_secret"].text());
    return kDone;
  };
}

Result<int> add_host(Context& context, Json& arguments) {
  if (!arguments.contains("iqn") && !arguments.contains("srp_id")) {
    return wrong_usage("a host needs --iqn (for iSER and iSCSI) or --srp-id; '*' is any name");
  }
  return change_host("host.add")(context, arguments);
}

Result<int> disconnect(Context& context, Json& arguments) {
  const std::string who = arguments["host"];
  const bool is_number =
      !who.empty() && who.size() < 19 && who.find_first_not_of("0123456789") == std::string::npos;
  // A host may have a number for its name.
  if (is_number && !context.call("hosts", {{"name", who}})) {
    arguments.erase("host");
    arguments["session"] = std::stoull(who);
  }
  return change("disconnect")(context, arguments);
}

std::vector<Parameter> host_names(Type name_type) {
  return {
      {"NAME", "name", name_type, "The host's name in the configuration", Count::kOne},
      {"--iqn", "iqn", Type::kText, "A name that it uses for iSER and iSCSI, or '*'", Count::kAny},
      {"--srp-id", "srp_id", Type::kText, "Its SRP port ID or port GUID, or '*'", Count::kAny},
      {"--address", "address", Type::kText, "Admit it only from this address or network",
       Count::kAny}};
}

std::vector<Parameter> chap_options() {
  return {{"--chap-user", "chap_user", Type::kText,
           "Require CHAP; with no secret, one is made and printed"},
          {"--chap-secret", "chap_secret", Type::kText,
           "- reads it from standard input, out of sight of ps"},
          {"--chap-secret-file", "chap_secret_file", Type::kPath,
           "A file that the daemon reads it from"},
          {"--mutual-chap-user", "mutual_chap_user", Type::kText,
           "The same three, for what the target proves"},
          {"--mutual-chap-secret", "mutual_chap_secret"},
          {"--mutual-chap-secret-file", "mutual_chap_secret_file", Type::kPath}};
}

std::vector<Command> host_changes() {
  const std::vector<Parameter> volumes = {
      {"--volume", "volumes", Type::kVolume, "Export this volume to it too", Count::kAny}};
  const std::string repeats = "Repeat an option to give several names, addresses or volumes.";
  return {{.name = "host add",
           .summary = "Add a host that may log in",
           .parameters = host_names(Type::kText) + volumes + chap_options(),
           .examples =
               {"host add node1 --iqn iqn.2027-01.com.example:node1 --chap-user node1 --volume db",
                "host add node2 --srp-id 0002c90300a1b2c3 --address 192.0.2.0/24"},
           .run = add_host,
           .details = repeats},
          {.name = "host allow",
           .summary = "Add to a host's names and addresses, or add the host",
           .parameters = host_names(Type::kHost) + volumes,
           .examples = {"host allow node1 --address 198.51.100.11"},
           .run = change("host.allow"),
           .details = repeats},
          {.name = "host update",
           .summary = "Replace a host's names, addresses or CHAP settings",
           .parameters = host_names(Type::kHost) + chap_options(),
           .examples = {"host update node1 --chap-user node1 --chap-secret - <secret.txt",
                        "host update node1 --chap-user '' --address ''"},
           .run = change_host("host.update"),
           .details = "An empty word ends CHAP, or empties a list. What is not given stays."},
          {.name = "host remove",
           .summary = "Remove a host, and end its sessions",
           .parameters = {{"NAME", "name", Type::kHost, "The host", Count::kOne}},
           .examples = {"host remove node1 --dry-run"},
           .run = change("host.remove")}};
}

Command limit_command(const std::string& kind, Type type, const std::string& example) {
  return {.name = "limit " + kind,
          .summary = fmt::format("Limit the IOPS and bandwidth of a {}", kind),
          .parameters = {{"NAME", kind, type, "The " + kind, Count::kOne},
                         {"--iops", "iops", Type::kNumber, "Commands a second; 0 lifts the limit"},
                         {"--bandwidth", "bytes_per_second", Type::kBandwidth,
                          "Bytes a second, such as 200M; 0 lifts the limit"}},
          .examples = {fmt::format("limit {} {} --iops 5000 --bandwidth 200M", kind, example),
                       fmt::format("limit {} {} --iops 0", kind, example)},
          .run = [](Context& context, Json& arguments) -> Result<int> {
            if (!arguments.contains("iops") && !arguments.contains("bytes_per_second")) {
              return wrong_usage("give --iops, --bandwidth or both");
            }
            return change("limit.set")(context, arguments);
          }};
}

std::vector<Command> export_changes() {
  const Parameter volume{"VOLUME", "volume", Type::kVolume, "The volume", Count::kOne};
  return {
      {.name = "export",
       .summary = "Give hosts a volume",
       .parameters = {volume,
                      {"HOST", "hosts", Type::kHost, "Who gets it", Count::kSome},
                      {"--read-only", "read_only", Type::kFlag, "These hosts may not write"},
                      {"--target", "target", Type::kTarget,
                       "Needed if there are several; made if missing"},
                      {"--lun", "lun", Type::kNumber, "The LUN (default: the lowest free)"}},
       .examples = {"export db node1 node2", "export db backup --read-only"},
       .run = change("export")},
      {.name = "unexport",
       .summary = "Take a volume away from hosts, at once",
       .parameters = {volume,
                      {"HOST", "hosts", Type::kHost, "Who loses it (default: every host)",
                       Count::kAny},
                      {"--target", "target", Type::kTarget, "Only through this target"}},
       .examples = {"unexport db node2", "unexport db --dry-run"},
       .run = change("unexport")},
      limit_command("host", Type::kHost, "backup"),
      limit_command("volume", Type::kVolume, "db"),
      {.name = "disconnect",
       .summary = "End a session, or all of a host's",
       .parameters = {{"WHO", "host", Type::kHost, "A session's ID, or a host's name",
                       Count::kOne}},
       .examples = {"disconnect 7", "disconnect node1"},
       .run = disconnect,
       .details = "The host may log in again. To keep it out, use `unexport` or `host remove`."}};
}

std::vector<Command> portal_changes() {
  const std::vector<Parameter> portal = {
      {"PROTOCOL",
       "protocol",
       Type::kText,
       "srp, iser, or iscsi for TCP",
       Count::kOne,
       {"srp", "iser", "iscsi"}},
      {"ADDRESS", "address", Type::kText, "An IP address of the daemon's machine", Count::kOne},
      {"--port", "port", Type::kNumber, "Default: 5555 for SRP, else 3260"}};
  const std::vector<Parameter> alua = {
      {"--alua-group", "alua_group", Type::kNumber, "Its port group"},
      {"--alua-state",
       "alua_state",
       Type::kText,
       "The state of that group",
       Count::kOptional,
       {"optimized", "non-optimized", "standby", "unavailable"}}};
  return {{.name = "portal set",
           .summary = "Listen on an address, or change a portal's ALUA state",
           .parameters = portal + alua,
           .examples = {"portal set iser 192.0.2.1",
                        "portal set iscsi 203.0.113.1 --alua-group 2 --alua-state non-optimized"},
           .run = change("portal.set")},
          {.name = "portal remove",
           .summary = "Stop listening on an address, and end its sessions",
           .parameters = portal,
           .examples = {"portal remove iscsi 203.0.113.1"},
           .run = change("portal.remove")}};
}

}  // namespace

Chapter access_commands() {
  Chapter chapter{"Access",
                  {{.name = "hosts",
                    .summary = "List the hosts",
                    .parameters = {{"NAME", "name", Type::kHost, "Only this one"}},
                    .examples = {"hosts"},
                    .run = query("hosts", show_hosts)},
                   {.name = "exports",
                    .summary = "List which hosts have which volume, as which LUN",
                    .examples = {"exports"},
                    .run = query("targets", show_exports)},
                   {.name = "targets",
                    .summary = "List the targets and the names that hosts know them by",
                    .examples = {"targets"},
                    .run = query("targets", show_targets)},
                   {.name = "portals",
                    .summary = "List the addresses that the daemon listens on",
                    .examples = {"portals"},
                    .run = query("portals", show_portals)}}};
  chapter.commands.push_back(alias("host list", chapter.commands[0]));
  for (const auto& changes : {host_changes(), export_changes(), portal_changes()}) {
    for (const Command& command : changes) chapter.commands.push_back(with_dry_run(command));
  }
  return chapter;
}

}  // namespace rdmatgt::cli
