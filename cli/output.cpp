#include "cli/output.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/text.h"

namespace rdmatgt::cli {
namespace {

std::string printable_lines(std::string_view text, size_t indent) {
  std::string result;
  for (size_t end = text.find('\n'); end != std::string_view::npos; end = text.find('\n')) {
    result += printable(text.substr(0, end)) + '\n' + std::string(indent, ' ');
    text.remove_prefix(end + 1);
  }
  return result + printable(text);
}

// fmt knows which characters are wide, and shows that only by how it pads.
size_t columns_of(std::string_view text) {
  const size_t room = 2 * text.size();
  return room - (fmt::formatted_size("{:{}}", text, room) - text.size());
}

}  // namespace

void complain(std::string_view message) {
  std::fflush(stdout);
  std::fputs((printable_lines(message, 0) + '\n').c_str(), stderr);
}

void say_labelled(std::string_view label, std::string_view text) {
  if (!text.empty()) say("{}{}", label, printable_lines(text, label.size()));
}

void print_json(const Json& json, int indent) {
  say("{}", json.dump(indent, ' ', true, Json::error_handler_t::replace));
}

std::string Table::render() const {
  std::vector<std::string> lines(rows_.size() + 1);
  for (size_t column = 0; column < headings_.size(); ++column) {
    std::string_view heading = headings_[column];
    if (heading.starts_with('?')) {
      heading.remove_prefix(1);
      if (std::ranges::all_of(rows_, [&](const auto& row) { return row[column].empty(); }))
        continue;
    }
    const bool to_right = heading.starts_with('>');
    std::vector<std::string> cells{std::string(heading.substr(to_right ? 1 : 0))};
    for (const auto& row : rows_)
      cells.push_back(row[column].empty() ? "-" : printable(row[column]));
    size_t width = 0;
    for (const std::string& cell : cells) width = std::max(width, columns_of(cell));
    for (size_t i = 0; i < cells.size(); ++i) {
      lines[i] += to_right ? fmt::format("{:>{}}  ", cells[i], width)
                           : fmt::format("{:<{}}  ", cells[i], width);
    }
  }
  std::string text;
  for (const std::string& line : lines)
    text += line.substr(0, line.find_last_not_of(' ') + 1) + '\n';
  return text;
}

void Table::print(std::string_view when_empty) const {
  if (rows_.empty()) return say("{}", when_empty);
  std::fputs(render().c_str(), stdout);
}

}  // namespace rdmatgt::cli
