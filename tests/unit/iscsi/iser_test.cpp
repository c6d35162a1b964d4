#include "tests/unit/iscsi/rig.h"

namespace rdmatgt::iscsi {
namespace {

using Iser = Rig;

TEST_F(Iser, NegotiatesWhatRdmaNeeds) {
  IserInitiator& host = connect_iser();
  EXPECT_EQ(host.peer.handshake.reply_data, (ByteVector{0x80, 0, 0, 0}));
  EXPECT_LE(host.peer.receives, 2U);
  const Pdu reply = host.login_step(
      kToFullFeature,
      names("plain", kStore,
            {"RDMAExtensions=Yes", "InitialR2T=No", "HeaderDigest=CRC32C,None",
             "TargetRecvDataSegmentLength=262144", "InitiatorRecvDataSegmentLength=4096"}));
  EXPECT_EQ(reply.data,
            join_keys({"TargetPortalGroupTag=12", "RDMAExtensions=Yes", "InitialR2T=Yes",
                       "HeaderDigest=None", "TargetRecvDataSegmentLength=8192",
                       "InitiatorRecvDataSegmentLength=4096"}));
  EXPECT_GT(host.peer.receives, kWindowCommands + kImmediateTasksMax);
  EXPECT_TRUE(rosters[0].sessions().front().connection().channel_id());
}

TEST_F(Iser, SmallReceiveBuffersMeanNoImmediateData) {
  IserInitiator& host = iser_initiators.emplace_back(threads, threads[0]);
  host.peer.handshake.message_bytes_max = cm::kLeanMessageBytesMax;
  engines[0].serve(host.peer.request(ByteVector{0x80, 0, 0, 0}), portals[1].name());
  threads.run();
  const Pdu reply = host.login_step(
      kToFullFeature,
      names("plain", kStore,
            {"RDMAExtensions=Yes", "ImmediateData=Yes", "TargetRecvDataSegmentLength=8192"}));
  EXPECT_EQ(reply.key("ImmediateData"), "No");
  EXPECT_EQ(reply.key("TargetRecvDataSegmentLength"), "4096");
}

TEST_F(Iser, ANormalSessionNeedsTheExtensions) {
  IserInitiator& host = connect_iser();
  EXPECT_EQ(host.login_step(kToFullFeature, names("plain", kStore)).login_status(), 0x0200);
  threads.advance(kLinger);
  EXPECT_EQ(engines[0].connections(), 0U);
}

TEST_F(Iser, ALackOfResourcesIsReported) {
  IserInitiator& late = connect_iser();
  late.peer.out_of_resources = true;
  EXPECT_EQ(late.login_step(kToFullFeature, names("plain", kStore, {"RDMAExtensions=Yes"}))
                .login_status(),
            0x0302);

  IserInitiator& early = iser_initiators.emplace_back(threads, threads[0]);
  early.peer.out_of_resources = true;
  engines[0].serve(early.peer.request({}), portals[1].name());
  threads.advance(kLinger);
  EXPECT_TRUE(early.peer.rejected());
  EXPECT_TRUE(reported("refusal", "cannot create a queue pair"));
  EXPECT_EQ(engines[0].connections(), 0U);
}

TEST_F(Iser, AReadIsWrittenToTheHostAndItsKeyInvalidatedIfAllowed) {
  store->put(0, pattern(65536));
  for (const uint8_t flags : {0x80, 0xc0}) {
    IserInitiator& host = login_iser(flags);
    EXPECT_EQ(host.peer.handshake.reply_data[0], flags);
    const cm::RemoteMemory buffer = host.peer.expose(ByteVector(65536));
    host.send_with(host.read(0, 65536), buffer);
    const Pdu status = host.take();
    EXPECT_EQ(status.opcode, Opcode::kStatus);
    EXPECT_EQ(status.invalidated, flags == 0x80 ? std::optional(buffer.key) : std::nullopt);
    EXPECT_EQ(host.peer.memory(buffer), pattern(65536));
  }
}

TEST_F(Iser, AWriteFetchesOnlyWhatDidNotComeWithIt) {
  IserInitiator& host = login_iser();
  EXPECT_FALSE(host.ask(host.write(0, 8192), pattern(8192, 7)).invalidated);
  EXPECT_EQ(store->contents(0, 8192), pattern(8192, 7));
  EXPECT_EQ(host.peer.reads, 0U);

  for (const uint32_t immediate : {0, 100, 8192}) {
    const ByteVector data = pattern(20480, immediate + 1);
    host.send_with(host.write(0, data.size()),
                   host.peer.expose({data.begin() + immediate, data.end()}),
                   Bytes(data).first(immediate));
    EXPECT_EQ(host.take().status, 0);
    EXPECT_EQ(store->contents(0, data.size()), data);
  }
}

TEST_F(Iser, DataThatLibiscsiAnnouncesButDoesNotSendIsFetched) {
  IserInitiator& host = login_iser();
  Request write = host.write(0, 16384);
  write.data_bytes = 8192;
  host.send_bytes(IserInitiator::encode(write, {}, host.peer.expose(pattern(16384))));
  EXPECT_EQ(host.take().status, 0);
  EXPECT_EQ(store->contents(0, 16384), pattern(16384));
}

TEST_F(Iser, AMalformedMessageEndsTheSession) {
  const auto expect_end = [&](const std::function<ByteVector(IserInitiator&)>& message,
                              const std::string& cause) {
    events.events.clear();
    IserInitiator& host = login_iser();
    host.send_bytes(message(host));
    EXPECT_EQ(host.take().opcode, Opcode::kReject);
    threads.advance(kLinger);
    EXPECT_EQ(engines[0].connections(), 0U);
    EXPECT_TRUE(reported("disconnect", cause));
  };
  expect_end([](auto&) { return ByteVector(75, 0x10); }, "not an iSER control PDU");
  expect_end([](auto&) { return ByteVector(76); }, "not an iSER control PDU");
  expect_end([](auto& host) { return host.encode(host.read(0, kBlock), {}, {}); }, "no key");
  expect_end([](auto& host) { return host.encode(host.write(0, kBlock), {}, {}); }, "no key");
  expect_end([](auto& host) { return host.encode(data_out({}, 0, 0, 0, true), {}, {}); },
             "Data-Out");
  expect_end(
      [](auto& host) {
        Request write = host.write(0, kBlock);
        write.data_bytes = kBlock;
        return host.encode(write, pattern(kBlock - 1), host.peer.expose(pattern(kBlock)));
      },
      "shorter than its header says");
  EXPECT_EQ(store->contents(0, kBlock), ByteVector(kBlock));
}

TEST_F(Iser, AFailedRdmaReadWritesNothing) {
  IserInitiator& host = login_iser();
  host.send_with(host.write(0, 2 * kBlock), host.peer.expose(pattern(kBlock)));
  EXPECT_EQ(engines[0].connections(), 0U);
  EXPECT_EQ(store->contents(0, 2 * kBlock), ByteVector(2 * kBlock));
}

TEST_F(Iser, AnAbortIsAnsweredOnlyAfterItsVictimsRdma) {
  IserInitiator& host = login_iser();
  host.peer.stall();
  const Request write = host.write(0, kBlock);
  host.send_with(write, host.peer.expose(pattern(kBlock)));
  host.send(host.manage(ManageFunction::kAbortTask, &write));
  EXPECT_EQ(host.peer.waiting_operations(), 1U);
  host.peer.resume();
  EXPECT_EQ(host.take().opcode, Opcode::kManageReply);
  EXPECT_FALSE(host.has_reply());
  EXPECT_EQ(store->contents(0, kBlock), ByteVector(kBlock));
}

TEST_F(Iser, ADisconnectInEveryPhaseLeavesNothingBehind) {
  IserInitiator& host = login_iser();
  store->hold_writes();
  host.peer.stall();
  host.send(host.write(0, kBlock), pattern(kBlock));
  host.send_with(host.write(8, kBlock), host.peer.expose(pattern(kBlock)));
  host.send_with(host.read(16, kBlock), host.peer.expose(ByteVector(kBlock)));
  host.peer.disconnect();
  threads.run();
  EXPECT_EQ(engines[0].connections(), 1U);
  store->release_writes();
  threads.run();
  EXPECT_EQ(engines[0].connections(), 0U);
  EXPECT_FALSE(host.peer.channel_exists());
}

TEST_F(Iser, AfterALogoutTheHostIsLeftToDisconnect) {
  IserInitiator& host = login_iser();
  EXPECT_EQ(host.ask(host.request(Opcode::kLogout, true)).opcode, Opcode::kLogoutReply);
  EXPECT_TRUE(rosters[0].sessions().empty());
  threads.advance(kIserLogoutLinger - kLinger);
  host.send(host.test_unit_ready());
  EXPECT_FALSE(host.has_reply());
  EXPECT_TRUE(host.connected());
  threads.advance(kLinger);
  EXPECT_FALSE(host.connected());
}

TEST_F(Iser, AConnectionThatIsLeftOpenAfterItsLogoutCountsAgainstItsHost) {
  hosts[0].quota = std::make_shared<access::Quota>(1);
  reconfigure();
  IserInitiator& host = login_iser();
  host.ask(host.request(Opcode::kLogout, true));
  EXPECT_EQ(connect().login_step(kToFullFeature, names("plain", kStore)).login_status(), 0x0302);
  threads.advance(kIserLogoutLinger);
  EXPECT_EQ(connect().login_step(kToFullFeature, names("plain", kStore)).login_status(), 0);
}

TEST_F(Iser, NoPduOutgrowsTheInitiatorsBuffers) {
  IserInitiator& host = login_iser();
  EXPECT_EQ(host.ask(host.ping(), pattern(4096)).data, pattern(128));
}

TEST_F(Iser, AHostThatTakesNoRepliesIsGivenUp) {
  IserInitiator& host = login_iser();
  host.peer.stall();
  for (int i = 0; i < 2000; ++i) host.send(host.ping());
  EXPECT_TRUE(reported("disconnect", "asks for more than it receives"));
}

TEST_F(Iser, ASessionOverTcpIsAnotherPath) {
  IserInitiator& rdma = login_iser();
  TcpInitiator& tcp = login({}, 0, rdma.isid);
  EXPECT_TRUE(rdma.connected() && tcp.connected());
}

}  // namespace
}  // namespace rdmatgt::iscsi
