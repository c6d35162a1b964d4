#include <nlohmann/json.hpp>

#include "base/files.h"
#include "cli/commands.h"
#include "cli/output.h"
#include "cli/units.h"
#include "config/edit.h"

namespace rdmatgt::cli {
namespace {

std::string summary_of(const config::Config& config) {
  size_t luns = 0;
  for (const config::Target& target : config.targets) luns += target.luns.size();
  return fmt::format("{}, {}, {}, {}, {}", count_text(config.portals.size(), "portal"),
                     count_text(config.volumes.size(), "volume"),
                     count_text(config.hosts.size(), "host"),
                     count_text(config.targets.size(), "target"), count_text(luns, "LUN"));
}

Json problems_json(const config::Problems& problems) {
  Json list = Json::array();
  for (const config::Problem& problem : problems) {
    list.push_back({{"file", problem.file},
                    {"line", problem.line},
                    {"cause", problem.cause},
                    {"suggestion", problem.suggestion}});
  }
  return list;
}

// As a failed copy or a wrong redirection leaves it.
bool is_blank(const std::string& text) {
  return text.find_first_not_of(" \t\r\n") == std::string::npos;
}

Result<int> check(Context& context, Json& arguments) {
  const auto document = config::load_file(arguments["file"]);
  if (!document) {
    if (context.json) print_json({{"valid", false}, {"problems", problems_json(document.error())}});
    complain(config::to_error(document.error()).message);
    return kFailed;
  }
  if (is_blank(document->text))
    complain("rdmatgt: warning: the file is empty, so it serves nothing");
  const std::string understood = config::redacted_text(document->config);
  if (context.json) {
    print_json({{"valid", true}, {"problems", Json::array()}, {"understood", understood}});
  } else if (!arguments.contains("quiet")) {
    if (!understood.empty()) say("# What was understood, without the defaults:\n\n{}", understood);
    say("# Valid: {}.", summary_of(document->config));
  }
  return kDone;
}

Result<int> apply_file(Context& context, Json& arguments) {
  const std::string path = arguments["file"];
  arguments.erase("file");
  const auto text = read_file(path, config::kFileBytesMax);
  if (!text) return pass_on(text);
  // JSON would replace bytes that are not UTF-8, and the daemon would install the result.
  if (!is_utf8(*text))
    return tl::unexpected(config::to_error(config::load_text(*text, path).error()));
  if (is_blank(*text) && !arguments.contains("force") && !arguments.contains("dry_run")) {
    return fail("{} is empty, so it would end every export; if that is meant, add --force", path);
  }
  arguments["text"] = *text;
  if (context.address.host.empty()) {
    const auto whole_path = daemon_path(context, path);
    if (!whole_path) return pass_on(whole_path);
    arguments["path"] = *whole_path;
  }
  return change("config.apply")(context, arguments);
}

Result<int> plan(Context& context, Json& arguments) {
  arguments["dry_run"] = true;
  return apply_file(context, arguments);
}

void show_config(Value result) {
  say("The daemon runs revision {} of {}.", result["revision"].text(), result["path"].text());
  if (result["file_differs"].flag()) {
    say("The file has edits that are not applied: `rdmatgt reload --dry-run` shows them.");
  }
  if (result["can_roll_back"].flag()) say("`rdmatgt rollback` returns to the one before.");
}

}  // namespace

Chapter config_commands() {
  const Parameter file{"FILE", "file", Type::kFile, "A configuration file", Count::kOne};
  const Parameter force{"--force", "force", Type::kFlag,
                        "Overwrite edits to the daemon's file that were never applied"};
  return {
      "Configuration",
      {{.name = "check",
        .summary = "Validate a file with no daemon, and show what it means",
        .parameters = {file, {"--quiet", "quiet", Type::kFlag, "Print only problems"}},
        .examples = {"check /etc/rdmatgt/rdmatgt.toml"},
        .run = check},
       {.name = "plan",
        .summary = "Show what a file would change, and which sessions that touches",
        .parameters = {file},
        .examples = {"plan new.toml"},
        .run = plan},
       with_dry_run({.name = "apply",
                     .summary = "Install a file as the daemon's own: all of it or none",
                     .parameters = {file, force},
                     .examples = {"apply new.toml", "apply new.toml --revision b91478fe8ecabc20"},
                     .run = apply_file}),
       with_dry_run({.name = "reload",
                     .summary = "Apply the daemon's own file again, as SIGHUP does",
                     .examples = {"reload --dry-run", "reload"},
                     .run = change("config.reload")}),
       with_dry_run({.name = "rollback",
                     .summary = "Return to the configuration that ran before",
                     .parameters = {force},
                     .examples = {"rollback --dry-run", "rollback"},
                     .run = change("config.rollback"),
                     .details = "It never shrinks, deletes or overwrites a volume."}),
       {.name = "config",
        .summary = "Show which file and revision the daemon runs",
        .examples = {"config"},
        .run = query("config.get", show_config)}}};
}

}  // namespace rdmatgt::cli
