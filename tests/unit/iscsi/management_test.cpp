#include "tests/unit/iscsi/rig.h"

namespace rdmatgt::iscsi {
namespace {

using enum ManageFunction;
using Management = Rig;

ManageResponse response_of(const Pdu& reply) {
  EXPECT_EQ(reply.opcode, Opcode::kManageReply);
  return static_cast<ManageResponse>(reply.response);
}

TEST_F(Management, EveryAbortWaitsForAStalledWriteAndSilencesIt) {
  for (const ManageFunction function :
       {kAbortTask, kAbortTaskSet, kClearTaskSet, kLunReset, kWarmReset, kColdReset, kNexusReset}) {
    SCOPED_TRACE(static_cast<int>(function));
    TcpInitiator& host = login();
    store->hold_writes();
    const Request write = host.write(0, kBlock);
    host.send(write, pattern(kBlock));
    host.send(host.manage(function, &write));
    EXPECT_FALSE(host.has_reply());

    store->release_writes();
    const Pdu reply = host.take();
    EXPECT_EQ(response_of(reply), ManageResponse::kComplete);
    EXPECT_EQ(reply.max_cmd_sn.value(), host.cmd_sn + kWindowCommands - 1);
    EXPECT_FALSE(host.has_reply());
    EXPECT_EQ(host.connected(), function != kColdReset && function != kNexusReset);
  }
}

TEST_F(Management, DataForAnAbortedWriteIsDiscardedEvenInMidPdu) {
  TcpInitiator& host = login();
  store->hold_writes();
  const Request write = host.write(0, 4 * kBlock);
  const uint32_t transfer_tag = host.ask(write).transfer_tag.value();
  const ByteVector late =
      host.encode(data_out(write, transfer_tag, 0, 0, true), pattern(4 * kBlock));
  ByteVector bytes = host.encode(host.manage(kAbortTask, &write));
  bytes.insert(bytes.end(), late.begin(), late.begin() + kBlock);
  host.send_bytes(bytes);
  EXPECT_EQ(response_of(host.take()), ManageResponse::kComplete);

  // The buffer that was being filled now belongs to another session's write.
  TcpInitiator& other = login({}, 0, 2);
  other.send(other.write(8, 4 * kBlock), pattern(4 * kBlock, 2));
  host.send_bytes(Bytes(late).subspan(kBlock));
  store->release_writes();
  EXPECT_EQ(other.take().status, 0);
  EXPECT_EQ(store->contents(8 * kBlock, 4 * kBlock), pattern(4 * kBlock, 2));
  EXPECT_EQ(host.ask(host.read(0, 4 * kBlock)).data, ByteVector(4 * kBlock));
}

TEST_F(Management, ReachesAWriteThatWaitsForUnsolicitedData) {
  TcpInitiator& host = login({"InitialR2T=No"});
  Request write = host.write(0, kBlock);
  write.flags ^= flag::kFinal;
  host.send(write);
  host.send(host.test_unit_ready());
  EXPECT_EQ(response_of(host.ask(host.manage(kQueryTask, &write))), ManageResponse::kSucceeded);

  EXPECT_EQ(host.ask(host.manage(kAbortTask, &write)).opcode, Opcode::kStatus);
  EXPECT_EQ(response_of(host.take()), ManageResponse::kComplete);
  host.send_data(write, kNoTag, pattern(kBlock), 0, kBlock);
  EXPECT_FALSE(host.has_reply());
  EXPECT_EQ(store->contents(0, kBlock), ByteVector(kBlock));
}

TEST_F(Management, ATaskThatWasNeverSentCountsAsReceived) {
  TcpInitiator& host = login();
  const Request unsent = host.test_unit_ready();
  EXPECT_EQ(response_of(host.ask(host.manage(kAbortTask, &unsent))), ManageResponse::kComplete);
  EXPECT_EQ(host.ask(host.test_unit_ready()).opcode, Opcode::kStatus);
}

TEST_F(Management, EachFailureHasItsResponse) {
  TcpInitiator& host = login();
  const Request ended = host.test_unit_ready();
  host.ask(ended);
  const auto ask = [&](ManageFunction function, uint64_t lun = 0) {
    Request request = host.manage(function, &ended);
    request.lun = lun << 48;
    return response_of(host.ask(request));
  };
  EXPECT_EQ(ask(kAbortTask), ManageResponse::kNoSuchTask);
  EXPECT_EQ(ask(kQueryTask), ManageResponse::kComplete);
  EXPECT_EQ(ask(kQueryTaskSet), ManageResponse::kComplete);
  EXPECT_EQ(ask(kLunReset, 9), ManageResponse::kNoSuchLun);
  EXPECT_EQ(ask(kReassign), ManageResponse::kCannotReassign);
  EXPECT_EQ(ask(static_cast<ManageFunction>(3)), ManageResponse::kNotSupported);  // CLEAR ACA
}

TEST_F(Management, AnotherHostsResetIsNotHeldUpByDataThatIsOwed) {
  TcpInitiator& victim = login();
  TcpInitiator& other = login({}, 1, 2);
  const Request write = victim.write(0, kBlock);
  const Pdu r2t = victim.ask(write);
  EXPECT_EQ(response_of(other.ask(other.manage(kLunReset))), ManageResponse::kComplete);

  victim.send_data(write, r2t.transfer_tag.value(), pattern(kBlock), 0, kBlock);
  EXPECT_EQ(victim.take().status, static_cast<uint8_t>(scsi::Status::kTaskAborted));
  EXPECT_EQ(store->contents(0, kBlock), ByteVector(kBlock));
}

TEST_F(Management, TheHostMayLeaveWhileItsResetWaits) {
  TcpInitiator& host = login();
  store->hold_writes();
  host.send(host.write(0, kBlock), pattern(kBlock));
  host.send(host.manage(kLunReset));
  host.hang_up();
  EXPECT_EQ(engines[0].connections(), 1U);
  store->release_writes();
  threads.run();
  EXPECT_EQ(engines[0].connections(), 0U);
}

}  // namespace
}  // namespace rdmatgt::iscsi
