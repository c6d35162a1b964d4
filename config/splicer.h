#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "config/syntax.h"

namespace rdmatgt::config {

// A table or array, with what it takes to write into it.
struct Place {
  static Place root(const Node& node) { return {&node, &node}; }
  Place enter(const Node& child) const;

  const Node* node = nullptr;
  const Node* home = nullptr;  // Where its keys are written: a header, brackets or the root.
  std::string prefix;          // The dotted way from `home`, as in "volume.db.".
  std::string path;            // As a header would name it.
};

struct Pair {
  std::string key;
  std::string literal;
};

std::string inline_table(const std::vector<Pair>& pairs);

// Gathers changes to a TOML text, and makes each in the style of its surroundings.
class Splicer {
 public:
  explicit Splicer(std::string_view text);

  void replace(const Node& value, const std::string& literal);
  void remove(const Place& parent, const Node& child);
  void add_pair(const Place& table, const Pair& pair);
  // To an array in brackets.
  void add_item(const Node& array, const std::string& literal);
  // Writes a section after the last one under `sibling`, or at the end if that is null.
  void add_section(const std::string& header, const std::vector<Pair>& pairs, const Node* sibling);

  std::string finish();

 private:
  // Of insertions at one place, keys come before the sections that would capture them.
  enum class Rank : uint8_t { kComma, kItem, kLine, kSection };
  struct Splice {
    size_t begin = 0;
    size_t end = 0;
    std::string text;
    Rank rank = Rank::kItem;
  };
  struct BracketEdit {
    std::set<const Node*> removed;
    std::vector<std::string> added;
  };
  struct Item {
    size_t begin = 0;
    size_t end = 0;
    size_t comma = 0;  // 0 if none follows.
    bool removed = false;
  };

  void cut(size_t begin, size_t end) { splices_.push_back({begin, end}); }
  void insert(size_t at, std::string text, Rank rank) {
    splices_.push_back({at, at, std::move(text), rank});
  }
  void remove_section(const Node& table);
  std::vector<Item> items_of(const Node& brackets, const BracketEdit& edit) const;
  void cut_item(const Item& item, bool in_tail);
  void edit_brackets(const Node& brackets, const BracketEdit& edit);

  size_t line_begin(size_t at) const;
  size_t next_line(size_t at) const;
  size_t skip_spaces(size_t at) const;
  size_t skip_gap(size_t at) const;
  size_t spaces_before(size_t at) const;
  bool starts_line(size_t at) const;
  bool is_blank_line(size_t begin) const;
  std::string indent_at(size_t at) const;
  size_t section_end(const Node& table) const;

  std::string_view text_;
  size_t first_;  // After the byte-order mark.
  std::string newline_;
  std::vector<Splice> splices_;
  std::map<const Node*, BracketEdit> bracket_edits_;
  std::map<std::string, std::vector<Pair>> missing_headers_;
  std::map<const Node*, size_t> group_ends_;
};

}  // namespace rdmatgt::config
