#include "tests/unit/iscsi/rig.h"

namespace rdmatgt::iscsi {
namespace {

class Discovery : public Rig {
 protected:
  TcpInitiator& discover(const std::string& name = "plain", const Keys& more = {}) {
    TcpInitiator& host = connect();
    EXPECT_EQ(host.login_step(kToFullFeature, names(name, "", more)).flags, kToFullFeature);
    return host;
  }

  // Fetches every part of the answer.
  static ByteVector send_targets(Initiator& host, const std::string& which,
                                 size_t segment_bytes = 8192) {
    ByteVector text;
    for (Pdu part = host.ask(host.text_request(), join_keys({"SendTargets=" + which}));;
         part = host.ask(host.text_request(part.transfer_tag.value()))) {
      EXPECT_EQ(part.opcode, Opcode::kTextReply);
      EXPECT_LE(part.data.size(), segment_bytes);
      text.insert(text.end(), part.data.begin(), part.data.end());
      if (part.transfer_tag.value() == kNoTag) return text;
      EXPECT_EQ(part.flags, flag::kContinue);
    }
  }

  void add_portal(const char* address, uint16_t port) {
    portals.push_back({config::Protocol::kIscsi, {IpAddress::parse(address).value(), port}});
    for (access::Target& target : targets) target.port_ids.push_back(target.port_ids.back() + 1);
  }

  // Returns what the host should then be told through that portal.
  ByteVector add_many_targets(size_t portal) {
    Keys keys;
    targets.clear();
    for (uint16_t i = 1; i < 600; i += 2) {
      const std::string iqn = fmt::format("iqn.2027-01.test:many-{}", i);
      targets.push_back({iqn, iqn, i, {{0, "db", {"plain"}}}, {i, static_cast<uint16_t>(i + 1)}});
      keys.push_back("TargetName=" + iqn);
      keys.push_back(fmt::format("TargetAddress=192.0.2.1:3260,{}", i + portal));
    }
    reconfigure();
    return join_keys(keys);
  }

  const ByteVector store_only =
      join_keys({"TargetName=" + kStore, "TargetAddress=192.0.2.1:3260,11"});
};

TEST_F(Discovery, ListsOnlyWhatTheHostMayUse) {
  TcpInitiator& host = discover();
  EXPECT_EQ(send_targets(host, "All"), store_only);
  EXPECT_EQ(send_targets(host, "IQN.2027-01.test:store"), store_only);
  EXPECT_TRUE(send_targets(host, kPrivate).empty());
  EXPECT_TRUE(send_targets(discover("idle"), "All").empty());
  EXPECT_EQ(connect().login_step(kToFullFeature, names("nobody", "")).login_status(), 0x0202);
  EXPECT_EQ(connect().login_step(kToFullFeature, names("secure", "")).login_status(), 0x0201);
}

TEST_F(Discovery, ListsAddressesThatTheHostCanReach) {
  add_portal("0.0.0.0", 3261);
  add_portal("::", 3261);
  add_portal("127.0.0.1", 3260);
  add_portal("fe80::1%eth0", 3260);
  reconfigure();
  EXPECT_EQ(send_targets(discover(), "All"),
            join_keys({"TargetName=" + kStore, "TargetAddress=192.0.2.1:3260,11",
                       "TargetAddress=192.0.2.1:3261,13", "TargetAddress=[fe80::1]:3260,16"}));
}

TEST_F(Discovery, ALongListComesInParts) {
  const ByteVector expected = add_many_targets(0);
  EXPECT_EQ(send_targets(discover("plain", {"MaxRecvDataSegmentLength=512"}), "All", 512),
            expected);
}

TEST_F(Discovery, OverIserAPartFitsTheOneBufferThatLinuxPosts) {
  const ByteVector expected = add_many_targets(1);
  IserInitiator& host = connect_iser();
  host.login_step(kToFullFeature, names("plain", "", {"MaxRecvDataSegmentLength=32768"}));
  EXPECT_EQ(send_targets(host, "All", 8192), expected);
  threads.advance(kDiscoveryIdleDeadline);
  EXPECT_FALSE(host.has_reply() || host.connected());
}

TEST_F(Discovery, ARequestMayBeContinued) {
  TcpInitiator& host = discover();
  Request first = host.text_request();
  first.flags = flag::kContinue;
  const Pdu go_on = host.ask(first, text_bytes("SendTar"));
  EXPECT_EQ(go_on.flags, 0);
  EXPECT_EQ(host.ask(host.text_request(go_on.transfer_tag.value()), join_keys({"gets=All"})).data,
            store_only);
  EXPECT_EQ(host.ask(host.text_request(go_on.transfer_tag.value())).opcode, Opcode::kReject);
}

TEST_F(Discovery, FollowsANewConfiguration) {
  TcpInitiator& host = discover();
  targets[0].luns[0].hosts = {"secure"};
  reconfigure();
  EXPECT_TRUE(send_targets(host, "All").empty());

  hosts[0].rules.chap = {"bob", kSecret};
  reconfigure();
  host.send(host.text_request(), join_keys({"SendTargets=All"}));
  EXPECT_FALSE(host.has_reply() || host.connected());
  EXPECT_TRUE(reported("refusal", "at discovery"));
}

TEST_F(Discovery, TakesAsMuchInAPduAsItDeclares) {
  TcpInitiator& host = connect();
  const Pdu reply = host.login_step(kToFullFeature, names("plain", ""));
  const size_t declared = std::stoul(reply.key("MaxRecvDataSegmentLength"));
  EXPECT_EQ(host.ask(host.ping(), ByteVector(declared)).opcode, Opcode::kNopIn);
  EXPECT_EQ(host.ask(host.ping(), ByteVector(declared + 1)).opcode, Opcode::kReject);
}

TEST_F(Discovery, ANormalSessionOutlivesTheRenamingOfItsHost) {
  TcpInitiator& host = login();
  hosts[0].rules.name = targets[0].luns[0].hosts[0] = "renamed";
  reconfigure();
  EXPECT_EQ(send_targets(host, ""), store_only);
}

TEST_F(Discovery, ReachesNoDisk) {
  TcpInitiator& host = discover();
  EXPECT_EQ(host.ask(host.write(0, kBlock), pattern(kBlock)).opcode, Opcode::kReject);
  EXPECT_FALSE(host.connected());
  EXPECT_EQ(store->contents(0, kBlock), ByteVector(kBlock));
}

TEST_F(Discovery, ANormalSessionAsksAboutItsOwnTarget) {
  TcpInitiator& host = login();
  EXPECT_EQ(send_targets(host, ""), store_only);
  EXPECT_EQ(send_targets(host, "All"), join_keys({"SendTargets=Reject"}));
  EXPECT_EQ(host.ask(host.text_request(), join_keys({"HeaderDigest=CRC32C"})).key("HeaderDigest"),
            "Reject");
}

}  // namespace
}  // namespace rdmatgt::iscsi
