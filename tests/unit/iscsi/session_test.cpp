#include "tests/unit/iscsi/rig.h"

namespace rdmatgt::iscsi {
namespace {

using namespace std::chrono_literals;
using Session = Rig;

TEST_F(Session, ACommandOutsideTheWindowIsIgnored) {
  TcpInitiator& host = login();
  for (const uint32_t distance : {kWindowCommands, ~0U, 1U << 31}) {
    Request request = host.write(0, kBlock);
    request.cmd_sn = --host.cmd_sn + distance;
    host.send(request, pattern(kBlock));
    EXPECT_FALSE(host.has_reply());
  }
  EXPECT_EQ(host.ask(host.read(0, kBlock)).data, ByteVector(kBlock));
}

TEST_F(Session, ASkippedNumberEndsIt) {
  TcpInitiator& host = login();
  ++host.cmd_sn;
  EXPECT_EQ(host.ask(host.test_unit_ready()).opcode, Opcode::kReject);
  EXPECT_FALSE(host.connected());
  EXPECT_TRUE(reported("disconnect", "skipped a CmdSN"));
}

TEST_F(Session, TheWindowClosesWhenFullAndOpensAgain) {
  TcpInitiator& host = login();
  store->hold_writes();
  for (uint32_t i = 0; i < kWindowCommands; ++i) host.send(host.write(i, kBlock), pattern(kBlock));
  const Pdu pong = host.ask(host.ping());
  EXPECT_EQ(pong.exp_cmd_sn.value(), host.cmd_sn);
  EXPECT_EQ(pong.max_cmd_sn.value(), host.cmd_sn - 1);
  host.send(host.test_unit_ready());
  EXPECT_FALSE(host.has_reply());
  --host.cmd_sn;

  store->release_writes();
  for (uint32_t i = 0; i < kWindowCommands; ++i) {
    const Pdu status = host.take();
    EXPECT_EQ(status.max_cmd_sn.value(), host.cmd_sn + i);
    EXPECT_EQ(status.stat_sn.value(), pong.stat_sn.value() + 1 + i);
  }
}

TEST_F(Session, ImmediateCommandsAreLimited) {
  TcpInitiator& host = login();
  store->hold_writes();
  for (uint32_t i = 0; i <= kImmediateTasksMax; ++i) {
    EXPECT_FALSE(host.has_reply());
    Request request = host.write(i, kBlock);
    request.opcode_byte |= flag::kImmediate;
    --host.cmd_sn;
    host.send(request, pattern(kBlock));
  }
  EXPECT_EQ(host.take().response, static_cast<uint8_t>(RejectReason::kTooManyImmediate));
  EXPECT_EQ(host.ask(host.ping()).opcode, Opcode::kNopIn);
}

TEST_F(Session, ResidualsAreReported) {
  TcpInitiator& host = login();
  for (const bool writes : {false, true}) {
    for (const uint32_t offered : {0U, kBlock, 2 * kBlock, 10000U}) {
      Request request = writes ? host.write(0, 2 * kBlock) : host.read(0, 2 * kBlock);
      request.argument = offered;
      const Pdu reply = host.ask(request, pattern(writes ? offered : 0));
      const int64_t excess = int64_t{2 * kBlock} - offered;
      EXPECT_EQ(reply.status, 0);
      EXPECT_EQ((reply.flags & flag::kOverflow) != 0, excess > 0);
      EXPECT_EQ((reply.flags & flag::kUnderflow) != 0, excess < 0);
      EXPECT_EQ(reply.count.value(), std::abs(excess));
    }
  }
}

TEST_F(Session, AFailedCommandBringsItsSense) {
  TcpInitiator& host = login();
  const Pdu reply = host.ask(host.read(0xffffff, kBlock));
  EXPECT_EQ(reply.opcode, Opcode::kStatus);
  EXPECT_EQ(load_be<2>(reply.data, 0), reply.data.size() - 2);
  EXPECT_TRUE(reply.sense() == scsi::sense::kLbaOutOfRange);
  EXPECT_EQ(reply.count.value(), kBlock);
}

TEST_F(Session, APingIsEchoed) {
  TcpInitiator& host = login({"MaxRecvDataSegmentLength=512"});
  const Request ping = host.ping();
  const Pdu pong = host.ask(ping, pattern(5));
  EXPECT_EQ(pong.task_tag.value(), ping.task_tag.value());
  EXPECT_EQ(pong.data, pattern(5));
  EXPECT_EQ(host.ask(host.ping(), pattern(600)).data, pattern(512));
}

TEST_F(Session, ASilentHostIsPingedAndThenGivenUp) {
  TcpInitiator& host = login();
  for (int round = 0; round < 3; ++round) {
    threads.advance(kCheckInterval);
    const Pdu ping = host.take();
    EXPECT_EQ(ping.task_tag.value(), kNoTag);
    EXPECT_NE(ping.transfer_tag.value(), kNoTag);
    Request answer = host.ping();
    answer.task_tag = kNoTag;
    answer.argument = ping.transfer_tag;
    host.send(answer);
    EXPECT_FALSE(host.has_reply());
  }
  threads.advance(kCheckInterval + kPeerDeadline - 1s);
  EXPECT_TRUE(host.connected());
  threads.advance(1s);
  EXPECT_FALSE(host.connected());
  EXPECT_TRUE(reported("disconnect", "did not answer a ping"));
}

TEST_F(Session, AnUnknownPduIsRejectedWithItsHeader) {
  TcpInitiator& host = login();
  const Request snack = host.request(Opcode::kSnack, true);
  const Pdu reject = host.ask(snack);
  EXPECT_EQ(reject.response, static_cast<uint8_t>(RejectReason::kNotSupported));
  EXPECT_TRUE(std::ranges::equal(reject.data, wire_bytes(snack)));
  EXPECT_EQ(host.ask(host.test_unit_ready()).status, 0);
}

TEST_F(Session, ALogoutIsAnsweredOnceTheWritesHaveEnded) {
  TcpInitiator& host = login();
  Request logout = host.request(Opcode::kLogout, true);
  logout.flags = flag::kFinal | 2;
  EXPECT_EQ(host.ask(logout).response, 2);
  logout.flags = flag::kFinal | 1;
  logout.argument = 7 << 16;
  EXPECT_EQ(host.ask(logout).response, 1);

  store->hold_writes();
  host.send(host.write(0, kBlock), pattern(kBlock));
  host.send(host.request(Opcode::kLogout, true));
  EXPECT_FALSE(host.has_reply());
  store->release_writes();
  EXPECT_EQ(host.take().opcode, Opcode::kLogoutReply);
  EXPECT_EQ(engines[0].connections(), 0U);
  EXPECT_TRUE(reported("disconnect", "logged out"));
}

TEST_F(Session, ANewLoginWaitsForTheOldSessionsWrites) {
  TcpInitiator& old = login();
  TcpInitiator& unrelated = login({}, 0, 2);
  store->hold_writes();
  old.send(old.write(0, kBlock), pattern(kBlock, 1));
  store->stop_holding();

  TcpInitiator& impatient = connect();
  TcpInitiator& fresh = connect("192.0.2.2", 1);
  for (TcpInitiator* host : {&impatient, &fresh}) {
    host->isid = old.isid;
    host->send(host->login_request(kToFullFeature), join_keys(names("plain", kStore)));
  }
  EXPECT_FALSE(old.connected() || impatient.connected());
  threads.advance(2 * kLoginDeadline);
  EXPECT_FALSE(fresh.has_reply());
  EXPECT_TRUE(unrelated.connected());

  store->release_writes();
  EXPECT_EQ(fresh.take().flags, kToFullFeature);
  fresh.ask(fresh.test_unit_ready());
  EXPECT_EQ(fresh.ask(fresh.write(0, kBlock), pattern(kBlock, 2)).status, 0);
  EXPECT_EQ(store->contents(0, kBlock), pattern(kBlock, 2));
}

TEST_F(Session, LoginsThatWaitForAStuckDiskCannotPileUp) {
  hosts[0].quota = std::make_shared<access::Quota>(1);
  reconfigure();
  TcpInitiator& old = login();
  store->hold_writes();
  old.send(old.write(0, kBlock), pattern(kBlock, 1));
  for (int i = 0; i < 40; ++i) {
    TcpInitiator& host = connect();
    host.isid = old.isid;
    host.send(host.login_request(kToFullFeature), join_keys(names("plain", kStore)));
  }
  EXPECT_EQ(rosters[0].sessions().size(), 17U);
  EXPECT_TRUE(reported("refusal", "its limit of 1 connections"));
}

TEST_F(Session, EndsWithItsAccess) {
  TcpInitiator& host = login();
  const Request write = host.write(0, kBlock);
  const Pdu r2t = host.ask(write);
  targets[0].luns[0].hosts = {"secure"};
  reconfigure();
  host.send_data(write, r2t.transfer_tag.value(), pattern(kBlock), 0, kBlock);
  EXPECT_FALSE(host.connected());
  EXPECT_EQ(store->contents(0, kBlock), ByteVector(kBlock));
}

TEST_F(Session, ShutdownWaitsForTheDiskAndTakesNobodyNew) {
  TcpInitiator& host = login();
  login_iser();
  connect();
  store->hold_writes();
  host.send(host.write(0, kBlock), pattern(kBlock));
  const Async<> shutdown = engines[0].shutdown();
  EXPECT_FALSE(connect().connected());
  EXPECT_TRUE(connect_iser().peer.rejected());
  EXPECT_FALSE(host.connected() || shutdown.done());
  EXPECT_EQ(engines[0].connections(), 1U);
  store->release_writes();
  threads.run();
  EXPECT_TRUE(shutdown.done());
}

}  // namespace
}  // namespace rdmatgt::iscsi
