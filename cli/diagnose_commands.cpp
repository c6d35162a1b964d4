#include <fcntl.h>

#include <nlohmann/json.hpp>

#include "base/text.h"
#include "cli/commands.h"
#include "cli/daemon_process.h"
#include "cli/listings.h"
#include "cli/output.h"
#include "cli/units.h"

namespace rdmatgt::cli {
namespace {

constexpr const char* kSystemConfig = "/etc/rdmatgt/rdmatgt.toml";

void show_why(Value result) {
  say("{}", result["summary"].text());
  if (!result["problems"].items().empty()) say("");
  show_problems(result["problems"]);
  for (const Value event : result["events"].items()) {
    const uint64_t count = event["count"].integer();
    say("\n{}  {}{}", time_text(event["time_ms"].integer()), event["kind"].text(),
        count > 1 ? fmt::format(", {} times", count) : "");
    say_labelled("  ", event["message"].raw_text());
    say_labelled("  fix: ", event["fix"].raw_text());
  }
  const auto commands = result["commands"].items();
  if (!commands.empty()) say("\nIf you trust it, this lets it in:");
  for (const Value command : commands) say("  {}", command.text());
}

// Checks the machine and the file with no daemon running, and puts `why_not` first.
Result<Json> examine_without_daemon(const Error& why_not, const std::string& config_path) {
  const std::string& message = why_not.message;
  const size_t split = message.find("; ");
  Json findings =
      Json::array({{{"check", "daemon"},
                    {"severity", "error"},
                    {"message", message.substr(0, split)},
                    {"fix", split == std::string::npos ? "" : message.substr(split + 2)}}});
  std::vector<std::string> command = {find_daemon_program(), "--doctor"};
  if (!config_path.empty()) command.insert(command.end(), {"--config", config_path});
  auto report = api::Connection::spawn(command).and_then([](api::Connection connection) {
    return api::Client(std::move(connection)).receive(std::chrono::seconds(30));
  });
  if (report && report->is_object()) {
    for (Json& finding : (*report)["findings"]) findings.push_back(std::move(finding));
  } else {
    findings.push_back({{"check", "machine"},
                        {"severity", "error"},
                        {"message", "`rdmatgtd --doctor` could not check this machine: " +
                                        (report ? "it gave no answer" : report.error().message)},
                        {"fix", "install rdmatgtd beside rdmatgt, or on the PATH"}});
  }
  return Result<Json>(tl::in_place, Json{{"health", "error"}, {"findings", std::move(findings)}});
}

Result<Json> examine(Context& context, const Json& arguments) {
  auto report = context.call("doctor", {});
  if (report || !context.address.host.empty()) return report;
  const char* fallback = ::access(kSystemConfig, F_OK) == 0 ? kSystemConfig : "";
  return examine_without_daemon(report.error(), arguments.value("config", fallback));
}

Result<int> doctor(Context& context, Json& arguments) {
  const auto result = examine(context, arguments);
  if (!result) return pass_on(result);
  const Value report(*result);
  context.json ? print_json(*result) : show_problems(report["findings"]);
  return report["health"].text() == "error" ? kFailed : kDone;
}

Result<> write_new_file(const std::string& path, std::string_view contents) {
  const UniqueFd file(::open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
  if (!file) return fail_errno(errno, "cannot create {}", path);
  while (!contents.empty()) {
    const ssize_t count = ::write(file.get(), contents.data(), contents.size());
    if (count < 0) {
      const auto failure = fail_errno(errno, "cannot write {}", path);
      ::unlink(path.c_str());
      return failure;
    }
    contents.remove_prefix(count);
  }
  return {};
}

Result<int> bundle(Context& context, Json& arguments) {
  const auto evidence = context.call("bundle", {});
  if (!evidence) return pass_on(evidence);
  std::string stamp = time_text(now_ms());
  std::erase_if(stamp, [](char c) { return c == '-' || c == ':'; });
  std::ranges::replace(stamp, ' ', '-');
  const std::string path =
      arguments.value("file", context.json ? "-" : fmt::format("rdmatgt-bundle-{}.json", stamp));
  if (path == "-") {
    print_json(*evidence);
    return kDone;
  }
  if (const auto written = write_new_file(path, evidence->dump(1, ' ', true) + '\n'); !written) {
    return pass_on(written);
  }
  if (context.json) {
    print_json({{"file", path}});
  } else {
    say("Wrote {}. It holds names, addresses and paths, and no secrets.", printable(path));
  }
  return kDone;
}

}  // namespace

Chapter diagnose_commands() {
  return {
      "Diagnose",
      {{.name = "why",
        .summary = "Why a host was refused or cut off, and what would let it in",
        .parameters = {{"HOST", "host", Type::kHost,
                        "A host's name, or the IQN, SRP ID or address that it used", Count::kOne}},
        .examples = {"why node1", "why 192.0.2.11"},
        .run = query("why", show_why)},
       {.name = "connect-help",
        .summary = "The login commands and multipath settings for a host",
        .parameters = {{"HOST", "host", Type::kHost, "The host's name", Count::kOne}},
        .examples = {"connect-help node1"},
        .run = query("connect_help", show_connect_help)},
       {.name = "doctor",
        .summary = "Check the machine and the configuration, with a fix for each finding",
        .parameters = {{"--config", "config", Type::kFile,
                        fmt::format("The file to check if the daemon is down (default: {})",
                                    kSystemConfig)}},
        .examples = {"doctor", "doctor --config ./rdmatgt.toml"},
        .run = doctor,
        .details = "The exit status is 1 if any finding is an error."},
       {.name = "bundle",
        .summary = "Save the evidence for a support case, without secrets",
        .parameters = {{"FILE", "file", Type::kFile,
                        "A new file, or - (default: rdmatgt-bundle-DATE-TIME.json)"}},
        .examples = {"bundle", "bundle - | gzip >case.json.gz"},
        .run = bundle}}};
}

}  // namespace rdmatgt::cli
