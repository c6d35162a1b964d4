#include "target/daemon/daemon.h"

#include <sys/signalfd.h>
#include <systemd/sd-daemon.h>

#include <csignal>

#include "base/text.h"
#include "target/control/methods/methods.h"
#include "target/control/server.h"
#include "target/daemon/process.h"
#include "target/daemon/watchdog.h"
#include "target/monitor/adapters.h"
#include "target/monitor/metrics.h"
#include "target/monitor/space.h"

namespace rdmatgt::daemon {
namespace {

using namespace std::chrono_literals;

[[noreturn]] void exit_with(const Error& error) {
  for (std::string_view rest = error.message; !rest.empty();) {
    const std::string_view line = rest.substr(0, rest.find('\n'));
    fmt::print(stderr, "rdmatgtd: {}\n", printable(line));
    rest.remove_prefix(std::min(rest.size(), line.size() + 1));
  }
  std::_Exit(EXIT_FAILURE);
}

template <class T>
T or_exit(Result<T> result) {
  if (!result) exit_with(result.error());
  return std::move(*result);
}

// Owns every part, and belongs to the control thread.
class Daemon {
 public:
  Daemon(const Options& options, const config::Daemon& settings, UniqueFd signals)
      : loop_(or_exit(EventLoop::create({.use_io_uring = false}))),
        directory_(or_exit(state::Directory::open(settings.state_dir, {}))),
        log_(or_exit(monitor::EventLog::open(*loop_, settings.state_dir, {.print = print_event}))),
        service_(or_exit(service::Service::create(*loop_, settings, directory_, *log_))),
        snapshots_(or_exit(service::SnapshotList::load(*service_))),
        diagnosis_(*service_, *log_),
        doctor_(*service_, diagnosis_, options.sysfs_root),
        history_(*loop_, service_->threads()),
        space_watch_(*loop_, service_->volumes(), *log_),
        metrics_(*service_, diagnosis_, *log_),
        adapters_(*loop_, *log_, {.sources = {.sysfs_root = options.sysfs_root}}),
        kernel_(*loop_, std::make_shared<inspect::NetlinkKernel>(), {}),
        parts_{*service_, snapshots_, *log_,   diagnosis_, doctor_,
               history_,  adapters_,  kernel_, methods_},
        server_(*loop_, or_exit(control::SocketFile::prepare(settings.control_socket)), methods_),
        signals_(std::move(signals)) {
    control::add_inventory_methods(parts_);
    control::add_activity_methods(parts_);
    control::add_diagnosis_methods(parts_);
    control::add_inspection_methods(parts_);
    control::add_config_methods(parts_);
    control::add_volume_methods(parts_);
    control::add_access_methods(parts_);
    diagnosis_.add_inquiry(
        [this] { return monitor::adapter_problems(adapters_, service_->threads()); });
    doctor_.add_source([this] { return monitor::adapter_findings(adapters_); });
    metrics_.add_source([this] { return monitor::adapter_readings(adapters_); });
    service_->add_follower([this](const config::Config& next) {
      return
          [this, groups = control::RoleGroups::from(next.daemon)] { server_.set_groups(groups); };
    });
  }

  [[noreturn]] void serve(config::Document document) {
    loop_->post([&] { start(std::move(document)).detach(); });
    for (;;) loop_->run();
  }

 private:
  Async<> start(config::Document document) {
    Result<> started = co_await service_->start(std::move(document));
    // So that the first `status` already knows of a hot adapter.
    co_await adapters_.first_samples(500ms);
    if (started) started = server_.start();
    if (!started) {
      server_.stop();
      co_await service::ends_within(*loop_, 1s, log_->flush());
      exit_with(started.error());
    }
    signal_watch_.emplace(*loop_, signals_.get(), EPOLLIN, [this](uint32_t) { take_signal(); });
    ::sd_notify(0, "READY=1");
    feed_watchdog(*loop_, service_->threads()).detach();
    say(Severity::kInfo, fmt::format("rdmatgtd {} serves {}; volumes: {}, I/O threads: {}",
                                     RDMATGT_VERSION, service_->document().path,
                                     service_->volumes().size(), service_->threads().size()));
  }

  void take_signal() {
    signalfd_siginfo signal{};
    if (::read(signals_.get(), &signal, sizeof signal) != sizeof signal) return;
    if (signal.ssi_signo == SIGHUP) {
      reload().detach();
    } else if (!stop_began_) {
      stop().detach();
    } else if (loop_->now() - *stop_began_ > kSlowStop) {
      say(Severity::kError, "rdmatgtd stops without its last flush, as it was told to");
      exit(EXIT_FAILURE).detach();
    }
  }

  Async<> reload() {
    if (!stop_began_) ::sd_notify(0, "RELOADING=1");
    co_await control::reload_on_signal(parts_);
    if (!stop_began_) ::sd_notify(0, "READY=1");
  }

  // Hosts wait only some seconds for a daemon that restarts, and a full cache takes longer to
  // write. A failure stays latched, so the last flush reports it.
  Async<> flush_while_serving() {
    std::vector<Async<>> flushes;
    for (const auto& [name, served] : service_->volumes()) {
      if (served.online()) flushes.push_back(flush(served.unit->volume()));
    }
    co_await service::ends_within(*loop_, kEarlyFlushPatience, service::all_of(std::move(flushes)));
  }

  Async<> flush(std::shared_ptr<volume::Volume> volume) { co_await volume->flush(*loop_); }

  Async<> stop() {
    stop_began_ = loop_->now();
    ::sd_notify(0, "STOPPING=1");
    // The control socket stays for now, so that a slow stop can be looked into.
    Timer slow(*loop_, [this] {
      say(Severity::kWarning,
          "rdmatgtd waits for a disk before it stops; see `rdmatgt inflight`, or send the signal "
          "again to stop at once");
    });
    slow.arm(kSlowStop);
    co_await flush_while_serving();
    const Result<> flushed = co_await service_->shutdown();
    slow.cancel();
    if (!flushed) say(Severity::kError, flushed.error().message);
    say(Severity::kInfo, "rdmatgtd has stopped");
    co_await exit(flushed ? EXIT_SUCCESS : EXIT_FAILURE);
  }

  Async<> exit(int status) {
    co_await service::ends_within(*loop_, 1s, log_->flush());
    server_.stop();
    std::_Exit(status);
  }

  void say(Severity severity, std::string message) {
    log_->report({severity, "daemon", std::move(message)});
  }

  static constexpr Duration kSlowStop = 2s;
  static constexpr Duration kEarlyFlushPatience = 30s;

  std::unique_ptr<EventLoop> loop_;
  state::Directory directory_;
  std::unique_ptr<monitor::EventLog> log_;
  std::unique_ptr<service::Service> service_;
  service::SnapshotList snapshots_;
  monitor::Diagnosis diagnosis_;
  monitor::Doctor doctor_;
  monitor::History history_;
  monitor::SpaceWatch space_watch_;
  monitor::Metrics metrics_;
  inspect::AdapterMonitor adapters_;
  inspect::KernelView kernel_;
  control::MethodTable methods_;
  control::Parts parts_;
  control::Server server_;
  UniqueFd signals_;
  std::optional<Watch> signal_watch_;
  std::optional<Instant> stop_began_;
};

}  // namespace

void run(const Options& options) {
  UniqueFd signals = take_signals();
  raise_limits();
  config::Document document = or_exit(service::as_result(config::load_file(options.config_path)));
  Daemon daemon(options, document.config.daemon, std::move(signals));
  daemon.serve(std::move(document));
}

}  // namespace rdmatgt::daemon
