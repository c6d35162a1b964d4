// Times the control plane with 1,000 volumes, and measures how well limits hold.
#include "base/executor.h"
#include "tests/unit/daemon/rig.h"

namespace rdmatgt::testing {
namespace {

using namespace std::chrono_literals;

constexpr int kVolumes = 1000;

double milliseconds_for(const std::function<void()>& action) {
  const Instant start = Clock::now();
  action();
  return std::chrono::duration<double, std::milli>(Clock::now() - start).count();
}

// Over all its threads, also those that have ended.
double cpu_seconds(pid_t pid) {
  clockid_t clock = 0;
  timespec time{};
  ::clock_getcpuclockid(pid, &clock);
  ::clock_gettime(clock, &time);
  return static_cast<double>(time.tv_sec) + static_cast<double>(time.tv_nsec) / 1e9;
}

// The whole program, from its start to its end.
void time_commands(const DaemonRig& rig) {
  const std::string file = rig.config_path();
  const std::vector<std::string> commands = {"status",
                                             "sessions",
                                             "inflight",
                                             "events",
                                             "reservations",
                                             "why one",
                                             "connect-help one",
                                             "doctor",
                                             "adapters",
                                             "qps",
                                             "volumes",
                                             "snapshots",
                                             "hosts",
                                             "exports",
                                             "targets",
                                             "portals",
                                             "config",
                                             "bundle " + rig.dir / "bundle.json",
                                             "check " + file,
                                             "plan " + file,
                                             "apply " + file,
                                             "reload",
                                             "volume resize x 2G",
                                             "limit volume x --iops 100",
                                             "unexport x",
                                             "volume remove x",
                                             "rollback"};
  for (const std::string& command : commands) {
    Output output;
    const double taken = milliseconds_for([&] {
      output = run_shell(fmt::format(RDMATGT " --socket {} {}", rig.dir / "control.sock", command));
    });
    fmt::print("rdmatgt {}: {:.0f} ms, status {}\n", command.substr(0, command.find(" /")), taken,
               output.status);
  }
}

void time_many_volumes() {
  DaemonRig rig;
  std::string text = rig.config() + "[target.many]\nluns = [\n";
  for (int i = 0; i < kVolumes; ++i) {
    text += fmt::format("  {{ lun = {0}, volume = \"v{0}\", hosts = [\"one\"] }},\n", i);
  }
  text += "]\n";
  for (int i = 0; i < kVolumes; ++i) {
    text += fmt::format("[volume.v{}]\npath = \"{}\"\n", i, rig.make_file(fmt::format("v{}", i)));
  }
  rig.write(rig.config_path(), text);
  fmt::print("first start: {:.0f} ms\n", milliseconds_for([&] { rig.start(); }));
  rig.stop();
  fmt::print("second start: {:.0f} ms\n", milliseconds_for([&] { rig.start(); }));
  for (const char* name : {"x", "y", "z"}) {
    const Json params{{"name", name},
                      {"path", rig.dir / name},
                      {"size", "1G"},
                      {"target", "many"},
                      {"hosts", {"one"}}};
    fmt::print("create and export one more: {:.0f} ms\n",
               milliseconds_for([&] { rig.call("volume.create", params); }));
  }
  time_commands(rig);
  const double before = cpu_seconds(rig.pid());
  std::this_thread::sleep_for(25s);
  fmt::print("idle: {:.2f}% of a core\n", (cpu_seconds(rig.pid()) - before) / 25 * 100);
}

double measure_iops(bench::LoadSession& session) {
  constexpr uint32_t kDepth = 8;
  const auto write = [&](uint32_t tag) { session.submit(tag, {tag * 8, 4096, true}); };
  for (uint32_t tag = 0; tag < kDepth; ++tag) write(tag);
  const Instant start = Clock::now();
  uint64_t ended = 0;
  for (uint32_t under_way = kDepth; under_way > 0;) {
    const auto tag = session.step();
    if (!tag) continue;
    ++ended;
    if (Clock::now() - start < 3s) {
      write(*tag);
    } else {
      --under_way;
    }
  }
  return static_cast<double>(ended) / std::chrono::duration<double>(Clock::now() - start).count();
}

void measure_limits() {
  DaemonRig rig;
  rig.start();
  auto limited = rig.log_in("one", 0, 8);
  auto other = rig.log_in("two", 1, 8);
  fmt::print("an unlimited host alone: {:.0f} IOPS\n", measure_iops(*other));
  rig.call("limit.set", {{"host", "one"}, {"iops", 2000}});
  fmt::print("max_iops 2000: {:.0f} IOPS\n", measure_iops(*limited));
  rig.call("limit.set", {{"host", "one"}, {"iops", 0}, {"bytes_per_second", 1000 * 4096}});
  fmt::print("max_bandwidth of 1000 blocks: {:.0f} IOPS\n", measure_iops(*limited));
  // These wait in the daemon, one each second, while the other host is measured.
  rig.call("limit.set", {{"host", "one"}, {"iops", 1}});
  for (uint32_t tag = 0; tag < 8; ++tag) limited->submit(tag, {0, 4096, true});
  limited->step();
  fmt::print("an unlimited host beside a waiting one: {:.0f} IOPS\n", measure_iops(*other));
}

}  // namespace
}  // namespace rdmatgt::testing

int main() try {
  rdmatgt::testing::time_many_volumes();
  rdmatgt::testing::measure_limits();
} catch (const std::exception& error) {
  std::fprintf(stderr, "control_bench: %s\n", error.what());
  return 1;
}
