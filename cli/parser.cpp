#include "cli/parser.h"

#include <CLI/CLI.hpp>

#include "cli/arguments.h"
#include "config/spelling.h"

namespace rdmatgt::cli {
namespace {

constexpr const char* kFooter = R"(Examples:
  rdmatgt serve disk.img
  rdmatgt volume create db /srv/db.img --size 100G
  rdmatgt host add node1 --iqn iqn.2027-01.com.example:node1 --volume db
  rdmatgt --host root@storage1 status

`rdmatgt COMMAND --help` has more. Exit status: 0 done, 1 refused or failed, 2 wrong usage.)";

// One command as CLI11 knows it, and the words that each of its parameters has got.
struct Leaf {
  const Command* command = nullptr;
  CLI::App* app = nullptr;
  std::vector<CLI::Option*> options;
};

void add_global_options(CLI::App& app, Context& context, const std::string& group) {
  app.add_option("--socket", context.address.socket,
                 fmt::format("The daemon's control socket (default: $RDMATGT_SOCKET, or {})",
                             api::kDefaultSocket))
      ->type_name("PATH")
      ->group(group);
  app.add_flag("--json", context.json, "Print JSON, for scripts")->group(group);
}

CLI::Option* add_parameter(CLI::App& app, const Parameter& parameter) {
  if (parameter.type == Type::kFlag) {
    return app.add_flag(parameter.name)->description(parameter.help)->disable_flag_override();
  }
  CLI::Option* option = app.add_option(parameter.name)->description(parameter.help);
  option->required(parameter.count == Count::kOne || parameter.count == Count::kSome);
  if (parameter.is_list()) option->take_all();
  if (parameter.is_list() && !parameter.is_option()) option->expected(1, -1)->allow_extra_args();
  if (!parameter.is_option()) return option->option_text(" ");
  return option->option_text(placeholder(parameter) +
                             (option->get_required() ? " (required)" : ""));
}

Leaf add_command(CLI::App& root, const std::string& title, const Command& command,
                 Context& context) {
  CLI::App* parent = &root;
  const size_t space = command.name.find(' ');
  const std::string word = command.name.substr(space + 1);
  if (space != std::string::npos) {
    const std::string family = command.name.substr(0, space);
    const auto found =
        root.get_subcommands([&](CLI::App* app) { return app->get_name() == family; });
    parent = found.empty() ? root.add_subcommand(family)->group(title)->footer("") : found[0];
    parent->description(parent->get_description() + (found.empty() ? "" : ", ") + word);
    parent->require_subcommand(0, 1);
  }
  Leaf leaf{&command, parent->add_subcommand(word, command.summary)};
  leaf.app->group(parent == &root ? title : "Commands");
  for (const Parameter& parameter : command.parameters) {
    leaf.options.push_back(add_parameter(*leaf.app, parameter));
  }
  add_global_options(*leaf.app, context, "");
  std::string footer = command.details.empty() ? "Examples:" : command.details + "\n\nExamples:";
  for (const std::string& example : command.examples) footer += "\n  rdmatgt " + example;
  leaf.app->footer(footer);
  return leaf;
}

// The innermost command that the words have named, with the way to it.
std::pair<CLI::App*, std::string> innermost(CLI::App& root) {
  CLI::App* app = &root;
  std::string path = "rdmatgt";
  while (!app->get_subcommands().empty()) {
    app = app->get_subcommands()[0];
    path += ' ' + app->get_name();
  }
  return {app, path};
}

std::string explain_stray_word(CLI::App& app, const std::string& word) {
  if (word == "--host" || word.starts_with("--host=")) {
    return "--host is not an option here: it names the daemon's machine, and goes before the "
           "command";
  }
  const bool is_option = word.starts_with('-');
  std::vector<std::string> names;
  if (is_option) {
    for (const CLI::Option* option : app.get_options()) {
      if (option->nonpositional()) names.push_back("--" + option->get_single_name());
    }
  } else {
    for (const CLI::App* command : app.get_subcommands({})) names.push_back(command->get_name());
    if (names.empty()) return fmt::format("\"{}\" is one word too many", word);
  }
  const std::string name = word.substr(0, word.find('='));
  const std::string hint = config::suggest(name, {names.begin(), names.end()});
  return fmt::format("there is no {} \"{}\"{}{}", is_option ? "option" : "command", name,
                     hint.empty() ? "" : "; ", hint);
}

}  // namespace

Result<const Command*> parse_command_line(const std::vector<Chapter>& chapters,
                                          const std::vector<std::string>& words, Context& context,
                                          Json& arguments) {
  CLI::App root("Administers rdmatgtd, the block storage target for SRP, iSER and iSCSI.",
                "rdmatgt");
  root.require_subcommand(0, 1)->footer(kFooter);
  root.get_formatter()->column_width(32);
  root.get_formatter()->label("SUBCOMMAND", "COMMAND");
  root.get_formatter()->label("Positionals", "Arguments");
  root.set_version_flag("--version", "rdmatgt " RDMATGT_VERSION);
  add_global_options(root, context, "Options");
  root.add_option("--host", context.address.host, "Reach the daemon on that machine, through ssh")
      ->type_name("[USER@]MACHINE");
  std::vector<Leaf> leaves;
  for (const Chapter& chapter : chapters) {
    for (const Command& command : chapter.commands) {
      leaves.push_back(add_command(root, chapter.title, command, context));
    }
  }

  std::vector<std::string> reversed(words.rbegin(), words.rend());
  if (!words.empty() && words[0] == "help") {
    reversed.pop_back();
    reversed.insert(reversed.begin(), "--help");
  }
  std::string mistake = "name a command";
  try {
    root.parse(std::move(reversed));
    for (const Leaf& leaf : leaves) {
      if (!leaf.app->parsed()) continue;
      Result<> outcome;
      for (size_t i = 0; i < leaf.options.size() && outcome; ++i) {
        outcome = add_argument(leaf.command->parameters[i], leaf.options[i]->results(), context,
                               arguments);
      }
      if (outcome) return leaf.command;
      mistake = outcome.error().message;
    }
  } catch (const CLI::CallForHelp&) {
    const auto [app, path] = innermost(root);
    std::cout << app->help(app == &root ? "" : path.substr(0, path.rfind(' ')));
    return nullptr;
  } catch (const CLI::Success& success) {
    root.exit(success);
    return nullptr;
  } catch (const CLI::ArgumentMismatch& error) {
    mistake = error.what();
    if (mistake.ends_with(" missing"))
      mistake = mistake.substr(0, mistake.find(':')) + " needs a value";
  } catch (const CLI::ParseError& error) {
    const auto stray = root.remaining(true);
    mistake = stray.empty() ? error.what() : explain_stray_word(*innermost(root).first, stray[0]);
  }
  const auto [app, path] = innermost(root);
  if (app != &root && !app->get_subcommands({}).empty() && root.remaining(true).empty()) {
    mistake = "name one of: " + app->get_description();
  }
  return wrong_usage(fmt::format("{}\nSee `{} --help`.", mistake, path));
}

}  // namespace rdmatgt::cli
