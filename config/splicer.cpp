#include "config/splicer.h"

#include <algorithm>

namespace rdmatgt::config {
namespace {

using Form = Node::Form;
constexpr size_t kNone = std::string_view::npos;

// The values that are written in the node's own section or brackets, through dotted keys too.
void gather_values(const Node& node, std::vector<const Node*>& values) {
  for (const Node& child : node.children) {
    if (child.form == Form::kValue) values.push_back(&child);
    if (child.form == Form::kImplied) gather_values(child, values);
  }
}

std::vector<const Node*> values_of(const Node& node) {
  std::vector<const Node*> values;
  gather_values(node, values);
  std::ranges::sort(values, {}, &Node::begin);
  return values;
}

const Node* last_header(const Node& node) {
  const Node* last = node.form == Form::kHeader ? &node : nullptr;
  for (const Node& child : node.children) {
    const Node* header = child.form == Form::kValue ? nullptr : last_header(child);
    if (header != nullptr && (last == nullptr || header->begin > last->begin)) last = header;
  }
  return last;
}

}  // namespace

Place Place::enter(const Node& child) const {
  const bool is_item = node->kind == Node::Kind::kArray;
  const std::string key = key_literal(child.key);
  const std::string child_path = is_item ? path : path.empty() ? key : path + '.' + key;
  if (child.form == Form::kImplied) return {&child, home, prefix + key + '.', child_path};
  return {&child, &child, "", child_path};
}

std::string inline_table(const std::vector<Pair>& pairs) {
  std::string text;
  for (const Pair& pair : pairs) {
    text += fmt::format("{}{} = {}", text.empty() ? "{ " : ", ", pair.key, pair.literal);
  }
  return text.empty() ? "{}" : text + " }";
}

Splicer::Splicer(std::string_view text)
    : text_(text),
      first_(text.starts_with(kByteOrderMark) ? kByteOrderMark.size() : 0),
      newline_(text.substr(0, next_line(0)).ends_with("\r\n") ? "\r\n" : "\n") {}

size_t Splicer::line_begin(size_t at) const {
  return at <= first_ ? first_ : std::max(first_, text_.rfind('\n', at - 1) + 1);
}

size_t Splicer::next_line(size_t at) const {
  const size_t newline = text_.find('\n', at);
  return newline == kNone ? text_.size() : newline + 1;
}

size_t Splicer::skip_spaces(size_t at) const {
  return std::min(text_.find_first_not_of(" \t", at), text_.size());
}

// Spaces, line ends and comments inside brackets.
size_t Splicer::skip_gap(size_t at) const {
  at = text_.find_first_not_of(" \t\r\n", at);
  while (text_[at] == '#') at = text_.find_first_not_of(" \t\r\n", next_line(at));
  return at;
}

size_t Splicer::spaces_before(size_t at) const {
  return at == 0 ? 0 : text_.find_last_not_of(" \t", at - 1) + 1;
}

bool Splicer::starts_line(size_t at) const {
  at = spaces_before(at);
  return at <= first_ || text_[at - 1] == '\n';
}

bool Splicer::is_blank_line(size_t begin) const {
  const size_t at = skip_spaces(begin);
  return at == text_.size() || text_[at] == '\r' || text_[at] == '\n';
}

std::string Splicer::indent_at(size_t at) const {
  const size_t begin = line_begin(at);
  return std::string(text_.substr(begin, skip_spaces(begin) - begin));
}

size_t Splicer::section_end(const Node& table) const {
  const auto values = values_of(table);
  return next_line(values.empty() ? table.end : values.back()->end);
}

void Splicer::replace(const Node& value, const std::string& literal) {
  splices_.push_back({value.begin, value.end, literal});
}

void Splicer::remove(const Place& parent, const Node& child) {
  if (child.form != Form::kValue) {
    if (child.form == Form::kHeader) remove_section(child);
    const Place place = parent.enter(child);
    for (const Node& part : child.children) remove(place, part);
  } else if (parent.home->form == Form::kValue) {
    bracket_edits_[parent.home].removed.insert(&child);
  } else {
    cut(line_begin(child.begin), next_line(child.end));
  }
}

// Comments above and below it stay. One of two blank lines that would meet goes with it.
void Splicer::remove_section(const Node& table) {
  const size_t begin = line_begin(table.begin);
  const size_t end = section_end(table);
  const size_t above = begin > first_ ? line_begin(begin - 1) : begin;
  cut(is_blank_line(above) && is_blank_line(end) ? above : begin, end);
}

void Splicer::add_pair(const Place& table, const Pair& pair) {
  const std::string statement = fmt::format("{}{} = {}", table.prefix, pair.key, pair.literal);
  if (table.home->form == Form::kValue) return add_item(*table.home, statement);
  const auto values = values_of(*table.node);
  if (values.empty() && table.node->form != Form::kHeader) {
    return missing_headers_[table.path].push_back(pair);
  }
  const Node& last = values.empty() ? *table.node : *values.back();
  insert(next_line(last.end), indent_at(last.begin) + statement + '\n', Rank::kLine);
}

void Splicer::add_item(const Node& array, const std::string& literal) {
  bracket_edits_[&array].added.push_back(literal);
}

void Splicer::add_section(const std::string& header, const std::vector<Pair>& pairs,
                          const Node* sibling) {
  const auto [end, is_new] = group_ends_.emplace(sibling, text_.size());
  if (const Node* last = is_new && sibling != nullptr ? last_header(*sibling) : nullptr) {
    // Comments that close a section are its own, unless they run on into the next header.
    size_t at = end->second = section_end(*last);
    while (!is_blank_line(at) && text_[skip_spaces(at)] == '#') at = next_line(at);
    if (is_blank_line(at)) end->second = at;
  }
  std::string section = header + '\n';
  for (const Pair& pair : pairs) section += fmt::format("{} = {}\n", pair.key, pair.literal);
  insert(end->second, std::move(section), Rank::kSection);
}

std::vector<Splicer::Item> Splicer::items_of(const Node& brackets, const BracketEdit& edit) const {
  std::vector<Item> items;
  size_t at = brackets.begin + 1;
  for (const Node* value : values_of(brackets)) {
    const size_t after = skip_gap(value->end);
    items.push_back({.begin = skip_gap(at),
                     .end = value->end,
                     .comma = text_[after] == ',' ? after : 0,
                     .removed = edit.removed.contains(value)});
    at = after + 1;
  }
  return items;
}

void Splicer::cut_item(const Item& item, bool in_tail) {
  const bool comma_follows = item.comma == skip_spaces(item.end);
  const size_t after = skip_spaces(comma_follows ? item.comma + 1 : item.end);
  const bool ends_line = text_[after] == '#' || is_blank_line(after);
  if (item.comma != 0) cut(item.comma, item.comma + 1);
  if (ends_line && starts_line(item.begin)) {
    cut(line_begin(item.begin), next_line(after));
  } else if (in_tail || ends_line) {
    cut(spaces_before(item.begin), item.end);
  } else {
    cut(item.begin, after);
  }
}

void Splicer::edit_brackets(const Node& brackets, const BracketEdit& edit) {
  const std::vector<Item> items = items_of(brackets, edit);
  const Item* last_kept = nullptr;
  for (const Item& item : items) {
    if (!item.removed) last_kept = &item;
  }
  for (const Item& item : items) {
    if (item.removed) cut_item(item, last_kept == nullptr || &item > last_kept);
  }

  const size_t closer = brackets.end - 1;
  const bool one_on_each_line = starts_line(closer);
  const bool trailing_comma = !items.empty() && items.back().comma != 0;
  if (last_kept != nullptr && last_kept->comma == 0 && !edit.added.empty()) {
    insert(last_kept->end, ",", Rank::kComma);
  } else if (last_kept != nullptr && last_kept->comma != 0 && edit.added.empty() &&
             !trailing_comma) {
    cut(last_kept->comma, last_kept->comma + 1);
  }

  const bool follows_indent = !items.empty() && starts_line(items.back().begin);
  const std::string indent =
      follows_indent ? indent_at(items.back().begin) : indent_at(brackets.begin) + "  ";
  for (const std::string& added : edit.added) {
    const bool is_last = &added == &edit.added.back();
    const bool is_first = &added == &edit.added.front() && last_kept == nullptr;
    const char* comma = !is_last || trailing_comma ? "," : "";
    if (one_on_each_line) {
      insert(line_begin(closer), indent + added + comma + '\n', Rank::kItem);
    } else if (added.starts_with('{') && !is_first) {
      insert(spaces_before(closer), fmt::format("\n{}{}{}", indent, added, comma), Rank::kItem);
    } else {
      const bool tight = is_first && brackets.kind == Node::Kind::kArray;
      insert(spaces_before(closer), (tight ? "" : " ") + added + comma, Rank::kItem);
    }
  }
}

std::string Splicer::finish() {
  for (const auto& [path, pairs] : missing_headers_) add_section('[' + path + ']', pairs, nullptr);
  for (const auto& [brackets, edit] : bracket_edits_) edit_brackets(*brackets, edit);
  std::ranges::stable_sort(splices_, {}, [](const Splice& splice) {
    return std::tuple(splice.begin, splice.end, splice.rank);
  });

  std::string result;
  size_t copied = 0;
  for (const Splice& splice : splices_) {
    if (splice.begin > copied) result += text_.substr(copied, splice.begin - copied);
    copied = std::max(copied, splice.end);
    if (splice.rank >= Rank::kLine && result.size() > first_) {
      if (!result.ends_with('\n')) result += newline_;
      // Where sections touch, a new one does too, so that removing it restores the text.
      if (splice.rank == Rank::kSection && is_blank_line(splice.begin)) result += newline_;
    }
    // A literal has no line end of its own, so each one here is layout.
    for (const char c : splice.text) result += c == '\n' ? newline_ : std::string(1, c);
  }
  return result.append(text_.substr(copied));
}

}  // namespace rdmatgt::config
