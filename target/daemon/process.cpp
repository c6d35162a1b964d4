#include "target/daemon/process.h"

#include <spdlog/logger.h>
#include <spdlog/sinks/stdout_sinks.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/stat.h>
#include <systemd/sd-daemon.h>

#include <csignal>

namespace rdmatgt::daemon {
namespace {

void raise_to_hard_limit(int resource) {
  rlimit limit{};
  if (::getrlimit(resource, &limit) != 0) return;
  limit.rlim_cur = limit.rlim_max;
  ::setrlimit(resource, &limit);
}

// The variable alone says nothing: a terminal inherits it from a desktop that systemd started.
bool writes_to_journal() {
  const char* stream = std::getenv("JOURNAL_STREAM");
  struct stat status {};
  return stream != nullptr && ::fstat(STDERR_FILENO, &status) == 0 &&
         stream == fmt::format("{}:{}", status.st_dev, status.st_ino);
}

spdlog::logger make_logger() {
  spdlog::logger logger("rdmatgtd", std::make_shared<spdlog::sinks::stderr_sink_mt>());
  logger.set_pattern("%Y-%m-%d %H:%M:%S.%e %l: %v");
  return logger;
}

}  // namespace

void raise_limits() {
  const rlimit unlimited{RLIM_INFINITY, RLIM_INFINITY};
  if (::setrlimit(RLIMIT_MEMLOCK, &unlimited) != 0) raise_to_hard_limit(RLIMIT_MEMLOCK);
  raise_to_hard_limit(RLIMIT_NOFILE);
}

UniqueFd take_signals() {
  // A closed pipe or a file size limit is an error for the call, not the end of every session.
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  sigset_t signals;
  ::sigemptyset(&signals);
  for (const int number : {SIGTERM, SIGINT, SIGHUP}) ::sigaddset(&signals, number);
  ::pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  return UniqueFd(::signalfd(-1, &signals, SFD_NONBLOCK | SFD_CLOEXEC));
}

void print_event(const monitor::LoggedEvent& event) {
  static const bool journal = writes_to_journal();
  if (journal) {
    const char* priority = event.severity == Severity::kError     ? SD_ERR
                           : event.severity == Severity::kWarning ? SD_WARNING
                                                                  : SD_INFO;
    std::fputs(fmt::format("{}{}\n", priority, event.message).c_str(), stderr);
    return;
  }
  static spdlog::logger logger = make_logger();
  const auto level = event.severity == Severity::kError     ? spdlog::level::err
                     : event.severity == Severity::kWarning ? spdlog::level::warn
                                                            : spdlog::level::info;
  const spdlog::log_clock::time_point time{std::chrono::milliseconds(event.time_ms)};
  logger.log(time, {}, level, event.message);
}

}  // namespace rdmatgt::daemon
