#pragma once

#include <string>
#include <vector>

#include "base/result.h"

namespace rdmatgt::config {

// Something that keeps a configuration from loading. It never holds a secret.
struct Problem {
  std::string file;  // Empty for an edit, whose text no file holds.
  size_t line = 0;   // From 1; 0 where the whole file is meant.
  std::string cause;
  std::string suggestion;  // May be empty.

  std::string to_string() const;  // "FILE:LINE: CAUSE; SUGGESTION", printable.
};

using Problems = std::vector<Problem>;

template <class T>
using Checked = tl::expected<T, Problems>;

// One line for each problem.
Error to_error(const Problems& problems);

}  // namespace rdmatgt::config
