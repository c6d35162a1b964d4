// The daemon's stores and stored state, when things happen to them.
#include <gtest/gtest.h>

#include "tests/unit/daemon/rig.h"

namespace rdmatgt::testing {
namespace {

namespace fs = std::filesystem;

class Stores : public ::testing::Test, public DaemonRig {};

constexpr bench::Transfer kWrite{0, 4096, true};
constexpr bench::Transfer kDurableWrite{0, 4096, true, true};
constexpr bench::Transfer kRead{0, 4096};

TEST_F(Stores, AMissingFileIsOfflineUntilItComes) {
  fs::remove(dir / "db.img");
  start();
  EXPECT_EQ(volume("db")["state"], "missing");
  EXPECT_FALSE(fs::exists(dir / "db.img"));
  const Json problem = call("status")["problems"][0];
  EXPECT_EQ(problem["subject"], "db");
  EXPECT_EQ(problem["hosts"], Json({"one", "two"}));
  const Json wwn = volume("db")["wwn"];
  fs::rename(make_file("late"), dir / "db.img");
  ASSERT_TRUE(reaches("db", "online"));
  EXPECT_EQ(volume("db")["wwn"], wwn);
  EXPECT_EQ(capacity("one", 0), kVolumeBytes);
}

TEST_F(Stores, ALockedStoreIsWaitedFor) {
  start();
  DaemonRig second;
  fs::remove(second.dir / "db.img");
  fs::create_symlink(dir / "db.img", second.dir / "db.img");
  second.start();
  EXPECT_EQ(second.volume("db")["state"], "locked");
  stop(SIGKILL);
  EXPECT_TRUE(second.reaches("db", "online"));
}

TEST_F(Stores, AReplacedStoreStaysOfflineUntilItIsAdopted) {
  start();
  const Json wwn = volume("db")["wwn"];
  fs::rename(make_file("restored"), dir / "db.img");
  ASSERT_TRUE(reaches("db", "replaced"));
  EXPECT_TRUE(has(volume("db")["fix"], "/proc/"));
  EXPECT_EQ(capacity("one", 0), 0);
  stop();
  start();
  EXPECT_EQ(volume("db")["state"], "replaced");
  call("volume.adopt", {{"name", "db"}, {"identity", "keep"}});
  ASSERT_TRUE(reaches("db", "online"));
  EXPECT_EQ(volume("db")["wwn"], wwn);
  call("volume.adopt", {{"name", "db"}, {"identity", "renew"}});
  ASSERT_TRUE(reaches("db", "online"));
  EXPECT_NE(volume("db")["wwn"], wwn);
  EXPECT_EQ(capacity("one", 0), kVolumeBytes);
}

TEST_F(Stores, GrowthIsServedAndTruncationIsNot) {
  start();
  fs::resize_file(dir / "db.img", 2 * kVolumeBytes);
  fs::resize_file(dir / "faulty.img", 4096);
  ASSERT_TRUE(reaches("faulty", "shrunk"));
  EXPECT_TRUE(eventually([&] { return capacity("one", 0) == 2 * kVolumeBytes; }));
  fs::resize_file(dir / "faulty.img", kVolumeBytes);
  call("doctor");
  EXPECT_EQ(volume("faulty")["state"], "shrunk");
  call("volume.adopt", {{"name", "faulty"}, {"identity", "keep"}});
  EXPECT_EQ(capacity("one", 1), kVolumeBytes);
}

TEST_F(Stores, TruncationStopsServiceEvenIfItCannotBeRecorded) {
  start();
  fs::rename(dir / "state", dir / "elsewhere");
  fs::resize_file(dir / "db.img", 4096);
  EXPECT_TRUE(eventually([&] { return has(call("doctor").dump(), "identities.state"); }));
  EXPECT_EQ(capacity("one", 0), 0);
  fs::rename(dir / "elsewhere", dir / "state");
  EXPECT_TRUE(reaches("db", "shrunk"));
}

TEST_F(Stores, AFailedSyncFollowsTheIdentityUntilItIsCleared) {
  faults = true;
  start();
  set_fault("eio");
  EXPECT_FALSE(transfer(*log_in("one", 1), kDurableWrite));
  clear_fault("eio");
  EXPECT_EQ(stop(), 1);  // Its last flush fails.
  std::string text = config();
  text.replace(text.find("volume.faulty"), 13, "volume.renamed");
  text.replace(text.find("\"faulty\""), 8, "\"renamed\"");
  write(config_path(), text);
  start();
  EXPECT_TRUE(volume("renamed").contains("sync_failure"));
  EXPECT_EQ(call("status")["health"], "error");
  EXPECT_FALSE(transfer(*log_in("one", 1), kDurableWrite));
  call("volume.clear_sync_failure", {{"name", "renamed"}});
  EXPECT_TRUE(transfer(*log_in("one", 1), kDurableWrite));
  EXPECT_EQ(stop(), 0);
}

TEST_F(Stores, TurningTheCacheOffFlushesWhatItHolds) {
  faults = true;
  start();
  EXPECT_TRUE(transfer(*log_in("one", 1), kWrite));
  set_fault("eio");  // Makes the sync visible.
  call("volume.update", {{"name", "faulty"}, {"write_cache", false}});
  EXPECT_TRUE(eventually([&] { return volume("faulty").contains("sync_failure"); }));
}

TEST_F(Stores, AStuckDiskHoldsUpNothingElse) {
  faults = true;
  start();
  const auto victim = log_in("one", 1);
  const auto other = log_in("two", 0);
  set_fault("stuck");
  std::jthread writer([&] { transfer(*victim, kWrite); });
  EXPECT_TRUE(eventually([&] { return call("inflight")["total"] == 1; }));
  EXPECT_EQ(call("inflight")["commands"][0]["phase"], "disk");
  EXPECT_TRUE(transfer(*other, kDurableWrite));
  EXPECT_FALSE(ask("bundle").contains("error"));
  EXPECT_EQ(ask("volume.resize", {{"name", "db"}, {"size", "16M"}})["applied"], true);
  EXPECT_EQ(ask("volume.resize", {{"name", "faulty"}, {"size", "16M"}})["code"], 5);
  EXPECT_TRUE(eventually([&] { return call("status")["problems"][0]["kind"] == "command"; }));
  EXPECT_TRUE(has(ask("volume.remove", {{"name", "faulty"}}).dump(), "still wait for a disk"));
  clear_fault("stuck");
  EXPECT_TRUE(eventually([&] { return call("inflight")["total"] == 0; }));
  EXPECT_EQ(stop(), 0);
}

TEST_F(Stores, HostsAreServedWhileAStopWritesOutTheCache) {
  faults = true;
  start();
  const auto session = log_in("one", 0);
  EXPECT_TRUE(transfer(*log_in("two", 1), kWrite));
  set_fault("stuck");
  ::kill(pid(), SIGTERM);
  EXPECT_TRUE(eventually([&] { return has(log(), "waits for a disk before it stops"); }));
  EXPECT_TRUE(transfer(*session, kDurableWrite));
  clear_fault("stuck");
  EXPECT_EQ(stop(0), 0);  // Signal 0 only waits.
}

TEST_F(Stores, ADiskThatIsStuckAtStartUpComesOnlineLater) {
  faults = true;
  set_fault("stuck");
  start();
  EXPECT_EQ(volume("faulty")["state"], "not-answering");
  EXPECT_EQ(capacity("one", 0), kVolumeBytes);
  clear_fault("stuck");
  EXPECT_TRUE(reaches("faulty", "online"));
}

TEST_F(Stores, LowSpaceRaisesAnEvent) {
  faults = true;
  set_fault("full");
  start();
  EXPECT_EQ(call("status")["problems"][0]["kind"], "space");
  EXPECT_TRUE(eventually([&] {
    return call("events", {{"kind", "space"}, {"volume", "faulty"}})["events"].size() == 1;
  }));
}

TEST_F(Stores, DamagedOrNewerStateIsRefusedByNameAndLeftAlone) {
  start();
  stop();
  const std::string path = dir / "state/identities.state";
  const std::string good = read(path);
  std::string newer = good;
  newer.replace(newer.find("format 1"), 8, "format 2");
  for (const std::string& bad : {good.substr(0, good.size() / 2), std::string(), newer}) {
    write(path, bad);
    write(dir / "log", "");
    EXPECT_FALSE(try_start());
    EXPECT_TRUE(has(log(), path + (bad == newer ? " has format 2" : " is damaged"))) << log();
    EXPECT_EQ(read(path), bad);
  }
}

TEST_F(Stores, ResizingIsLiveAndShrinkingNeedsAFlag) {
  start();
  call("volume.resize", {{"name", "db"}, {"size", "16 MiB"}});
  EXPECT_EQ(capacity("one", 0), 16 << 20);
  EXPECT_TRUE(has(ask("volume.resize", {{"name", "db"}, {"size", "4M"}})["error"], "--shrink"));
  EXPECT_EQ(ask("volume.resize", {{"name", "db"}, {"size", 1000}, {"shrink", true}})["code"], 1);
  call("volume.resize", {{"name", "db"}, {"size", "4M"}, {"shrink", true}, {"dry_run", true}});
  EXPECT_EQ(fs::file_size(dir / "db.img"), 16 << 20);
  call("volume.resize", {{"name", "db"}, {"size", "4M"}, {"shrink", true}});
  EXPECT_EQ(fs::file_size(dir / "db.img"), 4 << 20);
  stop(SIGKILL);
  start();
  EXPECT_EQ(capacity("one", 0), 4 << 20);
}

TEST_F(Stores, CreatingOverwritesNothingAndLeavesNothingIfRefused) {
  start();
  write(dir / "precious", "data");
  EXPECT_EQ(
      ask("volume.create", {{"name", "x"}, {"path", dir / "precious"}, {"size", "1M"}})["code"], 1);
  EXPECT_EQ(read(dir / "precious"), "data");
  Json params{{"name", "x"}, {"path", dir / "x.img"}, {"size", "1M"}, {"hosts", {"nobody"}}};
  EXPECT_EQ(ask("volume.create", params)["code"], 1);
  EXPECT_TRUE(eventually([&] { return !fs::exists(dir / "x.img"); }));
  params["hosts"] = {"one"};
  params["dry_run"] = true;
  EXPECT_EQ(call("volume.create", params)["warnings"], Json::array());
  EXPECT_FALSE(fs::exists(dir / "x.img"));
  params["dry_run"] = false;
  call("volume.create", params);
  EXPECT_TRUE(eventually([&] { return capacity("one", 2) == 1 << 20; }));
  const Json wwn = volume("x")["wwn"];
  call("volume.remove", {{"name", "x"}});
  call("volume.add", {{"name", "y"}, {"path", dir / "x.img"}});
  EXPECT_EQ(volume("y")["wwn"], wwn);
  EXPECT_EQ(ask("volume.add", {{"name", "z"}, {"path", dir / "nothing"}})["code"], 1);
}

TEST_F(Stores, CopiesAreAllTakenOrNone) {
  faults = true;
  set_fault("reflink");
  start();
  const auto session = log_in("one", 0);
  ASSERT_TRUE(transfer(*session, {8, 4096, true}));
  const Json clash{{{"name", "db"}, {"path", dir / "s"}},
                   {{"name", "faulty"}, {"path", dir / "s"}}};
  EXPECT_EQ(ask("volume.snapshot", {{"volumes", clash}})["code"], 1);
  EXPECT_TRUE(eventually([&] { return !fs::exists(dir / "s"); }));

  const Json both{{{"name", "db"}}, {{"name", "faulty"}}};
  const std::string path = call("volume.snapshot", {{"volumes", both}})["snapshots"][0]["path"];
  EXPECT_TRUE(read(path) == read(dir / "db.img"));
  call("volume.clone", {{"volumes", Json::array({{{"name", "db"}, {"clone", "twin"}}})}});
  EXPECT_NE(volume("twin")["wwn"], volume("db")["wwn"]);
  EXPECT_TRUE(read(dir / "twin.img") == read(path));
  EXPECT_TRUE(transfer(*session, kWrite));
  EXPECT_TRUE(transfer(*session, kRead));

  stop();
  fs::remove(path);
  start();
  EXPECT_TRUE(eventually([&] { return call("snapshots")["snapshots"].size() == 1; }));
}

}  // namespace
}  // namespace rdmatgt::testing
