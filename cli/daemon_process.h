#pragma once

#include <sys/types.h>

#include <chrono>
#include <csignal>
#include <optional>
#include <string>

#include "base/result.h"

namespace rdmatgt::cli {

// The rdmatgtd beside this program, or in the sbin beside its folder; else its bare name.
std::string find_daemon_program();

// An rdmatgtd that does not outlive this process. While it exists, SIGINT, SIGTERM and SIGHUP stop
// the daemon in order, in place of ending this process.
class DaemonProcess {
 public:
  explicit DaemonProcess(const std::string& config_path);
  DaemonProcess(const DaemonProcess&) = delete;
  // Stops it, and waits.
  ~DaemonProcess();

  // Its exit status, if it has ended by the first signal or within that time.
  std::optional<int> wait(std::chrono::milliseconds time);
  int wait();

 private:
  sigset_t signals_{};
  sigset_t old_mask_{};
  pid_t pid_ = 0;
  std::optional<int> status_;
};

}  // namespace rdmatgt::cli
