// Runs under scripts/demo-steps/with-busy-lab, whose guest has SRP and iSER sessions under load.
#include <QtCore/qtestsupport_core.h>
#include <gtest/gtest.h>

#include <QTemporaryDir>

#include "tests/gui/driver.h"

namespace rdmatgt::gui::test {
namespace {

class Lab : public ::testing::Test {
 protected:
  // The serial line takes one client at a time.
  static void SetUpTestSuite() {
    startApplication();
    user = new Driver(qEnvironmentVariable("RDMATGT_SOCKET"));
  }
  static void TearDownTestSuite() { delete user; }

  static inline Driver* user = nullptr;
};

TEST_F(Lab, LeadsFromABusyHostToItsQpCqAndAdapter) {
  user->openPage("Overview");
  user->clickCell("Busiest hosts", "db1", "Host");
  EXPECT_EQ(user->cell("Sessions", "db1", "Transport"), "SRP");
  const QString qpn = user->cell("Channels", "RTS", "QP");
  user->openTab("Handshake");
  user->expectText("direct, indirect\tdirect, indirect");
  user->openTab("Channels");

  user->clickCell("Channels", "RTS", "QP");
  EXPECT_EQ(user->page(), "Queues");
  user->expectText("Producer index");
  EXPECT_EQ(user->table("QPs").selected().key, "rxe0/" + qpn);
  EXPECT_EQ(user->cell("QPs", "hypervisor1", "State"), "RTS");
  user->expectText("Send PSN");

  user->clickCell("QPs", "db1", "CQ");
  user->expectText("Latest completions");
  EXPECT_EQ(user->cell("Work", "QP " + qpn, "Status"), "success");

  user->clickCell("CQs", "rxe0", "Adapter");
  user->expectText("no temperature sensor");
  user->expectText("sent_pkts");
  EXPECT_EQ(user->cell("rxe0 counters", "ack_deferred", "Counter"), "ack_deferred") << "no error";
}

TEST_F(Lab, FreezesExportsAndComparesDumps) {
  user->openPage("Queues");
  user->openTab("QPs");
  user->expectText("db1");
  user->click("Freeze");
  const QString frozen = user->cell("QPs", "db1", "Received");
  const QTemporaryDir folder;
  user->click("Export…");
  user->chooseFile(folder.filePath("dump.json"));
  QTest::qWait(2500);
  EXPECT_EQ(user->cell("QPs", "db1", "Received"), frozen);

  user->click("Compare");
  user->expectText(frozen + " → ");
  user->photograph("compare");
  user->click("Compare");
  user->expectNoText(" → ");
  user->click("Compare with file…");
  user->chooseFile(folder.filePath("dump.json"));
  user->expectText(frozen + " → ");
  user->click("Compare");
}

TEST_F(Lab, EveryPageShowsTheGuest) {
  const auto look = [](const QString& text, const QString& name) {
    user->expectText(text);
    user->expectNoText("Cannot show");
    user->photograph(name);
  };
  user->openPage("Sessions");
  user->type("Filter sessions", "");
  look("iSER", "sessions");
  user->openTab("Handshake");
  look("responder resources", "handshake");
  user->openTab("Refused logins");
  look("stranger", "refusals");
  user->click("Allow…");
  user->tick("Volumes", "vms");
  look("add host", "plan");
  user->confirm("Cancel");
  user->openPage("Queues");
  for (const auto& [tab, text] : {std::pair("QPs", "Doorbells"),
                                  {"CQs", "RECV"},
                                  {"SRQs", "Buffers\t"},
                                  {"CM IDs", "LISTEN"},
                                  {"MRs", "rdmatgtd"}}) {
    user->openTab(tab);
    look(text, QString(tab).toLower().replace(' ', '-'));
  }
  user->openPage("Adapters");
  look("ACTIVE", "adapters");
  user->openPage("Storage");
  look("archive\tonline", "storage");
  user->openTab("Hosts");
  look("1 session", "hosts");
  user->openTab("Reservations");
  look("db\tdb1\t", "reservations");
  user->openTab("Portals");
  look("listening", "portals");
  user->openPage("Events");
  look("refusal", "events");
  user->openPage("Overview");
  look("hypervisor1", "overview");
}

}  // namespace
}  // namespace rdmatgt::gui::test
