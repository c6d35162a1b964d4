#pragma once

#include <string>

namespace rdmatgt::daemon {

struct Options {
  std::string config_path;
  std::string sysfs_root = "/sys";
};

// Serves until SIGTERM or SIGINT, and ends the process. It does not return, because a thread may
// be stuck on a disk, and nothing that such a thread could still use may be destroyed.
[[noreturn]] void run(const Options& options);

}  // namespace rdmatgt::daemon
