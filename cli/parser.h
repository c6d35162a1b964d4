#pragma once

#include <string>
#include <vector>

#include "cli/command.h"

namespace rdmatgt::cli {

// Fills in the global options and the command's arguments, from the words after "rdmatgt". Gives
// null if the words asked for help, which has been printed.
Result<const Command*> parse_command_line(const std::vector<Chapter>& chapters,
                                          const std::vector<std::string>& words, Context& context,
                                          Json& arguments);

}  // namespace rdmatgt::cli
