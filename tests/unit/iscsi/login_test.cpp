#include "tests/unit/iscsi/rig.h"

namespace rdmatgt::iscsi {
namespace {

using namespace std::chrono_literals;

class Login : public Rig {
 protected:
  uint16_t status_of(const Keys& keys, uint8_t flags = kToFullFeature) {
    TcpInitiator& host = connect();
    const uint16_t status = host.login_step(flags, keys).login_status();
    EXPECT_EQ(host.connected(), status == 0);
    return status;
  }

  std::string answer_to(const std::string& offer) {
    return connect()
        .login_step(kToFullFeature, names("plain", kStore, {offer}))
        .key(offer.substr(0, offer.find('=')));
  }
};

TEST_F(Login, GoesThroughBothStages) {
  TcpInitiator& host = connect();
  const Pdu first =
      host.login_step(kToOperational, names("plain", kStore, {"AuthMethod=CHAP,None"}));
  EXPECT_EQ(first.flags, kToOperational);
  EXPECT_EQ(first.key("AuthMethod"), "None");
  EXPECT_EQ(first.key("TargetPortalGroupTag"), "11");
  EXPECT_EQ(first.lun.value(), host.isid << 16);

  const Pdu second = host.login_step(kInOperational, names("plain", kStore, {"InitialR2T=No"}));
  EXPECT_EQ(second.flags, kInOperational);
  EXPECT_EQ(second.key("MaxRecvDataSegmentLength"), "262144");
  EXPECT_TRUE(rosters[0].sessions().empty());

  const Pdu last = host.login_step(kToFullFeature, {});
  EXPECT_EQ(last.flags, kToFullFeature);
  EXPECT_TRUE(last.data.empty());
  EXPECT_NE(last.lun.value() & 0xffff, 0U);
  EXPECT_EQ(last.stat_sn.value(), first.stat_sn.value() + 2);
  EXPECT_EQ(last.exp_cmd_sn.value(), host.cmd_sn);
  EXPECT_EQ(last.max_cmd_sn.value(), host.cmd_sn + kWindowCommands - 1);
  EXPECT_TRUE(reported("login", "host plain"));
}

TEST_F(Login, NamesCompareInAnyCase) {
  EXPECT_EQ(
      status_of({"InitiatorName=IQN.2027-01.Test:PLAIN", "TargetName=iqn.2027-01.TEST:Store"}), 0);
}

TEST_F(Login, EachKeyIsSettledByItsRule) {
  for (const auto& [offer, answer] :
       std::vector<std::pair<std::string, std::string>>{{"HeaderDigest=MD5,CRC32C,None", "CRC32C"},
                                                        {"DataDigest=None,CRC32C", "None"},
                                                        {"DataDigest=MD5", "Reject"},
                                                        {"InitialR2T=No", "No"},
                                                        {"InitialR2T=maybe", "Reject"},
                                                        {"ImmediateData=No", "No"},
                                                        {"MaxBurstLength=16777215", "8388608"},
                                                        {"MaxBurstLength=16777216", "Reject"},
                                                        {"MaxBurstLength=0x200", "512"},
                                                        {"MaxBurstLength=511", "Reject"},
                                                        {"FirstBurstLength=4294967808", "Reject"},
                                                        {"FirstBurstLength=-1", "Reject"},
                                                        {"MaxRecvDataSegmentLength=1024", "262144"},
                                                        {"MaxConnections=8", "1"},
                                                        {"MaxOutstandingR2T=8", "1"},
                                                        {"ErrorRecoveryLevel=2", "0"},
                                                        {"DefaultTime2Wait=2", "2"},
                                                        {"DefaultTime2Retain=20", "0"},
                                                        {"DataPDUInOrder=No", "Yes"},
                                                        {"OFMarker=Yes", "No"},
                                                        {"RDMAExtensions=Yes", "No"},
                                                        {"InitiatorAlias=node", "(none)"},
                                                        {"X-com.example.Key=1", "NotUnderstood"}}) {
    EXPECT_EQ(answer_to(offer), answer) << offer;
  }
}

TEST_F(Login, TheFirstBurstIsNoLongerThanABurst) {
  const Keys keys = names("plain", kStore, {"FirstBurstLength=65536", "MaxBurstLength=4096"});
  EXPECT_EQ(connect().login_step(kToFullFeature, keys).key("FirstBurstLength"), "4096");
}

TEST_F(Login, TextMayBeCutAnywhere) {
  const ByteVector text = join_keys(names("plain", kStore));
  for (size_t cut = 0; cut <= text.size(); cut += 7) {
    TcpInitiator& host = connect();
    const Pdu go_on =
        host.ask(host.login_request(kInOperational | flag::kContinue), Bytes(text).first(cut));
    EXPECT_EQ(go_on.flags, kInOperational);
    EXPECT_TRUE(go_on.data.empty());
    EXPECT_EQ(host.ask(host.login_request(kToFullFeature), Bytes(text).subspan(cut)).flags,
              kToFullFeature);
  }
}

TEST_F(Login, ALongAnswerIsContinued) {
  Keys keys = names("plain", kStore);
  for (int i = 0; i < 600; ++i) keys.push_back(fmt::format("X-{}=1", i));
  TcpInitiator& host = connect();
  const Pdu first = host.login_step(kToFullFeature, keys);
  EXPECT_EQ(first.flags, kInOperational | flag::kContinue);
  EXPECT_LE(first.data.size(), kLoginSegmentBytes);
  const Pdu second = host.login_step(kToFullFeature, {});
  EXPECT_EQ(second.flags, kToFullFeature);
  EXPECT_EQ(second.key("X-599"), "NotUnderstood");
}

TEST_F(Login, TextHasALimit) {
  TcpInitiator& host = connect();
  const Request more = host.login_request(kInOperational | flag::kContinue);
  for (size_t sent = 0; sent < kTextBytesMax; sent += kLoginSegmentBytes) {
    EXPECT_EQ(host.ask(more, ByteVector(kLoginSegmentBytes, 'a')).login_status(), 0);
  }
  EXPECT_EQ(host.ask(more, ByteVector(1, 'a')).login_status(), 0x0200);

  TcpInitiator& other = connect();
  EXPECT_EQ(other.ask(more, ByteVector(kLoginSegmentBytes + 1, 'a')).login_status(), 0x0200);
  EXPECT_EQ(engines[0].connections(), 0U);
}

TEST_F(Login, MalformedRequestsGetTheirStatus) {
  EXPECT_EQ(status_of({"TargetName=" + kStore}), 0x0207);
  EXPECT_EQ(status_of({"InitiatorName=iqn.2027-01.test:plain"}), 0x0207);
  EXPECT_EQ(status_of(names("plain", kStore, {"SessionType=Boot"})), 0x0209);
  EXPECT_EQ(status_of(names("plain", kStore, {"no equals sign"})), 0x0200);
  EXPECT_EQ(status_of(names("plain", kStore, {std::string(64, 'k') + "=1"})), 0x0200);
  EXPECT_EQ(status_of(names("plain", std::string(kNameBytesMax + 1, 'a'))), 0x0200);
  for (const uint8_t flags : {0x85, 0x84, 0x86, 0x82, 0x08, 0x8f, 0xc7}) {
    EXPECT_EQ(status_of(names("plain", kStore), flags), 0x0200) << int{flags};
  }
  TcpInitiator& host = connect();
  Request future = host.login_request(kToFullFeature);
  future.version_min = 1;
  EXPECT_EQ(host.ask(future, join_keys(names("plain", kStore))).login_status(), 0x0205);
}

TEST_F(Login, NamesCannotChangeOnTheWay) {
  TcpInitiator& host = connect();
  host.login_step(kToOperational, names("plain", kStore));
  EXPECT_EQ(host.login_step(kToFullFeature, names("secure", kStore)).login_status(), 0x0200);
}

TEST_F(Login, ASessionTakesNoSecondConnection) {
  const Pdu first = connect().login_step(kToFullFeature, names("plain", kStore));
  for (const auto& [step, status] : {std::pair{0, 0x0206}, std::pair{1, 0x020a}}) {
    TcpInitiator& host = connect();
    Request request = host.login_request(kToFullFeature);
    request.lun = first.lun.value() + step;
    EXPECT_EQ(host.ask(request, join_keys(names("plain", kStore))).login_status(), status);
  }
}

TEST_F(Login, NothingElseComesFirst) {
  TcpInitiator& stranger = connect();
  stranger.send(stranger.read(0, kBlock));
  EXPECT_FALSE(stranger.has_reply() || stranger.connected());
  EXPECT_TRUE(reported("refusal", "something other than an iSCSI login"));

  TcpInitiator& host = connect();
  host.login_step(kToOperational, names("plain", kStore));
  EXPECT_EQ(host.ask(host.read(0, kBlock)).login_status(), 0x020b);
}

TEST_F(Login, AStrangerLearnsNothingOfTargets) {
  const Pdu real = connect().login_step(kToFullFeature, names("nobody", kStore));
  const Pdu made_up = connect().login_step(kToFullFeature, names("nobody", "iqn.2027-01.test:x"));
  EXPECT_EQ(real.login_status(), 0x0202);
  EXPECT_TRUE(real.data.empty());
  EXPECT_TRUE(std::ranges::equal(wire_bytes<Reply>(real), wire_bytes<Reply>(made_up)));
  EXPECT_TRUE(reported("refusal", "iqn.2027-01.test:nobody from 192.0.2.2"));

  EXPECT_EQ(status_of(names("plain", kPrivate)), 0x0203);
  EXPECT_EQ(status_of(names("plain", "iqn.2027-01.test:x")), 0x0203);
  EXPECT_TRUE(reported("refusal", "by the export rule"));
}

TEST_F(Login, AccessThatEndsDuringTheLoginIsNotGranted) {
  TcpInitiator& host = connect();
  host.login_step(kToOperational, names("plain", kStore));
  hosts[0].rules.chap = {"bob", kSecret};
  reconfigure();
  EXPECT_EQ(host.login_step(kToFullFeature, {}).login_status(), 0x0201);
}

TEST_F(Login, HasADeadlineThatTrafficDoesNotMove) {
  TcpInitiator& host = connect();
  threads.advance(kLoginDeadline - 1s);
  EXPECT_EQ(host.login_step(kInOperational, names("plain", kStore)).login_status(), 0);
  threads.advance(1s);
  EXPECT_FALSE(host.connected());
  EXPECT_TRUE(reported("refusal", "at operational stage, by the deadline rule"));
}

TEST_F(Login, AProbeRaisesNoEvent) {
  connect().hang_up();
  EXPECT_EQ(engines[0].connections(), 0U);
  EXPECT_TRUE(events.events.empty());
}

TEST_F(Login, IdleConnectionsDisplaceOnlyTheirOwnKind) {
  TcpInitiator& working = login();
  TcpInitiator& slow = connect("192.0.2.3");
  for (int i = 0; i < 100; ++i) connect("192.0.2.99");
  EXPECT_EQ(engines[0].connections(), kLoginsMax + 1);
  EXPECT_TRUE(reported("refusal", "from 192.0.2.99"));

  EXPECT_EQ(slow.login_step(kToFullFeature, names("plain", kStore)).flags, kToFullFeature);
  EXPECT_EQ(connect("192.0.2.99").login_step(kToFullFeature, names("plain", "")).flags,
            kToFullFeature);
  EXPECT_EQ(working.ask(working.test_unit_ready()).status, 0);
}

TEST_F(Login, ACrowdOnAnotherThreadDisplacesNobodyHere) {
  TcpInitiator& host = connect("192.0.2.3", 1);
  for (size_t i = 0; i < 3 * kLoginsMax; ++i) {
    connect("192.0.2.99", 0);
    connect("192.0.2.99", 1).hang_up();
  }
  EXPECT_EQ(host.login_step(kToFullFeature, names("plain", kStore)).flags, kToFullFeature);
}

TEST(SessionHandles, AreNeverZeroAndNeverShared) {
  Shared shared;
  std::vector<bool> seen(1 << 16);
  for (int i = 0; i < 0xffff; ++i) seen.at(shared.take_handle().value()) = true;
  EXPECT_EQ(std::count(seen.begin() + 1, seen.end(), true), 0xffff);
  EXPECT_FALSE(shared.take_handle());
  shared.release_handle(77);
  EXPECT_EQ(shared.take_handle(), 77);
}

}  // namespace
}  // namespace rdmatgt::iscsi
