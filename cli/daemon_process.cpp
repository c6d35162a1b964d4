#include "cli/daemon_process.h"

#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <filesystem>

#include "cli/output.h"

namespace rdmatgt::cli {

std::string find_daemon_program() {
  std::error_code ignored;
  const auto folder = std::filesystem::read_symlink("/proc/self/exe", ignored).parent_path();
  for (const auto& path : {folder / "rdmatgtd", folder.parent_path() / "sbin/rdmatgtd"}) {
    if (path.is_absolute() && ::access(path.c_str(), X_OK) == 0) return path;
  }
  return "rdmatgtd";
}

DaemonProcess::DaemonProcess(const std::string& config_path) {
  const std::string program = find_daemon_program();
  ::sigemptyset(&signals_);
  for (const int signal : {SIGINT, SIGTERM, SIGHUP, SIGCHLD}) ::sigaddset(&signals_, signal);
  std::signal(SIGCHLD, SIG_DFL);  // If it is ignored, the exit status is lost.
  ::sigprocmask(SIG_BLOCK, &signals_, &old_mask_);
  const pid_t parent = ::getpid();
  pid_ = ::fork();
  if (pid_ > 0) return;
  if (pid_ == 0) {
    ::sigprocmask(SIG_SETMASK, &old_mask_, nullptr);
    ::prctl(PR_SET_PDEATHSIG, SIGTERM);
    ::setsid();  // So that Ctrl-C reaches it once, through us.
    ::dup2(STDERR_FILENO, STDOUT_FILENO);
    if (::getppid() != parent) ::_exit(1);
    ::execlp(program.c_str(), "rdmatgtd", "--config", config_path.c_str(), nullptr);
  }
  complain(fmt::format("rdmatgt: cannot run {}: {}", program, errno_text(errno)));
  if (pid_ == 0) ::_exit(1);
  status_ = 1;
}

DaemonProcess::~DaemonProcess() {
  if (!status_) ::kill(pid_, SIGTERM);
  wait();
  ::sigprocmask(SIG_SETMASK, &old_mask_, nullptr);
}

std::optional<int> DaemonProcess::wait(std::chrono::milliseconds time) {
  if (status_) return status_;
  const timespec timeout{time.count() / 1000, time.count() % 1000 * 1'000'000};
  const int signal = ::sigtimedwait(&signals_, nullptr, &timeout);
  if (signal > 0 && signal != SIGCHLD) ::kill(pid_, SIGTERM);
  if (int status = 0; ::waitpid(pid_, &status, WNOHANG) == pid_) {
    status_ = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
  }
  return status_;
}

int DaemonProcess::wait() {
  while (!status_) wait(std::chrono::hours(1));
  return *status_;
}

}  // namespace rdmatgt::cli
