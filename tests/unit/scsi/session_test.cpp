#include "tests/unit/scsi/rig.h"

namespace rdmatgt::scsi {
namespace {

using namespace std::chrono_literals;
using Sessions = Rig;

TEST_F(Sessions, AnAbortIsAnsweredOnlyAfterItsWriteHasEnded) {
  Host& host = login("a");
  disks[0].store->hold_writes();
  const TestTask& write = host.send(write16(0, 1, 1));
  auto abort = host.session.manage(Function::kAbortTask, 0, write.tag);
  threads.run();
  EXPECT_FALSE(abort.done());
  disks[0].store->release_writes();
  EXPECT_EQ(threads.finish(std::move(abort)), FunctionResult::kComplete);
  EXPECT_TRUE(write.was_silent);
  EXPECT_EQ(threads.finish(host.session.manage(Function::kAbortTask, 0, write.tag)),
            FunctionResult::kNoSuchTask);
}

TEST_F(Sessions, OverlappingResetsBothWaitForAWriteOnAnotherThread) {
  Host& writer = login("a", 0);
  Host& one = login("b", 1);
  Host& two = login("c", 0);
  disks[0].store->hold_writes();
  const TestTask& write = writer.send(write16(0, 1, 1));
  auto first = one.session.manage(Function::kLunReset, 0, 0);
  auto second = two.session.manage(Function::kLunReset, 0, 0);
  threads.run();
  EXPECT_FALSE(first.done() || second.done());
  disks[0].store->release_writes();
  threads.run();
  EXPECT_TRUE(first.done() && second.done());
  EXPECT_EQ(write.status, Status::kTaskAborted);
  EXPECT_FALSE(write.was_silent);
  EXPECT_EQ(writer.send(read16(0, 1)).cause(), sense::kUnitWasReset);
}

TEST_F(Sessions, AResetDoesNotWaitForAnotherHostsDataAndThatDataNeverLands) {
  Host& slow = login("a");
  Request request = write16(0, 1, 1);
  request.withholds_data = true;
  TestTask& write = slow.send(request);
  EXPECT_EQ(threads.finish(login("b", 1).session.manage(Function::kLunReset, 0, 0)),
            FunctionResult::kComplete);
  write.deliver_data();
  threads.run();
  EXPECT_EQ(write.status, Status::kTaskAborted);
  EXPECT_EQ(byte_at(0), 0);
}

TEST_F(Sessions, AResetReachesEveryChannelAndCanAnswerItsVictims) {
  Host& first = login("a", 0, 3);
  Host& second = connect("a", 1, grant(3), Session::Opening::kJoin);
  second.session.answer_reset_victims();
  EXPECT_EQ(first.session.channels(), 2U);
  disks[0].store->hold_writes();
  const TestTask& write = second.send(write16(0, 1, 1));
  auto reset = first.session.manage(Function::kLunReset, 0, 0);
  threads.run();
  EXPECT_FALSE(reset.done());
  disks[0].store->release_writes();
  threads.finish(std::move(reset));
  EXPECT_EQ(write.status, Status::kTaskAborted);
  EXPECT_FALSE(write.was_silent);
}

TEST_F(Sessions, ANewLoginWaitsForTheOldOnesWritesAndSparesOtherPorts) {
  Host& old = login("a", 0);
  Host& other_port = login("a", 0, 2);
  disks[0].store->hold_writes();
  old.send(write16(0, 1, 1));
  Host& fresh = connect("a", 1, grant());
  EXPECT_FALSE(fresh.opening->done());
  EXPECT_NE(old.disconnect_reason, "");
  EXPECT_EQ(other_port.disconnect_reason, "");
  disks[0].store->release_writes();
  threads.run();
  EXPECT_TRUE(fresh.opening->done());
}

TEST_F(Sessions, ARetryOnAnotherPathLandsAfterTheStalledWrite) {
  Host& dead_path = login("a", 0, 1);
  Host& live_path = login("a", 1, 2);
  disks[0].store->hold_writes();
  dead_path.send(write16(0, 8, 1));
  disks[0].store->stop_holding();
  const TestTask& retry = live_path.send(write16(4, 1, 2));
  EXPECT_FALSE(retry.ended);
  EXPECT_TRUE(live_path.send(write16(8, 1, 3)).good());
  disks[0].store->release_writes();
  threads.run();
  EXPECT_TRUE(retry.good());
  EXPECT_EQ(byte_at(4), 2);
}

TEST_F(Sessions, AnOrderedTaskDividesThoseBeforeItFromThoseAfter) {
  Host& host = login("a");
  disks[0].store->hold_writes();
  host.send(write16(0, 1, 1));
  Request request = read16(0, 1);
  request.attribute = Attribute::kOrdered;
  const TestTask& ordered = host.send(request);
  const TestTask& later = host.send(read16(9, 1));
  request.attribute = Attribute::kHeadOfQueue;
  EXPECT_TRUE(host.send(request).good());
  EXPECT_TRUE(host.send({.cdb = {0x00}, .lun = 1}).good());
  EXPECT_FALSE(ordered.ended || later.ended);
  disks[0].store->release_writes();
  threads.run();
  EXPECT_EQ(ordered.data_in, ByteVector(kBlock, 1));
  EXPECT_TRUE(later.good());
}

TEST_F(Sessions, AWriteSameOverTheWholeDiskLetsOthersInAndCanBeAborted) {
  Host& host = login("a");
  const TestTask& fill = host.start(block16(0x93, 0, kBlocks, ByteVector(kBlock, 1)));
  const TestTask& write = host.start(write16(kBlocks - 2, 1, 2));
  for (int i = 0; i < 3; ++i) threads[0].step();
  EXPECT_TRUE(write.good());
  threads.finish(host.session.manage(Function::kAbortTask, 0, fill.tag));
  EXPECT_EQ(byte_at(0), 1);
  EXPECT_EQ(byte_at(kBlocks - 1), 0);
}

TEST_F(Sessions, AStalledSessionHoldsOnlyItsShareOfTheBuffers) {
  Host& stalled = login("a");
  Request request = write16(0, 8192, 1);
  request.withholds_data = true;
  for (int i = 0; i < 20; ++i) stalled.send(request);
  EXPECT_EQ(pools[0].used_bytes(), 16 * kMiB);
  EXPECT_TRUE(login("b").send(read16(0, 8192)).good());
}

TEST_F(Sessions, EachChangeRaisesItsUnitAttentionOnce) {
  Host& host = login("a");
  const auto next = [&] { return host.send({{0x00}}).cause(); };
  disks[0].unit->configure({"disk0", 2 * kBlocks * kBlock});
  EXPECT_EQ(next(), sense::kCapacityChanged);

  Grant granted = grant();
  granted.luns.pop_back();
  host.session.regrant(granted);
  EXPECT_EQ(next(), sense::kLunsChanged);
  EXPECT_EQ(next(), sense::kNone);

  granted.port.state = AccessState::kStandby;
  granted.luns[0].ports = std::make_shared<const std::vector<TargetPort>>(1, granted.port);
  host.session.regrant(granted);
  EXPECT_EQ(next(), sense::kAccessStateChanged);
  EXPECT_EQ(next(), sense::kPortInStandby);
  const ByteVector& groups = host.send({{0xa3, 0x0a, 0, 0, 0, 0, 0, 0, 0, 255}}).data_in;
  EXPECT_EQ(groups, (ByteVector{0, 0, 0, 12, 2, 0x0f, 0, 1, 0, 0, 0, 1, 0, 0, 0, 1}));
}

TEST_F(Sessions, TakingALunAwayStopsAWriteThatStillWaitsForItsData) {
  Host& host = login("a");
  Request request = write16(0, 1, 1);
  request.withholds_data = true;
  TestTask& write = host.send(request);
  Grant granted = grant();
  granted.luns.erase(granted.luns.begin());
  host.session.regrant(granted);
  threads.finish(Session::settle(workers[0]));
  write.deliver_data();
  threads.run();
  EXPECT_EQ(write.status, Status::kTaskAborted);
  EXPECT_EQ(byte_at(0), 0);
}

TEST_F(Sessions, AChannelKeepsTheUnitsSettingsWhileAnotherHasLostTheLun) {
  Unit::Settings settings = disks[0].unit->settings();
  settings.write_cache = false;
  disks[0].unit->configure(settings);
  Host& early = login("a", 0, 3);
  Host& late = connect("a", 1, grant(3), Session::Opening::kJoin);
  Grant without = grant(3);
  without.luns.erase(without.luns.begin());

  disks[0].store->hold_writes();
  const TestTask& write = late.send(write16(0, 1, 1));
  early.session.regrant(without);
  disks[0].store->release_writes();
  threads.run();
  ASSERT_TRUE(write.good());
  disks[0].store->cut_power();
  EXPECT_EQ(byte_at(0), 1);

  late.session.regrant(without);
  EXPECT_TRUE(disks[0].unit->attached().empty());
}

TEST_F(Sessions, ALimitPacesItsHostAndNoOther) {
  Grant granted = grant();
  granted.host_limit = std::make_shared<Throttle>();
  Host& limited = connect("a", 0, granted);
  limited.clear_attentions();
  granted.host_limit->set(100, 0);
  for (int i = 0; i < 500; ++i) limited.start(read16(0, 1));
  EXPECT_TRUE(login("b").send(read16(0, 1)).good());
  threads.advance(2s);
  EXPECT_NEAR(static_cast<double>(limited.session.traffic().reads), 200, 7);
  granted.host_limit->set(0, 0);
  threads.advance(200ms);
  EXPECT_EQ(limited.session.traffic().reads, 500U);
}

}  // namespace
}  // namespace rdmatgt::scsi
