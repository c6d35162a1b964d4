#include <QtTest/qtestkeyboard.h>
#include <gtest/gtest.h>

#include <QAbstractButton>
#include <QFile>
#include <QScopeGuard>
#include <csignal>

#include "tests/gui/driver.h"
#include "tests/gui/test_daemon.h"

namespace rdmatgt::gui::test {
namespace {

// A real daemon's answers, but for the role: the daemon's own user always administers.
class Observer final : public Source {
 public:
  explicit Observer(const QString& socket) : m_real(connectToDaemon(socket)) {
    m_real->onStateChanged = [this] { setState(m_real->state()); };
  }

  void call(const QString& method, const QJsonObject& params, QObject* context,
            Handler handler) override {
    m_real->call(method, params, context, [method, handler](const Reply& reply) {
      QJsonObject result = reply.result.toObject();
      if (method == "hello") result["role"] = "observe";
      handler({result, reply.error});
    });
  }
  QString name() const override { return m_real->name(); }

 private:
  std::unique_ptr<Source> m_real;
};

TEST(Connection, MarksDataStaleAndRecoversFromARestart) {
  TestDaemon daemon;
  Driver user(daemon.socket());
  user.expectText("Is rdmatgtd running?");
  daemon.start(daemon.servingConfig());
  user.openPage("Storage");
  user.expectText("db\tonline");

  daemon.stop();
  user.expectText("What you see is stale");
  user.expectText("db\tonline");
  EXPECT_FALSE(user.button("Create…").isEnabled());
  user.photograph("stale");

  daemon.start(daemon.volumeConfig("second"));
  user.expectText("second\tonline");
  user.expectNoText("stale");
  EXPECT_TRUE(user.button("Create…").isEnabled());
}

TEST(Connection, StaysUsableWhileTheDaemonHangs) {
  TestDaemon daemon;
  daemon.start(daemon.servingConfig());
  Driver user(daemon.socket());
  user.expectText("No problems");
  ::kill(static_cast<pid_t>(daemon.pid()), SIGSTOP);
  user.expectText("slow to answer");
  QTest::keyClick(&user.window(), Qt::Key_5, Qt::ControlModifier);
  EXPECT_EQ(user.page(), "Storage");
  ::kill(static_cast<pid_t>(daemon.pid()), SIGCONT);
  user.expectText("db\tonline");
  user.expectNoText("stale");
}

TEST(Connection, GoesThroughSshAndShowsItsComplaints) {
  TestDaemon daemon;
  daemon.start(daemon.servingConfig());
  // In place of ssh: runs the last argument here, once the file "up" exists.
  writeFile(daemon.path("ssh"),
            "#!/bin/bash\n[[ -e ${0%/*}/up ]] || { echo 'No route' >&2; exit 255; }\neval \"exec "
            "${*: -1}\"\n");
  QFile::setPermissions(daemon.path("ssh"), QFile::ReadOwner | QFile::ExeOwner);
  const QByteArray path = qgetenv("PATH");
  const auto restore = qScopeGuard([&] { qputenv("PATH", path); });
  qputenv("PATH", (daemon.path({}) + ':' + programPath({}) + ':').toUtf8() + path);

  Driver user(connectToDaemon(daemon.socket(), "localhost"));
  user.expectText("No route");
  writeFile(daemon.path("up"), {});
  user.expectText("No problems");
}

TEST(Connection, AnObserverSeesActionsDisabledWithTheReason) {
  TestDaemon daemon;
  daemon.start(daemon.servingConfig());
  Driver user(std::make_unique<Observer>(daemon.socket()));
  user.openPage("Storage");
  user.expectText("db\tonline");
  user.expectText("observe role");
  for (const char* text : {"Create…", "Export…", "Grow…", "Limit…", "Snapshot…"}) {
    EXPECT_FALSE(user.button(text).isEnabled()) << text;
    EXPECT_TRUE(user.button(text).toolTip().contains("observe role")) << text;
  }
}

TEST(Connection, OpensABundleWithNoDaemon) {
  TestDaemon daemon;
  daemon.start(daemon.servingConfig());
  const auto host = daemon.logIn(kHostIqn);
  ASSERT_TRUE(waitUntil([&] { return daemon.cli({"sessions"})["sessions"][0].isObject(); }));
  daemon.cli({"bundle", daemon.path("bundle.json")});
  daemon.stop();

  Driver user(openBundle(daemon.path("bundle.json")));
  user.expectText("This is a recording");
  user.openPage("Sessions");
  user.expectText(kHostIqn);
  EXPECT_FALSE(user.button("Disconnect…").isEnabled());
  user.openPage("Storage");
  user.expectText("db\tonline");
  user.openPage("Events");
  user.expectText("\tlogin\t");
}

TEST(Connection, SaysWhyAFileIsNoBundle) {
  const TestDaemon daemon;
  writeFile(daemon.path("cut.json"), R"({"format": 1, "results": {)");
  writeFile(daemon.path("new.json"), R"({"format": 2, "results": {}})");
  Driver(openBundle(daemon.path("cut.json"))).expectText("cut.json is not a bundle");
  Driver(openBundle(daemon.path("new.json"))).expectText("this version cannot read");
  Driver(openBundle(daemon.path("none.json"))).expectText("No such file");
}

}  // namespace
}  // namespace rdmatgt::gui::test
