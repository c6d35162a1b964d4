#include "cli/arguments.h"

#include <fmt/format.h>

#include <charconv>
#include <nlohmann/json.hpp>

#include "base/text.h"
#include "cli/units.h"
#include "config/spelling.h"

namespace rdmatgt::cli {
namespace {

Result<uint64_t> parse_number(std::string_view word) {
  uint64_t number = 0;
  const auto [end, error] = std::from_chars(word.begin(), word.end(), number);
  if (error != std::errc() || end != word.end()) return fail("\"{}\" is not a whole number", word);
  return number;
}

template <class T>
Result<> store(const Result<T>& value, Json& slot) {
  if (!value) return pass_on(value);
  slot = *value;
  return {};
}

Result<> convert(const Parameter& parameter, const std::string& word, const Context& context,
                 Json& slot) {
  const std::vector<std::string> choices = choices_of(parameter);
  const std::string text = choices.empty() ? word : ascii_lower(word);
  if (!choices.empty() && std::ranges::find(choices, text) == choices.end()) {
    return fail("\"{}\" is none of {}", word, fmt::join(choices, ", "));
  }
  switch (parameter.type) {
    case Type::kFlag:
    case Type::kOnOff: return store<bool>(text != "off", slot);
    case Type::kNumber: return store(parse_number(text), slot);
    case Type::kSize: return store(config::parse_size(text), slot);
    case Type::kBandwidth: return store(config::parse_bandwidth(text), slot);
    case Type::kDuration: return store(parse_duration(text), slot);
    case Type::kMoment: return store(parse_moment(text, now_ms()), slot);
    case Type::kPath: return store(daemon_path(context, text), slot);
    default: return store<std::string>(text, slot);
  }
}

}  // namespace

Result<> add_argument(const Parameter& parameter, const std::vector<std::string>& words,
                      const Context& context, Json& arguments) {
  if (words.size() > 1 && !parameter.is_list() && parameter.type != Type::kFlag) {
    return fail("{} is given more than once", parameter.name);
  }
  for (const std::string& word : words) {
    // Or a forgotten value would swallow the --dry-run after it.
    if (parameter.is_option() && word.starts_with("--"))
      return fail("{} needs a value", parameter.name);
    if (parameter.type != Type::kFile && !is_utf8(word))
      return fail("{} is not UTF-8", parameter.name);
    Json& slot =
        parameter.is_list() ? arguments[parameter.key].emplace_back() : arguments[parameter.key];
    if (const auto converted = convert(parameter, word, context, slot); !converted) {
      return fail("{}: {}", parameter.name, converted.error().message);
    }
  }
  return {};
}

std::vector<std::string> choices_of(const Parameter& parameter) {
  if (parameter.type == Type::kOnOff) return {"on", "off"};
  return parameter.choices;
}

std::string placeholder(const Parameter& parameter) {
  const std::vector<std::string> choices = choices_of(parameter);
  if (!choices.empty()) return fmt::format("{}", fmt::join(choices, "|"));
  switch (parameter.type) {
    case Type::kNumber: return "N";
    case Type::kSize: return "SIZE";
    case Type::kBandwidth: return "RATE";
    case Type::kDuration:
    case Type::kMoment: return "TIME";
    case Type::kFile:
    case Type::kPath: return "PATH";
    case Type::kVolume:
    case Type::kHost:
    case Type::kTarget: return "NAME";
    default: return "TEXT";
  }
}

}  // namespace rdmatgt::cli
