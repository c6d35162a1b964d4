// Changes of the configuration while the daemon serves.
#include <gtest/gtest.h>

#include "tests/unit/daemon/rig.h"

namespace rdmatgt::testing {
namespace {

class Changes : public ::testing::Test, public DaemonRig {};

constexpr bench::Transfer kWrite{0, 4096, true};
const std::string kThird = "\n[host.three]\niqn = [\"iqn.2027-01.test.lab:three\"]\n";

TEST_F(Changes, AnEditLeavesEveryOtherByteAndIsLogged) {
  start();
  call("limit.set", {{"volume", "db"}, {"iops", 500}});
  std::string expected = config();
  expected.insert(expected.find("\n[volume.faulty]"), "max_iops = 500\n");
  EXPECT_EQ(read(config_path()), expected);
  EXPECT_EQ(stop(), 0);
  start();
  EXPECT_EQ(volume("db")["limits"]["iops"], 500);
  const Json event = call("events", {{"kind", "change"}})["events"].at(0);
  EXPECT_TRUE(has(event["message"], "process " + std::to_string(::getpid()))) << event;
  EXPECT_EQ(event["volume"], "db");
}

TEST_F(Changes, AKillAtAnyStepLeavesTheOldFileOrTheNew) {
  const Json edit{{"name", "x"}, {"path", make_file("x.img")}, {"hosts", {"one"}}};
  faults = true;
  start();
  const Json wwn = volume("db")["wwn"];
  call("volume.add", edit);
  const std::string edited = read(config_path());
  std::set<std::string> outcomes;
  bool survived = false;
  for (int step = 1; !survived; ++step) {
    call("config.apply", {{"text", config()}});
    set_fault("kill", std::to_string(step));
    survived = ask("volume.add", edit).contains("applied");
    stop(SIGKILL);
    clear_fault("kill");
    if (!survived) outcomes.insert(read(config_path()));
    start();
    ASSERT_EQ(volume("db")["wwn"], wwn);
  }
  EXPECT_EQ(outcomes, std::set({config(), edited}));
}

TEST_F(Changes, TakingAccessAwayEndsItAndLeavesOthersAlone) {
  start();
  const auto one = log_in("one", 0);
  const auto two = log_in("two", 0);
  const Json plan = call("host.remove", {{"name", "one"}, {"dry_run", true}});
  ASSERT_EQ(plan["sessions"].size(), 1);
  EXPECT_EQ(plan["sessions"][0]["host"], "one");
  EXPECT_EQ(plan["sessions"][0]["disconnects"], true);
  EXPECT_EQ(read(config_path()), config());
  EXPECT_TRUE(transfer(*one, kWrite));
  call("host.remove", {{"name", "one"}, {"revision", plan["revision"]}});
  EXPECT_FALSE(transfer(*one, kWrite));
  EXPECT_TRUE(transfer(*two, kWrite));
  call("unexport", {{"volume", "db"}});
  EXPECT_EQ(capacity("two", 0), 0);
  EXPECT_EQ(capacity("two", 1), kVolumeBytes);
}

TEST_F(Changes, EditsByHandAndByOthersAreNeverOverwritten) {
  start();
  const Json revision = call("hello")["revision"];
  write(config_path(), config() + kThird);
  EXPECT_EQ(ask("host.remove", {{"name", "two"}})["code"], 3);
  EXPECT_EQ(ask("config.apply", {{"text", config() + "# other\n"}})["code"], 3);
  EXPECT_EQ(read(config_path()), config() + kThird);
  EXPECT_TRUE(eventually([&] { return call("status")["problems"][0]["kind"] == "config"; }));
  ::kill(pid(), SIGHUP);
  ASSERT_TRUE(eventually([&] { return call("hosts")["hosts"].size() == 3; }));
  EXPECT_EQ(ask("host.remove", {{"name", "two"}, {"revision", revision}})["code"], 3);

  api::Client client = connect();
  for (int i = 0; i < 20; ++i) {
    client.send("host.add",
                {{"name", fmt::format("h{}", i)}, {"srp_id", {fmt::format("{:016x}", i + 1)}}});
  }
  ASSERT_TRUE(client.call("config.reload", Json::object(), std::nullopt));
  EXPECT_TRUE(eventually([&] { return call("hosts")["hosts"].size() == 23; }));
}

TEST_F(Changes, ApplyIsAllOrNothing) {
  start();
  DaemonRig other;
  other.start();
  const auto portal = [](uint16_t number) {
    return fmt::format("[[portal]]\nprotocol = \"iscsi\"\naddress = \"127.0.0.1\"\nport = {}\n",
                       number);
  };
  const std::string twin =
      fmt::format("[volume.x]\npath = \"x\"\nwwn = {}\n", volume("db")["wwn"].dump());
  const std::string good = config() + kThird;
  const std::vector<std::string> bad_texts{good + portal(other.port), good + twin,
                                           good + "iqm = 1\n", config("io_uring = false") + kThird};
  for (const std::string& bad : bad_texts) {
    EXPECT_TRUE(ask("config.apply", {{"text", bad}}).contains("error")) << bad;
    EXPECT_EQ(read(config_path()), config());
    EXPECT_EQ(call("hosts")["hosts"].size(), 2);
    EXPECT_EQ(call("portals")["portals"].size(), 1);
  }
  write(config_path(), config() + kThird + "iqm = 1\n");
  ::kill(pid(), SIGHUP);
  EXPECT_TRUE(eventually([&] { return has(log(), "nothing has changed"); }));
  call("config.apply", {{"text", config() + portal(free_port())}, {"force", true}});
  EXPECT_EQ(call("portals")["portals"][1]["listening"], true);
}

TEST_F(Changes, RollbackOutlivesARestartAndTouchesNoStore) {
  start();
  EXPECT_EQ(ask("config.rollback")["code"], 1);
  call("volume.create", {{"name", "x"}, {"path", dir / "x.img"}, {"size", "1M"}});
  call("volume.resize", {{"name", "db"}, {"size", "16M"}});
  stop();
  start();
  call("config.rollback");
  EXPECT_EQ(read(config_path()), config());
  EXPECT_TRUE(std::filesystem::exists(dir / "x.img"));
  EXPECT_EQ(capacity("one", 0), 16 << 20);
}

TEST_F(Changes, ALimitHoldsBackOnlyItsHost) {
  start();
  const auto one = log_in("one", 0);
  const auto two = log_in("two", 0);
  call("limit.set", {{"host", "one"}, {"bytes_per_second", "4K"}});
  // Each of these uses up a minute.
  const std::jthread writer([&] {
    for (int i = 0; i < 2; ++i) EXPECT_TRUE(transfer(*one, {0, 240 << 10, true}));
  });
  const auto waits = [&] { return call("inflight")["commands"][0]["phase"] == "limit"; };
  EXPECT_TRUE(eventually(waits));
  for (int i = 0; i < 50; ++i) EXPECT_TRUE(transfer(*two, kWrite));
  EXPECT_TRUE(eventually(waits));
  call("limit.set", {{"host", "one"}, {"bytes_per_second", 0}});
}

TEST_F(Changes, WhyGivesWhatLetsARefusedHostIn) {
  start();
  EXPECT_EQ(capacity("new", 0), 0);
  EXPECT_EQ(call("status")["problems"][0]["kind"], "refusal");
  const Json why = call("why", {{"host", "IQN.2027-01.test.lab:new"}});
  EXPECT_EQ(why["commands"][0],
            "rdmatgt host allow new --iqn iqn.2027-01.test.lab:new "
            "--address 127.0.0.1 --volume VOLUME");
  Json allow = why["events"][0]["allow"];
  allow["volumes"] = {"db"};
  call("host.allow", allow);
  EXPECT_EQ(capacity("new", 0), kVolumeBytes);
  EXPECT_EQ(call("status")["health"], "ok");
}

TEST_F(Changes, ASecretAppearsInNoReplyOrLog) {
  start();
  const std::string secret = "correct-horse-battery";
  std::string seen =
      call("host.update", {{"name", "one"}, {"chap_user", "u"}, {"chap_secret", secret}}).dump();
  EXPECT_EQ(capacity("one", 0), 0);
  const Json why = call("why", {{"host", "one"}});
  EXPECT_EQ(why["events"][0]["rule"], "chap");
  EXPECT_FALSE(why["events"][0].contains("allow"));
  seen += call("bundle").dump() + call("connect_help", {{"host", "one"}}).dump() + log();
  EXPECT_TRUE(has(seen, "needs CHAP from some hosts, but not from two"));
  EXPECT_TRUE(has(seen, "node.session.auth.username -v u"));
  EXPECT_FALSE(has(seen, secret));
}

TEST_F(Changes, DisconnectEndsOneSession) {
  start();
  const auto one = log_in("one", 0);
  const auto two = log_in("two", 0);
  const Json session = call("sessions", {{"host", "one"}})["sessions"][0];
  EXPECT_EQ(session["luns"].size(), 2);
  call("disconnect", {{"session", session["id"]}});
  EXPECT_FALSE(transfer(*one, kWrite));
  EXPECT_TRUE(transfer(*two, kWrite));
}

}  // namespace
}  // namespace rdmatgt::testing
