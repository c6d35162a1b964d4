#include <nlohmann/json.hpp>

#include "cli/commands.h"
#include "cli/completion.h"
#include "cli/output.h"
#include "cli/parser.h"

namespace rdmatgt::cli {
namespace {

// The daemon starts a complaint about a parameter with its name in the API.
void name_as_typed(const Command& command, std::string& message) {
  for (const Parameter& parameter : command.parameters) {
    if (!message.starts_with(parameter.key + " must ")) continue;
    if (parameter.type == Type::kDuration) message += " milliseconds";
    message.replace(0, parameter.key.size(), parameter.name);
  }
}

Result<int> run(const std::vector<std::string>& words, Context& context) {
  const std::vector<Chapter> chapters = all_commands();
  if (const char* socket = std::getenv("RDMATGT_SOCKET")) context.address.socket = socket;
  if (!words.empty() && words[0] == "--complete") {
    for (const std::string& word : complete(chapters, {words.begin() + 1, words.end()}, context)) {
      say("{}", word);
    }
    return kDone;
  }
  Json arguments = Json::object();
  const auto command = parse_command_line(chapters, words, context, arguments);
  if (!command) return pass_on(command);
  if (*command == nullptr) return kDone;
  auto outcome = (*command)->run(context, arguments);
  if (!outcome && is_wrong_usage(outcome.error()))
    name_as_typed(**command, outcome.error().message);
  return outcome;
}

int report(const Error& error, const Context& context) {
  if (context.json) print_json({{"error", {{"message", error.message}}}});
  complain("rdmatgt: " + error.message);
  return is_wrong_usage(error) ? kWrongUsage : kFailed;
}

}  // namespace
}  // namespace rdmatgt::cli

int main(int argc, char** argv) try {
  namespace cli = rdmatgt::cli;
  cli::Context context;
  const auto outcome = cli::run({argv + 1, argv + argc}, context);
  const int status = outcome ? *outcome : cli::report(outcome.error(), context);
  if (std::fflush(stdout) == 0 && std::ferror(stdout) == 0) return status;
  std::perror("rdmatgt: cannot write the output");
  return cli::kFailed;
} catch (const std::exception& error) {
  std::fprintf(stderr, "rdmatgt: %s\n", error.what());
  return 1;
}
