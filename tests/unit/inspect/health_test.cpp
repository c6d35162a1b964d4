#include <nlohmann/json.hpp>

#include "target/inspect/health/report.h"
#include "target/inspect/health/tracker.h"
#include "tests/unit/inspect/rig.h"

namespace rdmatgt::inspect {
namespace {

using namespace std::chrono_literals;
using Messages = std::vector<std::string>;
using Health = TreeTest;

TEST_F(Health, ReadsHfi1) {
  tree.add_hfi1("hfi1_0");
  const Adapter adapter = sample("hfi1_0");
  EXPECT_EQ(adapter.driver, "hfi1");
  EXPECT_EQ(adapter.pci_address, "0000:01:00.0");
  EXPECT_EQ(adapter.firmware.value, "1.27.0");
  EXPECT_EQ(adapter.serial.value, "0x0071a2b3");
  EXPECT_EQ(adapter.model.value, "ChipABI 3.0, ChipRev 7.17, SW Compat 3");
  ASSERT_EQ(adapter.sensors.size(), 1);
  EXPECT_EQ(adapter.sensors[0].celsius.value, 54.25);
  EXPECT_EQ(adapter.sensors[0].limits.low, 0);
  EXPECT_EQ(adapter.sensors[0].limits.high, 105);
  EXPECT_EQ(adapter.sensors[0].limits.critical, 110);
  const Port& port = adapter.ports.at(0);
  EXPECT_EQ(port.state.value, "ACTIVE");
  EXPECT_EQ(port.physical_state.value, "LinkUp");
  EXPECT_EQ(port.rate_gbps.value, 100);
  EXPECT_EQ(port.lid.value, "0x1a");
  EXPECT_EQ(port.netdev, "net1");

  const ChipResources resources = adapter.chip_resources.value().value.value();
  EXPECT_TRUE(resources.thermal_monitoring);
  ASSERT_EQ(resources.locks.size(), 4);
  EXPECT_EQ(resources.locks[0].name, "SBus");
  EXPECT_EQ(resources.locks[0].holders, Messages{"HFI1, other device"});
  EXPECT_TRUE(resources.locks[1].holders.empty());
}

TEST_F(Health, ReadsMlx5AndItsModule) {
  const auto card = tree.add_mlx5("rocep1s0");
  Adapter adapter = sample("rocep1s0");
  EXPECT_EQ(adapter.driver, "mlx5_core");
  EXPECT_EQ(adapter.model.value, "MT4125");
  EXPECT_EQ(adapter.board.value, "MT_0000000359");
  ASSERT_EQ(adapter.sensors.size(), 2);
  EXPECT_EQ(adapter.sensors[0].label, "asic");
  EXPECT_EQ(adapter.sensors[0].celsius.value, 57);
  EXPECT_EQ(adapter.sensors[0].peak, 66);
  EXPECT_EQ(adapter.sensors[0].limits.high, std::nullopt);
  EXPECT_EQ(adapter.sensors[0].limits.critical, 105);
  EXPECT_EQ(adapter.sensors[1].celsius.value, 42.5);
  EXPECT_FALSE(adapter.chip_resources);
  EXPECT_TRUE(is_missing(adapter.ports.at(0).lid, "Ethernet"));

  card.write("device/hwmon/hwmon3/temp2_input", "0\n");
  EXPECT_TRUE(is_missing(sample("rocep1s0").sensors.at(1).celsius, "reports no temperature"));
}

TEST_F(Health, EachCxgb4HasItsOwnThermalZone) {
  tree.add_cxgb4("cxgb4_0");
  tree.add_cxgb4("cxgb4_1").set_temperature(70);
  for (const auto& [name, celsius] : {std::pair{"cxgb4_0", 61}, {"cxgb4_1", 70}}) {
    const Adapter adapter = sample(name);
    ASSERT_EQ(adapter.sensors.size(), 1);
    EXPECT_EQ(adapter.sensors[0].celsius.value, celsius);
    EXPECT_EQ(adapter.sensors[0].limits.critical, 100);
    EXPECT_EQ(adapter.counters.at(0).count.value, 12);
  }
}

TEST_F(Health, ReadsBnxtWithItsAlarmFiles) {
  tree.add_bnxt("bnxt_re0").write("device/hwmon/hwmon5/temp1_max_alarm", "1\n");
  const Adapter adapter = sample("bnxt_re0");
  const Sensor& sensor = adapter.sensors.at(0);
  EXPECT_EQ(sensor.celsius.value, 63);
  EXPECT_EQ(sensor.limits.high, 95);
  EXPECT_EQ(sensor.limits.shutdown, 115);
  EXPECT_EQ(sensor.flagged, Alarm::kHigh);
  EXPECT_TRUE(is_missing(adapter.board, "does not offer board_id"));
}

TEST_F(Health, IrdmaTakesTheSensorOfTheFirstFunction) {
  tree.add_irdma("irdma1");
  EXPECT_EQ(sample("irdma1").sensors.at(0).celsius.value, 48);
}

TEST_F(Health, ASensorlessAdapterSaysSo) {
  tree.add_sensorless("mlx4_0");
  const api::Json report = report_adapter(sample("mlx4_0"), false);
  EXPECT_TRUE(report["sensors"].empty());
  EXPECT_EQ(report["no_sensor"], "the driver offers no temperature sensor");
  EXPECT_EQ(report["firmware"]["value"], "2.42.5000");
  EXPECT_TRUE(report["firmware"]["age_ms"].is_number());
  EXPECT_EQ(report["serial"].dump(),
            R"({"reason":"the driver does not offer serial","value":null})");
}

TEST_F(Health, ASoftwarePortIsQueriedOnlyWhenItsInterfaceChanges) {
  const auto card = tree.add_sensorless("rxe0");
  const testing::SysfsAdapter netdev{sources.sysfs_root + "/class/net/net1"};
  netdev.write("operstate", "up\n");
  AdapterReader reader(sources, "rxe0");
  reader.sample();
  card.write("ports/1/state", "1: DOWN\n");
  EXPECT_EQ(reader.sample().ports.at(0).state.value, "ACTIVE");
  netdev.write("operstate", "down\n");
  EXPECT_EQ(reader.sample().ports.at(0).state.value, "DOWN");
}

TEST_F(Health, CountersHaveTheirTrueUnits) {
  tree.add_mlx5("mlx5_0").write("ports/1/counters/link_downed", "N/A (no PMA)\n");
  const Port port = sample("mlx5_0").ports.at(0);
  EXPECT_EQ(counter_named(port, "port_xmit_data").count.value, 4000);
  EXPECT_EQ(counter_named(port, "port_xmit_data").unit, "bytes");
  EXPECT_EQ(counter_named(port, "port_rcv_packets").count.value, 30);
  EXPECT_EQ(counter_named(port, "port_xmit_wait").unit, "ticks");
  EXPECT_TRUE(counter_named(port, "out_of_buffer").error);
  EXPECT_FALSE(counter_named(port, "req_cqe_flush_error").error);
  EXPECT_TRUE(is_missing(counter_named(port, "link_downed").count, "no PMA"));
  EXPECT_EQ(std::ranges::count(port.counters, "lifespan", &Counter::name), 0);
}

TEST_F(Health, OnlyAWholeWordMakesACounterAnError) {
  const auto card = tree.add_sensorless("rxe0");
  const std::map<std::string, bool> is_error{
      {"ack_deferred", false}, {"interrupts", false}, {"send_err", true}, {"RcvErr", true}};
  for (const auto& [name, error] : is_error) card.write("ports/1/hw_counters/" + name, "1\n");
  const Port port = sample("rxe0").ports.at(0);
  for (const auto& [name, error] : is_error)
    EXPECT_EQ(counter_named(port, name).error, error) << name;
}

TEST_F(Health, NoTruncationOfAFileGivesAWrongNumber) {
  const auto card = tree.add_hfi1("hfi1_0");
  const auto other = tree.add_mlx5("mlx5_0");
  const auto cut = [](const std::string& text, size_t tenths) {
    return text.substr(0, text.size() * tenths / 10);
  };
  for (size_t tenths = 0; tenths < 10; ++tenths) {
    card.write("tempsense", cut("54.25 0.00 105.00 110.00 0 0 0\n", tenths));
    card.write("ports/1/rate", cut("100 Gb/sec", tenths));
    card.write("ports/1/state", cut("4: ACTIVE\n", tenths));
    card.write("device/current_link_width", cut("16\n", tenths));
    other.write(other.temperature_file, cut("57000\n", tenths));
    const Adapter adapter = sample("hfi1_0");
    EXPECT_TRUE(is_missing(adapter.sensors.at(0).celsius, "tempsense"));
    EXPECT_TRUE(is_missing(adapter.ports.at(0).rate_gbps, "rate"));
    EXPECT_TRUE(is_missing(adapter.ports.at(0).state, "state"));
    EXPECT_TRUE(is_missing(adapter.pcie.width, "current_link_width"));
    EXPECT_TRUE(is_missing(sample("mlx5_0").sensors.at(0).celsius, "temp1_input"));
  }
}

TEST_F(Health, NonsenseAndUnreadableFilesGiveReasons) {
  const auto card = tree.add_hfi1("hfi1_0");
  for (const char* text : {"54.25 0.00\n", "nan 0 105 110 0 0 0\n", "255 0 105 110 0 0 0\n"}) {
    card.write("tempsense", text);
    EXPECT_TRUE(is_missing(sample("hfi1_0").sensors.at(0).celsius, "reads \""));
  }
  card.make_unreadable("tempsense");
  card.write("serial", std::string(5000, 'x'));
  card.write("device/current_link_speed", "Unknown\n");
  const Adapter adapter = sample("hfi1_0");
  EXPECT_TRUE(is_missing(adapter.sensors.at(0).celsius, "cannot read"));
  EXPECT_TRUE(is_missing(adapter.serial, "over the limit"));
  EXPECT_TRUE(is_missing(adapter.pcie.speed_gts, "Unknown"));
  EXPECT_EQ(adapter.firmware.value, "1.27.0");
  EXPECT_TRUE(report_adapter(adapter, false)["sensors"][0]["alarm"].is_null());
}

class Alarms : public TreeTest {
 protected:
  Messages step() {
    tracker.take(sample("card"));
    return events.take();
  }
  Messages at(const testing::SysfsAdapter& card, double celsius) {
    card.set_temperature(celsius);
    return step();
  }
  const std::vector<Problem>& problems() const { return tracker.adapter().problems; }

  EventList events;
  Tracker tracker{"card", events};
};

TEST_F(Alarms, TemperatureRaisesOneEventForEachCrossing) {
  const auto card = tree.add_bnxt("card");
  EXPECT_EQ(at(card, 94), Messages{});
  EXPECT_EQ(at(card, 96),
            Messages{"card: high temperature alarm: temp1 is at 96 C, and its limit is 95 C"});
  EXPECT_EQ(at(card, 94), Messages{});
  EXPECT_EQ(at(card, 96), Messages{});
  EXPECT_TRUE(says(at(card, 106).at(0), "critical temperature alarm"));
  EXPECT_EQ(problems().at(0).severity, Severity::kError);
  EXPECT_TRUE(says(at(card, 60).at(0), "no longer seen"));
  EXPECT_TRUE(problems().empty());
}

TEST_F(Alarms, ASensorThatFailsKeepsItsAlarm) {
  const auto card = tree.add_hfi1("card");
  at(card, 111);
  card.make_unreadable("tempsense");
  EXPECT_EQ(step(), Messages{});
  EXPECT_TRUE(says(problems().at(0).message, "can no longer be read, and its limit is 110 C"));
}

TEST_F(Alarms, HistoryHoldsAnHour) {
  tree.add_hfi1("card");
  Adapter adapter = sample("card");
  for (int i = 0; i <= 2000; ++i) {
    adapter.sensors.at(0).celsius.time += 5s;
    tracker.take(adapter);
  }
  EXPECT_EQ(report_adapter(tracker.adapter(), true)["sensors"][0]["history"].size(), 361);
}

TEST_F(Alarms, ALostLinkIsAWarningAndAnUnusedPortIsNot) {
  const auto card = tree.add_mlx5("card");
  card.write("ports/1/state", "1: DOWN\n");
  EXPECT_EQ(step(), Messages{});
  EXPECT_EQ(problems().at(0).severity, Severity::kInfo);
  EXPECT_TRUE(is_missing(tracker.adapter().ports.at(0).rate_gbps, "down"));
  card.write("ports/1/state", "4: ACTIVE\n");
  EXPECT_EQ(step(), Messages{"card: port 1 link went from DOWN to ACTIVE"});
  card.write("ports/1/rate", "25 Gb/sec (1X EDR)\n");
  EXPECT_EQ(step(), Messages{"card: port 1 link went from 100 to 25 Gb/s"});
  card.write("ports/1/state", "1: DOWN\n");
  EXPECT_EQ(step(), Messages{"card: port 1 link went from ACTIVE to DOWN"});
  EXPECT_EQ(problems().at(0).severity, Severity::kWarning);
}

TEST_F(Alarms, ANarrowPcieLinkBlamesTheSlotOnlyIfItIsNarrow) {
  const auto card = tree.add_mlx5("card");
  card.write("device/current_link_width", "4\n");
  EXPECT_EQ(step(), Messages{"card: the PCIe link is narrow: x4 of the card's x16"});
  EXPECT_TRUE(says(problems().at(0).fix, "Reseat"));
  card.write("device/../max_link_width", "4\n");
  card.write("device/current_link_speed", "8 GT/s\n");
  EXPECT_EQ(step(), Messages{"card: the PCIe link is slow: 8 of the card's 16 GT/s"});
  EXPECT_TRUE(says(problems().at(0).fix, "wider"));
}

TEST_F(Alarms, OnlyErrorsThatRiseAreAProblemAndOnlyForAWhile) {
  const auto card = tree.add_mlx5("card");
  Instant time = Clock::now();
  const auto after = [&](Duration delay, const char* errors, const char* words) {
    card.write("ports/1/counters/symbol_error", errors);
    card.write("ports/1/counters/port_xmit_data", words);
    Adapter adapter = sample("card");
    time += delay;
    for (Counter& counter : adapter.ports.at(0).counters) counter.count.time = time;
    tracker.take(adapter);
    return counter_named(tracker.adapter().ports.at(0), "port_xmit_data").per_second;
  };
  EXPECT_EQ(after(0s, "9\n", "1000\n"), std::nullopt);
  EXPECT_EQ(after(2s, "9\n", "2000\n"), 2000);
  EXPECT_EQ(after(2s, "0\n", "0\n"), std::nullopt);
  EXPECT_EQ(events.take(), Messages{});
  after(2s, "3\n", "0\n");
  EXPECT_EQ(events.take(),
            Messages{"card: the error counter symbol_error of port 1 is rising, now 3"});
  after(4min, "3\n", "0\n");
  EXPECT_EQ(problems().size(), 1);
  after(2min, "3\n", "0\n");
  EXPECT_TRUE(problems().empty());
}

TEST_F(Alarms, AStoredFirmwareThatDiffersIsPending) {
  tree.add_mlx5("card");
  sources.devlink = [](const std::string&) -> Result<DevlinkInfo> {
    return DevlinkInfo{.serial = "MT21", .parts = {{"fw.version", "22.39.1002", "22.41.1000"}}};
  };
  EXPECT_TRUE(says(step().at(0), "pending: fw.version runs 22.39.1002, and 22.41.1000 is stored"));
  EXPECT_EQ(tracker.adapter().serial.value, "MT21");
}

}  // namespace
}  // namespace rdmatgt::inspect
