#include <gtest/gtest.h>

#include <QAbstractButton>
#include <QLabel>

#include "gui/models/cells.h"
#include "tests/gui/driver.h"
#include "tests/gui/test_daemon.h"

namespace rdmatgt::gui::test {
namespace {

constexpr auto kStranger = "iqn.2027-01.test.gui:stranger";

TEST(Sessions, AnInitiatorAppearsAndCanBeDisconnected) {
  TestDaemon daemon;
  daemon.start(daemon.servingConfig());
  Driver user(daemon.socket());
  user.expectText("No problems");
  const auto host = daemon.logIn(kHostIqn);
  host->write("write 0 64k\n");

  user.clickCell("Busiest hosts", "node1", "Host");
  EXPECT_EQ(user.page(), "Sessions");
  EXPECT_EQ(user.cell("Sessions", "node1", "Transport"), "iSCSI");
  user.expectText("Writes\t1 (64 KiB)");
  user.openTab("Parameters");
  user.expectText("MaxBurstLength");

  const QString id = user.cell("Sessions", "node1", "ID");
  user.click("Disconnect…");
  user.expectText("Session " + id + " of node1 (iSCSI)");
  user.confirm("Disconnect");
  user.expectNoText("Session " + id + " of node1");
  EXPECT_NE(textOf(daemon.cli({"sessions"})["sessions"][0]["id"]), id);

  user.openPage("Events");
  user.type("Filter events", "disconnect node1");
  user.expectNoText("\tlogin\t");
  user.clickCell("Events", "\tnode1\t", "Host");
  EXPECT_EQ(user.page(), "Storage");
  user.expectText("Host node1");
}

TEST(Sessions, ARefusedHostIsAllowedByItsExactNameAndAddress) {
  TestDaemon daemon;
  daemon.start(daemon.servingConfig());
  Driver user(daemon.socket());
  daemon.logIn(kStranger)->waitForFinished();
  user.openPage("Sessions");
  user.openTab("Refused logins");
  EXPECT_EQ(user.cell("Refused logins", kStranger, "Rule"), "name");

  user.click("Allow…");
  user.type("As host", "newcomer");
  EXPECT_FALSE(user.button("Allow").isEnabled()) << "no LUN has been picked";
  user.tick("Volumes", "db");
  user.confirm("Allow");
  const QJsonValue added = daemon.cli({"hosts"})["hosts"][0];
  EXPECT_EQ(textOf(added["iqn"]), kStranger);
  EXPECT_EQ(textOf(added["address"]).remove("/32"), "127.0.0.1");

  const auto host = daemon.logIn(kStranger);
  user.openTab("Connected");
  EXPECT_EQ(user.cell("Sessions", "newcomer", "LUNs"), "db");
}

TEST(Sessions, AChapFailureCannotBeAllowed) {
  TestDaemon daemon;
  daemon.start(daemon.servingConfig());
  daemon.cli({"host", "update", "node1", "--chap-user", "node1"});
  daemon.logIn(kHostIqn)->waitForFinished();
  Driver user(daemon.socket());
  user.openPage("Sessions");
  user.openTab("Refused logins");
  user.expectText("It failed CHAP");
  EXPECT_FALSE(user.button("Allow…").isEnabled());
}

TEST(Sessions, MarkupInAPeersNameStaysText) {
  TestDaemon daemon;
  daemon.start(daemon.servingConfig());
  daemon.logIn("iqn.2027-01.test.gui:<h1>big</h1>")->waitForFinished();
  Driver user(daemon.socket());
  user.openPage("Sessions");
  user.openTab("Refused logins");
  user.expectText("<h1>big</h1>");
  for (const QLabel* label : user.window().findChildren<QLabel*>()) {
    EXPECT_EQ(label->textFormat(), Qt::PlainText) << label->text().toStdString();
  }
}

}  // namespace
}  // namespace rdmatgt::gui::test
