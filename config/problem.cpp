#include "config/problem.h"

#include "base/text.h"

namespace rdmatgt::config {

std::string Problem::to_string() const {
  std::string place = line == 0 ? file : fmt::format("{}:{}", file, line);
  if (!place.empty()) place += ": ";
  return printable(place + cause + (suggestion.empty() ? "" : "; ") + suggestion);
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
