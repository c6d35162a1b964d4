#include "target/inspect/health/monitor.h"

#include <filesystem>

#include "tests/support/run_loop.h"
#include "tests/unit/inspect/rig.h"

namespace rdmatgt::inspect {
namespace {

using namespace std::chrono_literals;

class Monitor : public TreeTest {
 protected:
  void start(unsigned readers_max = 8) {
    monitor.emplace(*loop, events, AdapterMonitor::Options{sources, 5ms, 50ms, readers_max});
    testing::run_to_end(*loop, monitor->first_samples(100ms));
    run_until([&] { return monitor->unavailable() != "not read yet"; });
  }
  // The test's own time limit ends a wait that is in vain.
  void run_until(const std::function<bool()>& condition) {
    while (!condition()) testing::run_to_end(*loop, loop->sleep(2ms));
  }
  const Adapter& adapter(size_t index) const { return *monitor->adapters().at(index); }
  std::optional<double> celsius(size_t index) const {
    const auto& sensors = adapter(index).sensors;
    return sensors.empty() ? std::nullopt : sensors[0].celsius.value;
  }
  bool is_stuck_on(size_t index, const std::string& file) const {
    const auto& problems = adapter(index).problems;
    return !problems.empty() && says(problems.back().message, file + " has not answered");
  }

  std::unique_ptr<EventLoop> loop = EventLoop::create({.use_io_uring = false}).value();
  EventList events;
  std::optional<AdapterMonitor> monitor;
};

TEST_F(Monitor, ABlockedFileHoldsUpNeitherItsAdapterNorAnother) {
  const auto sick = tree.add_hfi1("hfi1_0");
  const auto well = tree.add_mlx5("mlx5_0");
  sick.block("tempsense");
  start();
  run_until([&] { return is_stuck_on(0, "tempsense") && adapter(0).firmware.value; });
  EXPECT_TRUE(is_missing(adapter(0).sensors.at(0).celsius, "has not answered"));

  well.set_temperature(60);
  sick.write("ports/1/state", "1: DOWN\n");
  run_until([&] { return celsius(1) == 60 && adapter(0).ports.at(0).state.value == "DOWN"; });

  sick.unblock("tempsense", "50.00 0.00 105.00 110.00 0 0 0\n");
  run_until([&] { return celsius(0) == 50 && !is_stuck_on(0, "tempsense"); });
}

TEST_F(Monitor, WithEveryReaderBlockedTheLastSampleGrowsOld) {
  const auto card = tree.add_hfi1("hfi1_0");
  start(1);
  run_until([&] { return celsius(0).has_value(); });
  card.block("fw_ver");
  run_until([&] { return is_stuck_on(0, "fw_ver"); });
  const Instant last = adapter(0).sensors.at(0).celsius.time;
  card.set_temperature(70);
  testing::run_to_end(*loop, loop->sleep(50ms));
  EXPECT_EQ(celsius(0), 54.25);
  EXPECT_EQ(adapter(0).sensors.at(0).celsius.time, last);

  // The reader ends after its monitor and its loop have.
  monitor.reset();
  loop.reset();
  card.unblock("fw_ver", "1.27.0\n");
}

TEST_F(Monitor, FollowsAdaptersThatComeAndGo) {
  start();
  EXPECT_TRUE(says(monitor->unavailable(), "no RDMA adapter"));
  const auto card = tree.add_sensorless("mlx4_0");
  run_until([&] { return !monitor->adapters().empty(); });
  EXPECT_EQ(events.take().at(0), "mlx4_0: the adapter has come");
  std::filesystem::remove(card.directory);
  run_until([&] { return monitor->adapters().empty(); });
  EXPECT_EQ(events.take().back(), "mlx4_0: the adapter has gone");
}

}  // namespace
}  // namespace rdmatgt::inspect
