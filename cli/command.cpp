#include "cli/command.h"

#include <filesystem>
#include <nlohmann/json.hpp>

#include "cli/output.h"
#include "cli/units.h"
#include "config/rbd_path.h"

namespace rdmatgt::cli {
namespace {

using namespace std::chrono_literals;

// The daemon sends progress while it works, so this much silence means that it has stopped.
constexpr auto kPatience = 15s;

}  // namespace

void show_plan(Value plan) {
  const auto changes = plan["changes"].items();
  const auto sessions = plan["sessions"].items();
  const bool applied = plan["applied"].flag();
  for (const Value change : changes) say("{}", change["text"].text());
  for (const Value session : sessions) {
    say("  session {} of {} ({}): {}", session["session"].text(), session["host"].text(),
        session["transport"].text(), session["effect"].text());
  }
  for (const Value warning : plan["warnings"].items())
    say_labelled("warning: ", warning.raw_text());
  if (changes.empty() && sessions.empty()) return say("Nothing to change.");
  if (applied) return say("Done.");
  if (const std::string hosts = plan["hosts"].text(); !hosts.empty())
    say("Hosts touched: {}.", hosts);
  say("Nothing was changed: this is the plan for revision {}, and it touches {}.",
      plan["revision"].text(), count_text(sessions.size(), "session"));
}

Result<api::Client*> Context::client() {
  if (!client_) {
    auto connection = api::Connection::open(address);
    if (!connection) return pass_on(connection);
    client_.emplace(std::move(*connection));
  }
  return &*client_;
}

Result<Json> Context::call(std::string_view method, Json params) {
  // ssh may ask for a password before the first answer.
  const bool logs_in = !address.host.empty() && !client_;
  const auto connected = client();
  if (!connected) return pass_on(connected);
  uint64_t next_report_ms = 1000;
  const auto show_progress = [&](const std::string& name, const Json& notification) {
    const Value progress(notification);
    const uint64_t elapsed_ms = progress["elapsed_ms"].integer();
    if (name != "progress" || elapsed_ms < next_report_ms || method == "statistics") return;
    next_report_ms = elapsed_ms + std::min<uint64_t>(elapsed_ms, 10'000);
    complain(fmt::format("[{} s] {}", elapsed_ms / 1000, progress["message"].text()));
  };
  auto result = (*connected)
                    ->call(method, std::move(params), logs_in ? api::Client::Patience() : kPatience,
                           show_progress);
  if (!result && result.error().code == api::kMethodNotFound) {
    return fail("this daemon does not offer \"{}\"; it may be older than this program", method);
  }
  return result;
}

tl::unexpected<Error> wrong_usage(std::string message) {
  return tl::unexpected(Error{std::move(message), api::kInvalidParams});
}

bool is_wrong_usage(const Error& error) { return error.code == api::kInvalidParams; }

Handler query(std::string method, std::function<void(Value)> show) {
  return [method = std::move(method), show = std::move(show)](Context& context,
                                                              Json& arguments) -> Result<int> {
    const auto result = context.call(method, arguments);
    if (!result) return pass_on(result);
    context.json ? print_json(*result) : show(Value(*result));
    return kDone;
  };
}

Handler change(std::string method) { return query(std::move(method), show_plan); }

Command with_dry_run(Command command) {
  command.parameters.push_back({"--dry-run", "dry_run", Type::kFlag,
                                "Show the plan and whom it touches, and change nothing"});
  command.parameters.push_back({"--revision", "revision", Type::kText,
                                "Refuse if the configuration has changed since that plan"});
  return command;
}

Command alias(std::string name, Command command) {
  for (std::string& example : command.examples) example.replace(0, command.name.size(), name);
  command.name = std::move(name);
  return command;
}

std::vector<Parameter> operator+(std::vector<Parameter> first,
                                 const std::vector<Parameter>& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

Result<std::string> daemon_path(const Context& context, const std::string& path) {
  if (path.starts_with('/') || config::is_rbd_path(path)) return path;
  if (!context.address.host.empty()) {
    return wrong_usage(
        fmt::format("\"{}\" is a path on {}; write it in full", path, context.address.host));
  }
  std::error_code error;
  const auto whole =
      std::filesystem::absolute(path.starts_with("./") ? path.substr(2) : path, error);
  if (error) return wrong_usage(fmt::format("\"{}\" is no path: {}", path, error.message()));
  return whole.string();
}

}  // namespace rdmatgt::cli
