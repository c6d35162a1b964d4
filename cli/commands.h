#pragma once

#include <vector>

#include "cli/command.h"

namespace rdmatgt::cli {

Chapter watch_commands();
Chapter diagnose_commands();
Chapter inspect_commands();
Chapter volume_commands();
Chapter access_commands();
Chapter config_commands();
Chapter standalone_commands();

Command adapters_command();  // One of inspect_commands().

// In the order of the help.
inline std::vector<Chapter> all_commands() {
  return {watch_commands(),  diagnose_commands(), inspect_commands(),   volume_commands(),
          access_commands(), config_commands(),   standalone_commands()};
}

}  // namespace rdmatgt::cli
