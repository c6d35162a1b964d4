#include "target/cluster/leases.h"

#include <gtest/gtest.h>

namespace rdmatgt::cluster {
namespace {

using namespace std::chrono_literals;

constexpr uint64_t kSelf = 11;
constexpr uint64_t kPeer = 22;
constexpr Answer kCurrent{5, 5};

class RollCalls : public ::testing::Test {
 protected:
  Leases::Verdict call(const Answers& answers, Duration takes = 1s) {
    began = std::exchange(now, now + takes);
    return leases.judge(began, now, ledger, answers);
  }

  Ledger ledger{.revision = 5, .members = {{"a", "", 1, kSelf}, {"b", "", 2, kPeer}, {"c", "", 3}}};
  Leases leases{kSelf, 5};
  Instant now{1h};
  Instant began;
};

TEST_F(RollCalls, ALeaseRunsFromBeforeTheQuestion) {
  const auto verdict = call({{kSelf, kCurrent}, {kPeer, kCurrent}}, 3s);
  EXPECT_EQ(verdict.reads_until, began + kLease);
  EXPECT_EQ(verdict.writes_until, began + kLease);
}

TEST_F(RollCalls, ANewcomerServesOnlyOnceAllKnowOfItAndItsOwnAbortsHaveEnded) {
  EXPECT_LT(call({{kSelf, {5, 4}}, {kPeer, {4, 4}}}).reads_until, now);
  EXPECT_LT(call({{kSelf, {5, 4}}, {kPeer, kCurrent}}).reads_until, now);
  EXPECT_GT(call({{kSelf, kCurrent}, {kPeer, {5, 4}}}).reads_until, now);
}

TEST_F(RollCalls, ASilentPeerRenewsNothingAndIsExpelledWithinTheLease) {
  const Instant end = call({{kSelf, kCurrent}, {kPeer, kCurrent}}, 1ms).reads_until;
  EXPECT_TRUE(call({{kSelf, kCurrent}}).to_expel.empty());
  const auto verdict = call({{kSelf, kCurrent}});
  EXPECT_EQ(verdict.reads_until, end);
  ASSERT_EQ(verdict.to_expel.size(), 1U);
  EXPECT_EQ(verdict.to_expel[0].id, "b");
  EXPECT_LT(now, end);
}

TEST_F(RollCalls, AStalledClusterIsNotHeldAgainstAPeer) {
  EXPECT_TRUE(call({{kSelf, kCurrent}}, 1h).to_expel.empty());
  for (int i = 0; i < 20; ++i) EXPECT_TRUE(call({}).to_expel.empty());
  const Answer stuck{5, 5, 1min};
  for (int i = 0; i < 20; ++i) EXPECT_TRUE(call({{kSelf, stuck}, {kPeer, stuck}}).to_expel.empty());
}

TEST_F(RollCalls, APeersOldWriteHoldsWritesButNotReadsUntilItIsExpelled) {
  call({{kSelf, kCurrent}, {kPeer, kCurrent}});
  const Instant written = now;
  Leases::Verdict verdict;
  while (verdict.to_expel.empty()) {
    ASSERT_LT(now - written, 30s);
    verdict = call({{kSelf, kCurrent}, {kPeer, {5, 5, now - written}}});
    EXPECT_EQ(verdict.writes_until, written + kLease);
    EXPECT_GT(verdict.reads_until, now);
  }
  EXPECT_GT(now - written, kLagMax);
  EXPECT_EQ(verdict.awaited->id, "b");
}

TEST_F(RollCalls, APeerThatJoinsInterruptsNothing) {
  const Instant end = call({{kSelf, kCurrent}, {kPeer, kCurrent}}).writes_until;
  ledger.members[2].instance = 33;
  EXPECT_EQ(call({{kSelf, kCurrent}, {kPeer, kCurrent}, {33, {}}}).writes_until, end);
}

TEST(Answer, NeverUnderstatesAWritesAge) {
  EXPECT_EQ(Answer::parse(Answer{1, 2, 1001us}.serialize())->unsettled, 2ms);
  EXPECT_FALSE(Answer::parse("1 2"));
}

}  // namespace
}  // namespace rdmatgt::cluster
