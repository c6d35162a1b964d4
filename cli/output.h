#pragma once

#include <fmt/core.h>

#include <cstdio>
#include <string>
#include <vector>

#include "cli/value.h"

namespace rdmatgt::cli {

// One line on standard output.
template <class... Args>
void say(fmt::format_string<Args...> format, Args&&... args) {
  std::puts(fmt::format(format, std::forward<Args>(args)...).c_str());
}

// On standard error, made printable line by line.
void complain(std::string_view message);

// `label` and then the text, made printable, with its later lines aligned under its first. Prints
// nothing if the text is empty.
void say_labelled(std::string_view label, std::string_view text);

// `indent` is -1 for one line.
void print_json(const Json& json, int indent = 2);

class Table {
 public:
  // A heading that starts with '>' is aligned to the right. One that starts with '?' is left out
  // if its column is empty. '?' comes first where there are both.
  explicit Table(std::vector<std::string> headings) : headings_(std::move(headings)) {}

  void add(std::vector<std::string> row) { rows_.push_back(std::move(row)); }
  // Cells are made printable, and an empty one shows as "-".
  std::string render() const;
  // Prints `when_empty` in place of a table with no rows.
  void print(std::string_view when_empty) const;

 private:
  std::vector<std::string> headings_;
  std::vector<std::vector<std::string>> rows_;
};

}  // namespace rdmatgt::cli
