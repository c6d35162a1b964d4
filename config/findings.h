#pragma once

#include <string>
#include <utility>

#include "config/problem.h"

namespace rdmatgt::config {

// Gathers the problems of one file, up to a number that a person would read.
class Findings {
 public:
  static constexpr size_t kProblemsMax = 50;

  explicit Findings(std::string file) : file_(std::move(file)) {}

  // `message` is the cause, and then "; " and a suggestion if there is one.
  void add(size_t line, const std::string& message);
  template <class... Args>
  void add(size_t line, fmt::format_string<Args...> format, Args&&... args)
    requires(sizeof...(Args) > 0)
  {
    add(line, fmt::format(format, std::forward<Args>(args)...));
  }

  size_t count() const { return problems_.size(); }
  bool full() const { return count() >= kProblemsMax; }
  // In the order of their lines.
  Problems take();

 private:
  std::string file_;
  Problems problems_;
};

}  // namespace rdmatgt::config
