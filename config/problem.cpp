#include "config/problem.h"

#include "base/text.h"

namespace rdmatgt::config {

std::string Problem::to_string() const {
  return printable(fmt::format("{}{}: {}{}{}", file, line == 0 ? "" : fmt::format(":{}", line),
                               cause, suggestion.empty() ? "" : "; ", suggestion));
}

Error to_error(const Problems& problems) {
  Error error;
  for (const Problem& problem : problems) {
    if (!error.message.empty()) error.message += '\n';
    error.message += problem.to_string();
  }
  return error;
}

}  // namespace rdmatgt::config
