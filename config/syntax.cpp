#include "config/syntax.h"

#include <algorithm>
#include <boost/locale/utf.hpp>

#include "config/toml_library.h"

namespace rdmatgt::config {
namespace {

constexpr size_t kNone = std::string_view::npos;

bool contains(std::string_view text, std::string_view part) { return text.find(part) != kNone; }

// toml++ counts lines and characters; a splice needs bytes.
class Offsets {
 public:
  explicit Offsets(std::string_view text)
      : skipped_(text.starts_with(kByteOrderMark) ? kByteOrderMark.size() : 0), size_(text.size()) {
    size_t characters = 0;
    for (const char c : text.substr(skipped_)) {
      if ((c & 0xc0) == 0x80) {
        continuations_.push_back(characters);
        continue;
      }
      ++characters;
      if (c == '\n') line_starts_.push_back(characters);
    }
  }

  size_t of(toml::source_position position) const {
    if (!position || position.line > line_starts_.size()) return size_;
    const size_t characters = line_starts_[position.line - 1] + position.column - 1;
    const auto extra = std::ranges::upper_bound(continuations_, characters);
    return std::min(size_, skipped_ + characters + (extra - continuations_.begin()));
  }

 private:
  size_t skipped_;
  size_t size_;
  std::vector<size_t> line_starts_{0};
  std::vector<size_t> continuations_;  // For each, the characters that have begun before it.
};

size_t line_number(std::string_view text, size_t offset) {
  return 1 + std::ranges::count(text.substr(0, offset), '\n');
}

// The parser decodes ahead, so it would name the wrong line.
std::optional<Problem> check_encoding(std::string_view text) {
  for (const auto* at = text.begin(); at != text.end();) {
    const size_t offset = at - text.begin();
    const auto point = boost::locale::utf::utf_traits<char>::decode(at, text.end());
    if (point != 0 && boost::locale::utf::is_valid_codepoint(point)) continue;
    return Problem{.line = line_number(text, offset),
                   .cause = "this is not UTF-8 text",
                   .suggestion = "save the file as UTF-8, not as UTF-16 or in a code page"};
  }
  return std::nullopt;
}

// Gives the place of the last byte of the string that starts at `at`.
size_t skip_string(std::string_view text, size_t at) {
  const char quote = text[at];
  const std::string triple(3, quote);
  const std::string_view closer(triple.data(), text.substr(at, 3) == triple ? 3 : 1);
  for (at += closer.size(); at < text.size(); ++at) {
    if (quote == '"' && text[at] == '\\') {
      ++at;
    } else if (text.substr(at, closer.size()) == closer) {
      return closer.size() == 1 ? at : std::min(text.find_first_not_of(quote, at), text.size()) - 1;
    }
  }
  return text.size();
}

// The parser recurses on each part of a dotted name, and searches a list of all dotted tables.
std::optional<Problem> check_bounds(std::string_view text) {
  size_t depth = 0;
  size_t parts = 0;
  size_t dots = 0;
  for (size_t at = 0; at < text.size(); ++at) {
    const char c = text[at];
    if (c == '"' || c == '\'') at = skip_string(text, at);
    if (c == '#') at = std::min(text.find('\n', at), text.size()) - 1;
    if (c == '[' || c == '{') ++depth;
    if ((c == ']' || c == '}') && depth > 0) --depth;
    if (c == '=' || c == ',' || c == '\n') parts = 0;
    if (c == '.' && parts++ == 0) ++dots;
    if (depth <= kNestingMax && parts < kNestingMax && dots <= kDottedNamesMax) continue;
    return Problem{
        .line = line_number(text, at),
        .cause = dots > kDottedNamesMax
                     ? fmt::format("the file has more than {} dotted names", kDottedNamesMax)
                     : fmt::format("this is nested more than {} levels deep", kNestingMax)};
  }
  return std::nullopt;
}

// The parser quotes what it saw, which may be part of a secret.
std::string without_values(std::string_view description) {
  if (const size_t colon = description.find(": "); colon != kNone) {
    description.remove_prefix(colon + 2);
  }
  if (description.starts_with("cannot ")) return std::string(description);
  description = description.substr(0, description.find(", saw"));
  const size_t quote = description.find('\'');
  if (description.starts_with("expected") || quote == kNone) return std::string(description);
  return fmt::format("{}...{}", description.substr(0, quote),
                     description.substr(description.rfind('\'') + 1));
}

std::string_view line_at(std::string_view text, size_t offset) {
  const size_t begin = offset == 0 ? 0 : text.rfind('\n', offset - 1) + 1;
  return text.substr(begin, text.find('\n', begin) - begin);
}

std::string advice_for(std::string_view description, std::string_view line) {
  line.remove_prefix(std::min(line.find_first_not_of(" \t"), line.size()));
  if (contains(description, "redefine")) return "give each key and each [section] once";
  if (contains(description, "'\\r'") || contains(description, "after '\\r'")) {
    return "end lines with LF or CRLF";
  }
  line = line.substr(0, line.find('#'));
  for (const std::string_view quote : {"“", "”", "‘", "’"}) {
    if (contains(line, quote)) return "use straight quotes (\") in place of curly ones";
  }
  if (contains(line, "\u00a0")) return "replace the no-break space with a plain one";
  if (line.starts_with("```")) return "remove the ``` lines that came with the pasted text";
  if (line.starts_with(';') || line.starts_with("//")) return "start a comment with #";
  if (contains(description, "escape")) return "put text with a backslash in 'single quotes'";
  if (contains(description, "parsing string")) return "close the quotes on the same line";
  if (contains(description, "inline table")) {
    return "keep { ... } on one line, with commas between its keys and none after the last";
  }
  if (contains(description, "array")) return "write a list as [\"one\", \"two\"]";
  if (contains(description, "table header"))
    return "write a section as [volume.NAME] or [[portal]]";
  return "write key = value, with text, sizes, addresses and IDs in \"double quotes\"";
}

// How many keys a header such as [a."b.c"] has.
size_t count_keys(std::string_view header) {
  size_t keys = 1;
  for (size_t at = 0; at < header.size() && header[at] != ']'; ++at) {
    if (header[at] == '.') ++keys;
    if (header[at] == '"' || header[at] == '\'') at = skip_string(header, at);
  }
  return keys;
}

Node convert(const toml::node& source, size_t depth, std::string_view text,
             const Offsets& offsets) {
  Node node{.form = Node::Form::kValue,
            .line = source.source().begin.line,
            .begin = offsets.of(source.source().begin),
            .end = offsets.of(source.source().end)};
  if (const auto* table = source.as_table()) {
    node.children.reserve(table->size());
    for (const auto& [key, child] : *table) {
      node.children.push_back(convert(child, depth + 1, text, offsets));
      node.children.back().key = key.str();
    }
    if (table->is_inline()) return node;
    // An implied table has the position of the dotted key, or longer header, that first named it.
    const std::string_view rest = text.substr(node.begin);
    const bool has_header = depth > 0 && rest.starts_with('[') && count_keys(rest) == depth;
    node.form = has_header ? Node::Form::kHeader : Node::Form::kImplied;
  } else if (const auto* array = source.as_array()) {
    node.kind = Node::Kind::kArray;
    node.children.reserve(array->size());
    for (const auto& child : *array) node.children.push_back(convert(child, depth, text, offsets));
    if (!array->empty() && node.children[0].form == Node::Form::kHeader) {
      node.form = Node::Form::kImplied;
    }
  } else if (const auto* string = source.as_string()) {
    node.kind = Node::Kind::kString;
    node.text = string->get();
  } else {
    node.kind = source.is_integer()   ? Node::Kind::kInteger
                : source.is_boolean() ? Node::Kind::kBoolean
                                      : Node::Kind::kOther;
    node.text = text.substr(node.begin, node.end - node.begin);
    if (source.is_integer()) node.integer = source.as_integer()->get();
  }
  return node;
}

}  // namespace

const Node* Node::find(std::string_view name) const {
  if (kind != Kind::kTable) return nullptr;
  const auto found = std::ranges::lower_bound(children, name, {}, &Node::key);
  return found != children.end() && found->key == name ? &*found : nullptr;
}

tl::expected<Node, Problem> parse_toml(std::string_view text) {
  if (auto problem = check_encoding(text)) return tl::unexpected(std::move(*problem));
  if (auto problem = check_bounds(text)) return tl::unexpected(std::move(*problem));
  const Offsets offsets(text);
  try {
    return convert(toml::parse(text), 0, text, offsets);
  } catch (const toml::parse_error& error) {
    const toml::source_position place = error.source().begin;
    return tl::unexpected(
        Problem{.line = place.line,
                .cause = fmt::format("this is not valid TOML at column {}: {}", place.column,
                                     without_values(error.description())),
                .suggestion = advice_for(error.description(), line_at(text, offsets.of(place)))});
  }
}

std::string string_literal(std::string_view text) {
  std::string literal = "\"";
  for (const char c : text) {
    if (c == '"' || c == '\\') literal += '\\';
    if (static_cast<uint8_t>(c) < ' ' || c == '\x7f') {
      literal += fmt::format("\\u{:04x}", static_cast<int>(c));
    } else {
      literal += c;
    }
  }
  return literal + '"';
}

std::string key_literal(std::string_view key) {
  const bool bare = !key.empty() && std::ranges::all_of(key, [](unsigned char c) {
    return std::isalnum(c) != 0 || c == '_' || c == '-';
  });
  return bare ? std::string(key) : string_literal(key);
}

}  // namespace rdmatgt::config
