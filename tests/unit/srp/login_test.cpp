#include <algorithm>

#include "target/srp/describe.h"
#include "tests/unit/srp/rig.h"

namespace rdmatgt::srp {
namespace {

class Logins : public Rig {
 protected:
  static uint32_t reason_of(const FakePeer& peer) {
    const ByteVector iu = peer.rejection.value();
    EXPECT_EQ(iu.size(), 32U);
    EXPECT_EQ(iu[0], 0xc2);
    return load_be<4>(iu, 4);
  }
  static bool has_immediate_data(const FakePeer& peer) {
    return (peer.handshake.reply_data.at(26) & 0x80) != 0;
  }
};

TEST_F(Logins, SmallReceiveBuffersMeanNoImmediateData) {
  FakePeer& peer = new_peer();
  peer.handshake.message_bytes_max = cm::kLeanMessageBytesMax;
  engines[0].serve(peer.request(login_iu({})), portal.name());
  threads.run();
  ASSERT_TRUE(peer.accepted());
  EXPECT_FALSE(has_immediate_data(peer));
  EXPECT_EQ(load_be<4>(peer.handshake.reply_data, 16), cm::kLeanMessageBytesMax);
}

TEST_F(Logins, BothFormsGetTheSameResponse) {
  for (const bool native : {false, true}) {
    FakePeer& peer = dial({.native = native});
    const ByteVector& iu = peer.handshake.reply_data;
    ASSERT_EQ(iu.size(), 52U);
    EXPECT_EQ(iu[0], 0xc0);
    EXPECT_EQ(load_be<4>(iu, 4), 128U);
    EXPECT_EQ(load_be<8>(iu, 8), 0xfeedU);
    EXPECT_GE(load_be<4>(iu, 16), 8260U);
    EXPECT_GE(load_be<4>(iu, 20), 36 + scsi::SenseData::kBytesMax);
    EXPECT_EQ(load_be<2>(iu, 24), 0x06);
    EXPECT_EQ(iu[26], 0x80);
    EXPECT_GE(peer.receives, 128U);
    ask(peer, command_iu(1, {0x00}));
    EXPECT_EQ(ask(peer, command_iu(2, write10(0, 1), immediate(pattern(kBlock, native)))).status,
              0);
    EXPECT_EQ(store->contents(0, kBlock), pattern(kBlock, native));
  }
}

TEST_F(Logins, AStrangerIsNamedInTheLogAndLearnsNothingOfTargets) {
  EXPECT_EQ(reason_of(dial({.guid = 0xbad})), 0x10006U);
  EXPECT_EQ(reason_of(dial({.guid = 0xbad, .target = 9})), 0x10006U);
  EXPECT_EQ(events.events.at(0).rule, "name");
  EXPECT_NE(events.text("refusal").find("00000000000000000000000000000bad"), std::string::npos);
  EXPECT_EQ(load_be<8>(*peers.front().rejection, 8), 0xfeedU);
}

TEST_F(Logins, EachFaultHasItsReason) {
  EXPECT_EQ(reason_of(dial({.target = 9})), 0x10003U);
  EXPECT_EQ(reason_of(dial({.formats = 0x0e})), 0x10004U);
  EXPECT_EQ(reason_of(dial({.iu_bytes = 9000, .flags = 0})), 0x10002U);
  EXPECT_EQ(reason_of(dial({.iu_bytes = 63})), 0x10000U);
  EXPECT_EQ(reason_of(dial({.flags = 0x02})), 0x10000U);

  FakePeer& garbled = new_peer();
  engines[0].serve(garbled.request(ByteVector(56, 0xff)), portal.name());
  EXPECT_EQ(reason_of(garbled), 0x10000U);

  FakePeer& unlucky = new_peer();
  unlucky.out_of_resources = true;
  engines[0].serve(unlucky.request(login_iu({})), portal.name());
  threads.run();
  EXPECT_EQ(reason_of(unlucky), 0x10001U);
  EXPECT_EQ(engines[0].connection_count(), 0U);
  EXPECT_EQ(events.events.size(), 7U);
}

TEST_F(Logins, ImmediateDataIsWithheldWhereItCannotWork) {
  EXPECT_FALSE(has_immediate_data(dial({.flags = 0})));
  EXPECT_FALSE(has_immediate_data(dial({.iu_bytes = 16452})));
  EXPECT_FALSE(has_immediate_data(dial({.immediate_offset = 51})));
  EXPECT_FALSE(has_immediate_data(dial({.immediate_offset = 9000})));
  EXPECT_TRUE(has_immediate_data(dial({.immediate_offset = 52})));
}

TEST_F(Logins, ChannelsAreAddedUpToALimitAndAllReplacedByANewLogin) {
  FakePeer& other_port = login({.extension = 1});
  FakePeer& first = login();
  for (size_t i = 1; i < 128; ++i) {
    ASSERT_EQ(dial({.flags = 0x01}, i % 2).handshake.reply_data.at(26), 0x02);
  }
  EXPECT_EQ(reason_of(dial({.flags = 0x01})), 0x10006U);
  EXPECT_TRUE(first.connected());

  EXPECT_TRUE(dial({}, 1).accepted());
  EXPECT_EQ(std::ranges::count_if(peers, &FakePeer::channel_exists), 2);
  EXPECT_TRUE(other_port.connected());
}

TEST_F(Logins, AHostAtItsLimitCanOnlyReplaceItsSessions) {
  quota = std::make_shared<access::Quota>(2);
  const auto exports = exports_for({"*"});
  for (access::Roster& roster : rosters) roster.update(exports);
  login();
  FakePeer& other_port = login({.extension = 1}, 1);
  EXPECT_EQ(reason_of(dial({.extension = 2})), 0x10006U);
  EXPECT_EQ(reason_of(dial({.flags = 0x01}, 1)), 0x10006U);
  EXPECT_NE(events.text("refusal").find("its limit of 2 connections"), std::string::npos);
  for (size_t i = 0; i < 40; ++i) ASSERT_TRUE(dial({}, i % 2).accepted());

  other_port.disconnect();
  threads.run();
  EXPECT_TRUE(dial({.extension = 2}).accepted());
}

TEST_F(Logins, ANewLoginIsAnsweredOnlyAfterTheOldWritesHaveEnded) {
  FakePeer& old = login();
  store->hold_writes();
  send(old, command_iu(1, write10(0, 1), immediate(pattern(kBlock, 1))));
  FakePeer& impatient = dial({}, 1);
  FakePeer& fresh = dial();
  EXPECT_FALSE(old.connected());
  EXPECT_FALSE(impatient.accepted() || fresh.accepted());

  store->release_writes();
  threads.run();
  EXPECT_TRUE(impatient.rejected());
  EXPECT_TRUE(fresh.connected());
  EXPECT_TRUE(old.inbox.empty());
}

TEST_F(Logins, AHostThatLosesItsAccessIsDisconnected) {
  FakePeer& peer = login();
  rosters[0].update(exports_for({"0000000000000001"}));
  threads.run();
  EXPECT_FALSE(peer.channel_exists());
}

TEST_F(Logins, ALogoutOrADisconnectIsNoWarning) {
  send(login(), ByteVector{0x03, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0});
  login().disconnect();
  threads.run();
  EXPECT_EQ(engines[0].connection_count(), 0U);
  EXPECT_EQ(std::ranges::count(events.events, Severity::kInfo, &Event::severity), 4);
}

TEST_F(Logins, ShutdownWaitsForTheDiskAndRejectsLaterLogins) {
  FakePeer& peer = login();
  store->hold_writes();
  send(peer, command_iu(1, write10(0, 1), immediate(pattern(kBlock, 1))));
  Async<> stopping = engines[0].shutdown();
  EXPECT_TRUE(dial({.extension = 1}).rejected());
  EXPECT_FALSE(stopping.done());
  store->release_writes();
  threads.run();
  EXPECT_TRUE(stopping.done());
}

TEST_F(Logins, TheHandshakeIsDescribed) {
  const cm::Handshake& handshake = dial({.extension = 5}).handshake;
  EXPECT_EQ(describe_request(handshake).at(1).second, "00000000000000050002c903000000aa");
  EXPECT_EQ(describe_reply(handshake).at(1), Fields::value_type("credits", "128"));
  EXPECT_TRUE(describe_request({}).empty() && describe_reply({}).empty());
}

}  // namespace
}  // namespace rdmatgt::srp
