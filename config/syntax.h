#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "config/problem.h"

// A TOML text as a tree that knows where each part stands.
namespace rdmatgt::config {

constexpr size_t kNestingMax = 16;
constexpr size_t kDottedNamesMax = 65536;
constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";

struct Node {
  enum class Kind : uint8_t { kTable, kArray, kString, kInteger, kBoolean, kOther };
  enum class Form : uint8_t {
    kValue,    // It stands after "=", or in brackets.
    kHeader,   // A table under [name] or [[name]].
    kImplied,  // The root, a run of [[name]], or a table that a dotted name passes through.
  };

  const Node* find(std::string_view name) const;

  Kind kind = Kind::kTable;
  Form form = Form::kImplied;
  std::string key;
  std::string text;  // A string's contents, or another scalar as it is written.
  int64_t integer = 0;
  std::vector<Node> children;  // A table's are sorted by key.
  size_t line = 0;
  size_t begin = 0;  // The bytes of the value, or of the header.
  size_t end = 0;
};

// The problem has no file name, and quotes no value.
tl::expected<Node, Problem> parse_toml(std::string_view text);

std::string string_literal(std::string_view text);
std::string key_literal(std::string_view key);  // Quoted only where needed.

}  // namespace rdmatgt::config
