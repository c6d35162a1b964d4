// Measures the real window against a real daemon with many hosts, each with a volume and an iSCSI
// session that reads all the time.
//
//   gui_bench [HOSTS [SECONDS_FOR_EACH_PAGE]]
#include <sys/resource.h>

#include <QCoreApplication>
#include <QEventLoop>
#include <QTimer>
#include <algorithm>
#include <chrono>
#include <cstdio>
#include <ctime>
#include <deque>
#include <random>
#include <thread>

#include "gui/models/format.h"
#include "tests/bench/load_session.h"
#include "tests/gui/driver.h"
#include "tests/gui/test_daemon.h"

namespace rdmatgt::gui::test {
namespace {

QString iqnOf(int host) { return kHostIqn + QString("-%1").arg(host); }

QString configFor(const TestDaemon& daemon, int hosts) {
  QString config = daemon.portalConfig();
  for (int host = 0; host < hosts; ++host) {
    config += daemon.volumeConfig(QString("disk%1").arg(host));
    config += QString("[host.node%1]\niqn = ['%2']\n").arg(host).arg(iqnOf(host));
    config += QString("[target.store%1]\niqn = '%2%1'\n").arg(QString::number(host), kTargetIqn);
    config += QString("luns = [{ lun = 0, volume = 'disk%1', hosts = ['node%1'] }]\n").arg(host);
  }
  return config;
}

// In a process of its own, so that it does not count as the GUI's work.
[[noreturn]] void generateLoad(uint16_t port, int hosts) {
  std::deque<bench::LoadSession> sessions;
  const auto transfer = [](bench::LoadSession& session, bool write) {
    session.submit(0, {.bytes = bench::kSectorBytes, .write = write});
    while (!session.step()) continue;
  };
  for (int host = 0; host < hosts; ++host) {
    sessions.emplace_back(port, (kTargetIqn + QString::number(host)).toStdString(), 0, 1,
                          iqnOf(host).toStdString(), /*frugal=*/true);
    transfer(sessions.back(), true);
  }
  for (std::mt19937 random(1);; std::this_thread::sleep_for(std::chrono::milliseconds(500))) {
    for (bench::LoadSession& session : sessions) {
      for (auto reads = random() % 3; reads > 0; --reads) transfer(session, false);
    }
  }
}

double millisecondsOf(clockid_t clock) {
  timespec time{};
  clock_gettime(clock, &time);
  return static_cast<double>(time.tv_sec) * 1e3 + static_cast<double>(time.tv_nsec) / 1e6;
}

// A timer that should fire every few milliseconds is late by as long as the window is blocked.
void measure(const QString& label, int seconds) {
  constexpr int kProbeMs = 10;
  double wall = millisecondsOf(CLOCK_MONOTONIC);
  double work = millisecondsOf(CLOCK_THREAD_CPUTIME_ID);
  const double startWall = wall;
  const double startCpu = millisecondsOf(CLOCK_PROCESS_CPUTIME_ID);
  double longestGap = 0;
  double longestWork = 0;
  QEventLoop loop;
  QTimer probe;
  probe.setTimerType(Qt::PreciseTimer);
  QObject::connect(&probe, &QTimer::timeout, [&] {
    const double wallBefore = std::exchange(wall, millisecondsOf(CLOCK_MONOTONIC));
    const double workBefore = std::exchange(work, millisecondsOf(CLOCK_THREAD_CPUTIME_ID));
    longestGap = std::max(longestGap, wall - wallBefore);
    longestWork = std::max(longestWork, work - workBefore);
    if (wall - startWall >= seconds * 1e3) loop.quit();
  });
  probe.start(kProbeMs);
  loop.exec();
  const double share = (millisecondsOf(CLOCK_PROCESS_CPUTIME_ID) - startCpu) / (wall - startWall);
  std::printf("%-20s %10.1f %16.1f %18.1f\n", qPrintable(label), 100 * share, longestGap,
              longestWork);
  std::fflush(stdout);
}

void run(int hosts, int seconds) {
  TestDaemon daemon;
  daemon.start(configFor(daemon, hosts));
  QProcess load;
  load.setProcessChannelMode(QProcess::ForwardedChannels);
  load.start(QCoreApplication::applicationFilePath(),
             {"--load", QString::number(daemon.port()), QString::number(hosts)});
  Driver user(daemon.socket());
  user.expectText(counted(hosts, "session"));

  std::printf("%-20s %10s %16s %18s\n", "page", "% of core", "longest gap, ms", "its CPU time, ms");
  for (const char* page : {"Overview", "Sessions", "Storage", "Events"}) {
    user.openPage(page);
    measure(page, seconds);
  }
  user.openPage("Sessions");
  user.table("Sessions").sortByColumn(5, Qt::DescendingOrder);
  user.type("Filter sessions", "node");
  measure("Sessions, by IOPS", seconds);
  user.photograph("bench");
  if (load.state() != QProcess::Running) throw std::runtime_error("the load ended early");
  load.kill();
  load.waitForFinished();
}

}  // namespace
}  // namespace rdmatgt::gui::test

int main(int argc, char** argv) try {
  rlimit files{};
  getrlimit(RLIMIT_NOFILE, &files);
  files.rlim_cur = files.rlim_max;
  setrlimit(RLIMIT_NOFILE, &files);
  if (argc == 4) rdmatgt::gui::test::generateLoad(std::stoi(argv[2]), std::stoi(argv[3]));
  rdmatgt::gui::test::run(argc > 1 ? std::stoi(argv[1]) : 1000, argc > 2 ? std::stoi(argv[2]) : 20);
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "gui_bench: %s\n", error.what());
  return 1;
}
