#include "cli/completion.h"

#include <nlohmann/json.hpp>
#include <set>

#include "cli/arguments.h"

namespace rdmatgt::cli {
namespace {

using Words = std::vector<std::string>;

// What the words before the last have settled.
struct Progress {
  std::string name;  // The command's words so far, each with a space after it.
  const Command* command = nullptr;
  const Parameter* awaited = nullptr;  // An option that lacks its word.
  size_t positionals = 0;
};

const Command* find_command(const std::vector<Chapter>& chapters, const std::string& name) {
  for (const Chapter& chapter : chapters) {
    for (const Command& command : chapter.commands) {
      if (command.name + ' ' == name) return &command;
    }
  }
  return nullptr;
}

Progress follow(const std::vector<Chapter>& chapters, const Words& words, Context& context) {
  static const Parameter socket{"--socket", "", Type::kFile};
  static const Parameter host{"--host"};
  Progress progress;
  for (size_t i = 0; i + 1 < words.size(); ++i) {
    const std::string& word = words[i];
    if (word == "=") continue;  // bash splits --name=value in three.
    if (const Parameter* option = std::exchange(progress.awaited, nullptr)) {
      if (option == &socket) context.address.socket = word;
      if (option == &host) context.address.host = word;
    } else if (word == socket.name || word == host.name) {
      progress.awaited = word == socket.name ? &socket : &host;
    } else if (word.starts_with('-')) {
      if (progress.command == nullptr) continue;
      const auto& parameters = progress.command->parameters;
      const auto found = std::ranges::find(parameters, word, &Parameter::name);
      if (found != parameters.end() && found->type != Type::kFlag) progress.awaited = &*found;
    } else if (progress.command != nullptr) {
      ++progress.positionals;
    } else {
      progress.name += word + ' ';
      progress.command = find_command(chapters, progress.name);
    }
  }
  return progress;
}

Words values_for(const Parameter& parameter, Context& context) {
  const char* method = parameter.type == Type::kVolume   ? "volumes"
                       : parameter.type == Type::kHost   ? "hosts"
                       : parameter.type == Type::kTarget ? "targets"
                                                         : nullptr;
  if (method == nullptr || !context.address.host.empty()) return choices_of(parameter);
  const auto client = context.client();
  if (!client) return {};
  const auto listing = (*client)->call(method, {}, std::chrono::seconds(1));
  if (!listing) return {};
  Words names;
  for (const Value entry : Value(*listing)[method].items()) names.push_back(entry["name"].text());
  return names;
}

Words candidates(const std::vector<Chapter>& chapters, const Progress& progress, bool wants_option,
                 Context& context) {
  if (progress.awaited != nullptr) return values_for(*progress.awaited, context);
  if (progress.command == nullptr) {
    if (wants_option) return {"--help", "--host", "--json", "--socket", "--version"};
    Words names;
    for (const Chapter& chapter : chapters) {
      for (const Command& command : chapter.commands) {
        if (!command.name.starts_with(progress.name)) continue;
        const std::string rest = command.name.substr(progress.name.size());
        names.push_back(rest.substr(0, rest.find(' ')));
      }
    }
    return names;
  }
  Words options = {"--help", "--json"};
  size_t place = 0;
  for (const Parameter& parameter : progress.command->parameters) {
    if (parameter.is_option()) {
      options.push_back(parameter.name);
    } else if ((place++ == progress.positionals || parameter.is_list()) && !wants_option) {
      return values_for(parameter, context);
    }
  }
  return options;
}

}  // namespace

Words complete(const std::vector<Chapter>& chapters, const Words& words, Context& context) {
  const std::string start = words.empty() || words.back() == "=" ? "" : words.back();
  const Progress progress = follow(chapters, words, context);
  std::set<std::string> matches;
  for (std::string& word : candidates(chapters, progress, start.starts_with('-'), context)) {
    if (word.starts_with(start)) matches.insert(std::move(word));
  }
  return {matches.begin(), matches.end()};
}

}  // namespace rdmatgt::cli
