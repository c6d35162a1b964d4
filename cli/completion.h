#pragma once

#include <string>
#include <vector>

#include "cli/command.h"

namespace rdmatgt::cli {

// The words that the last one, which may be empty, could become. None means that a shell should
// offer file names. Only a daemon on this machine is asked for names.
std::vector<std::string> complete(const std::vector<Chapter>& chapters,
                                  const std::vector<std::string>& words, Context& context);

}  // namespace rdmatgt::cli
