#include "config/findings.h"

#include <algorithm>

namespace rdmatgt::config {

void Findings::add(size_t line, const std::string& message) {
  if (full()) return;
  const size_t split = message.rfind("; ");
  problems_.push_back({.file = file_,
                       .line = line,
                       .cause = message.substr(0, split),
                       .suggestion = split == std::string::npos ? "" : message.substr(split + 2)});
}

Problems Findings::take() {
  std::ranges::stable_sort(problems_, {}, &Problem::line);
  if (full()) {
    problems_.push_back(
        {.file = file_, .cause = fmt::format("the check stopped after {} problems", kProblemsMax)});
  }
  return std::move(problems_);
}

}  // namespace rdmatgt::config
