#include <QtTest/qtestkeyboard.h>
#include <gtest/gtest.h>

#include <QAbstractButton>
#include <QClipboard>
#include <QFileInfo>
#include <QGuiApplication>

#include "gui/models/changes.h"
#include "gui/models/commands.h"
#include "tests/gui/driver.h"
#include "tests/gui/test_daemon.h"

namespace rdmatgt::gui::test {
namespace {

TEST(Changes, TheGuideLeadsFromNothingToAConnectedHost) {
  TestDaemon daemon;
  daemon.start({});
  Driver user(daemon.socket());
  user.openPage("Storage");
  user.expectText("From a file to a connected host");

  user.click("Add portal…");
  user.choose("Protocol", "iscsi");
  user.type("Address", "127.0.0.1");
  user.type("Port", QString::number(daemon.port()));
  user.confirm("Add");
  user.photograph("guide");

  user.click("New file…");
  user.type("Name", "db");
  user.type("Path", daemon.path("db.img"));
  user.type("Size", "32M");
  user.expectText("add volume db");
  EXPECT_FALSE(QFileInfo::exists(daemon.path("db.img"))) << "a plan changes nothing";
  user.confirm("Create");
  EXPECT_EQ(QFileInfo(daemon.path("db.img")).size(), 32 << 20);

  user.click("Add host…");
  user.type("IQNs", kHostIqn);
  user.type("Name", "node1");
  user.confirm("Add");

  user.click("Export volume…");
  user.tick("Hosts", "node1");
  user.expectText("Hosts that it touches: node1");
  user.confirm("Export");
  user.expectText("db\tnode1\t");

  const QString target = daemon.cli({"targets"})["targets"][0]["iqn"].toString();
  user.click("Show login lines…");
  user.expectText(target);
  user.confirm("Close");
  const auto host = daemon.logIn(kHostIqn, target);
  user.expectNoText("From a file to a connected host");
}

TEST(Changes, GrowsLimitsAndUnexportsAVolumeInUse) {
  TestDaemon daemon;
  daemon.start(daemon.servingConfig());
  const auto host = daemon.logIn(kHostIqn);
  Driver user(daemon.socket());
  user.expectText("1 session.");
  user.openPage("Storage");

  user.click("Grow…");
  user.type("New size", "1M");
  user.expectText("shrink");
  EXPECT_FALSE(user.button("Grow").isEnabled());
  user.type("New size", "128M");
  user.expectText("of node1 (iSCSI)");
  user.confirm("Grow");
  user.expectText("128 MiB");

  user.click("Limit…");
  user.type("IOPS", "5000");
  user.confirm("Set");
  user.expectText("5,000 IOPS");

  user.openTab("Exports");
  user.click("Unexport…");
  user.confirm("Unexport");
  user.expectNoText("node1\tstore");
  EXPECT_TRUE(daemon.cli({"volumes"})["volumes"][0]["exports"].toArray().isEmpty());
}

TEST(Changes, AShortcutActsOnTheTabOnShow) {
  TestDaemon daemon;
  daemon.start(daemon.servingConfig());
  Driver user(daemon.socket());
  user.openPage("Storage");
  user.openTab("Hosts");
  user.expectText("Host node1");
  QTest::keyClick(&user.window(), Qt::Key_N, Qt::ControlModifier);
  user.expectText("Add a host");
}

TEST(Changes, APlanForAnOlderConfigurationIsNotApplied) {
  TestDaemon daemon;
  daemon.start(daemon.servingConfig());
  Driver user(daemon.socket());
  user.openPage("Storage");
  user.click("Limit…");
  user.type("IOPS", "10");
  user.expectText("• ");
  daemon.cli({"limit", "volume", "db", "--iops", "777"});
  user.click("Set");
  user.expectText("777 -> 10");
  EXPECT_EQ(daemon.cli({"volumes"})["volumes"][0]["limits"]["iops"].toInt(), 777);
}

TEST(Changes, TheCopiedCommandDoesTheSameInAShell) {
  TestDaemon daemon;
  daemon.start(daemon.servingConfig());
  Driver user(daemon.socket());
  user.openPage("Storage");
  const QString path = daemon.path("it's $HOME.img");
  user.click("Create…");
  user.type("Path", path);
  user.type("Name", "logs");
  user.type("Size", "1 GiB");
  user.tick("Export to", "node1");
  user.click("Copy command");
  user.confirm("Cancel");
  EXPECT_EQ(QProcess::execute("sh", {"-c", programPath({}) + QGuiApplication::clipboard()->text()}),
            0);
  EXPECT_EQ(user.cell("Volumes", path, "Exported to"), "node1");
}

// The daemon may refuse a change here, but the CLI and the API must agree on it.
TEST(Changes, EveryFormMeansTheSameToTheApiAndTheCli) {
  TestDaemon daemon;
  daemon.start(daemon.servingConfig() + daemon.volumeConfig("spare"));
  daemon.cli({"limit", "host", "node1", "--iops", "9"});
  daemon.volumeConfig("loose");
  const QJsonValue volume = daemon.cli({"volumes"})["volumes"][0];
  const QJsonValue host = daemon.cli({"hosts"})["hosts"][0];
  const QJsonArray node1{"node1"};
  const QJsonArray spare{"spare"};
  const QJsonArray iqn{"iqn.2027-01.test.gui:b"};
  using namespace changes;
  const QList<std::pair<Change, QJsonObject>> forms{
      {createVolume({}),
       {{"name", "a"}, {"path", daemon.path("a")}, {"size", "1G"}, {"hosts", node1}}},
      {addVolume({}), {{"name", "a"}, {"path", daemon.path("loose.img")}}},
      {growVolume(volume), {{"size", "1G"}}},
      {removeVolume(volume), {}},
      {adoptVolume(volume), {{"identity", "keep"}}},
      {clearSyncFailure(volume), {}},
      {snapshot({}, {}), {{"volumes", QJsonArray{"db", "spare"}}}},
      {cloneVolume(volume), {{"clone", "twin"}, {"path", daemon.path("twin")}}},
      {exportVolume({}, {}, {}),
       {{"volume", "spare"}, {"hosts", node1}, {"lun", 7}, {"read_only", true}}},
      {unexport(volume["exports"][0]), {}},
      {limit("host", host), {{"iops", 5}, {"bytes_per_second", "0"}}},
      {addHost({}),
       {{"name", "b"}, {"iqn", iqn}, {"address", QJsonArray{"127.0.0.1"}}, {"volumes", spare}}},
      {allowHost({}, QJsonObject{{"iqn", iqn}}), {{"name", "b"}, {"volumes", spare}}},
      {removeHost(host), {}},
      {addPortal(), {{"protocol", "iscsi"}, {"address", "127.0.0.2"}, {"port", daemon.port()}}},
      {removePortal(daemon.cli({"portals"})["portals"][0]), {}},
      {clearReservations(QJsonObject{{"volume", "db"}}), {}},
      {disconnectHost(host), {}},
      {rollBack(), {}}};

  const auto source = connectToDaemon(daemon.socket());
  ASSERT_TRUE(waitUntil([&] { return source->state() == Source::State::Live; }));
  for (const auto& [change, values] : forms) {
    SCOPED_TRACE(change.title.toStdString());
    QJsonObject params = change.params(values);
    params["dry_run"] = true;
    std::optional<Reply> reply;
    source->call(change.method, params, source.get(), [&](const Reply& got) { reply = got; });
    ASSERT_TRUE(waitUntil([&] { return reply.has_value(); }));
    const QJsonValue printed = daemon.cli(cliArguments(change.method, params));
    EXPECT_EQ(printed["error"]["message"].toString(), reply->error);
    EXPECT_EQ(textOf(printed["changes"]), textOf(reply->result["changes"]));
    EXPECT_FALSE(reply->error.contains("parameter")) << reply->error.toStdString();
  }
}

}  // namespace
}  // namespace rdmatgt::gui::test
