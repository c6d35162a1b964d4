#include <gtest/gtest.h>

#include "tests/gui/driver.h"
#include "tests/gui/test_daemon.h"
#include "tests/support/sysfs_tree.h"

namespace rdmatgt::gui::test {
namespace {

TEST(Adapters, AnOverheatedAdapterIsOneClickFromTheOverview) {
  TestDaemon daemon;
  testing::SysfsTree tree(daemon.path("sys").toStdString());
  const testing::SysfsAdapter hfi1 = tree.add_hfi1("hfi1_0");
  tree.add_mlx5("mlx5_0");
  daemon.start(daemon.servingConfig());
  Driver user(daemon.socket());
  user.expectText("No problems");

  hfi1.set_temperature(106);
  user.expectText("chip is at 106");
  user.photograph("problem");
  user.click("Show hfi1_0");
  EXPECT_EQ(user.page(), "Adapters");
  user.expectText("chip: high alarm");
  EXPECT_EQ(user.widget("hfi1_0 chip temperature").accessibleDescription(), "106 °C");
  EXPECT_EQ(user.cell("hfi1_0 identity", "Running", "Value"), "1.27.0");
  user.photograph("hot-adapter");

  hfi1.set_temperature(60);
  user.expectText("chip: no alarm");
  user.openPage("Events");
  user.clickCell("Events", "106", "Object");
  EXPECT_EQ(user.page(), "Adapters");
}

TEST(Adapters, OneWithNoSensorSaysSo) {
  TestDaemon daemon;
  testing::SysfsTree(daemon.path("sys").toStdString()).add_sensorless("mlx4_0");
  daemon.start({});
  Driver user(daemon.socket());
  user.openPage("Adapters");
  user.expectText("No temperature reading");
  user.expectText("ACTIVE");
}

}  // namespace
}  // namespace rdmatgt::gui::test
