#pragma once

#include <string>
#include <vector>

#include "cli/command.h"

namespace rdmatgt::cli {

// Turns the words that a parameter has got, if any, into its entry of `arguments`.
Result<> add_argument(const Parameter& parameter, const std::vector<std::string>& words,
                      const Context& context, Json& arguments);

// The only words that it takes; empty if it takes any.
std::vector<std::string> choices_of(const Parameter& parameter);

// What stands for its word in the help, such as "SIZE".
std::string placeholder(const Parameter& parameter);

}  // namespace rdmatgt::cli
