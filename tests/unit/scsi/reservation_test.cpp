#include "tests/unit/scsi/rig.h"

namespace rdmatgt::scsi {
namespace {

using Action = ReservationRequest::Action;
using Type = ReservationType;
constexpr uint8_t kAptpl = 0x01;
constexpr uint8_t kAllPorts = 0x04;
constexpr uint8_t kListsInitiators = 0x08;

class Fencing : public Rig {
 protected:
  Host& registered(const std::string& name, uint64_t key, size_t thread = 0, uint16_t port = 1,
                   uint8_t flags = 0) {
    Host& host = login(name, thread, port);
    EXPECT_TRUE(host.send(reserve_out(Action::kRegister, Type::kNone, 0, key, flags)).good());
    return host;
  }

  static bool may_write(Host& host) {
    host.clear_attentions();
    return host.send(write16(100, 1, 1)).good();
  }

  static Request with_srp_id(Request request, size_t length_field, uint8_t last_byte) {
    request.data.resize(length_field + 4 + 24);
    store_be<4>(request.data, length_field, 24);
    request.data[length_field + 4] = 0x04;
    request.data.back() = last_byte;
    request.cdb[8] = request.data.size();
    return request;
  }
};

TEST_F(Fencing, EachTypeAdmitsWhomItShould) {
  Host& holder = registered("a", 1);
  Host& member = registered("b", 2, 1, 3);
  Host& stranger = login("c");
  struct Row {
    Type type;
    bool member_reads, member_writes, stranger_reads;
  };
  for (const Row& row : {Row{Type::kWriteExclusive, true, false, true},
                         Row{Type::kExclusiveAccess, false, false, false},
                         Row{Type::kWriteExclusiveRegistrants, true, true, true},
                         Row{Type::kExclusiveAccessRegistrants, true, true, false},
                         Row{Type::kWriteExclusiveAll, true, true, true},
                         Row{Type::kExclusiveAccessAll, true, true, false}}) {
    SCOPED_TRACE(to_string(row.type));
    ASSERT_TRUE(holder.send(reserve_out(Action::kReserve, row.type, 1, 0)).good());
    EXPECT_TRUE(may_write(holder));
    EXPECT_EQ(may_write(member), row.member_writes);
    EXPECT_FALSE(may_write(stranger));
    EXPECT_EQ(member.send(read16(0, 1)).good(), row.member_reads);
    EXPECT_EQ(stranger.send(read16(0, 1)).good(), row.stranger_reads);
    ASSERT_TRUE(holder.send(reserve_out(Action::kRelease, row.type, 1, 0)).good());
    EXPECT_EQ(member.send({{0x00}}).cause() == sense::kReservationsReleased, row.member_writes);
  }
}

TEST_F(Fencing, PreemptAndAbortWaitsForTheLosersWriteAndOutlivesARestart) {
  Host& loser = registered("a", 1, 0, 3);
  Host& winner = registered("b", 2, 1);
  ASSERT_TRUE(loser.send(reserve_out(Action::kReserve, Type::kWriteExclusive, 1, 0)).good());
  disks[0].store->hold_writes();
  const TestTask& write = loser.send(write16(0, 1, 1));
  const TestTask& fence =
      winner.send(reserve_out(Action::kPreemptAndAbort, Type::kWriteExclusive, 2, 1));
  EXPECT_FALSE(fence.ended);
  disks[0].store->release_writes();
  threads.run();
  EXPECT_TRUE(fence.good());
  EXPECT_EQ(write.status, Status::kTaskAborted);
  EXPECT_EQ(loser.send({{0x00}}).cause(), sense::kRegistrationsPreempted);

  open_disk(0);
  EXPECT_FALSE(may_write(login("a", 0, 3)));
  EXPECT_TRUE(may_write(login("b")));
}

TEST_F(Fencing, OnlyAptplOutlivesAReboot) {
  for (const uint8_t flags : {uint8_t{0}, kAptpl}) {
    Host& holder = registered("a", 1, 0, 1, flags);
    ASSERT_TRUE(holder.send(reserve_out(Action::kReserve, Type::kWriteExclusive, 1, 0)).good());
    disks[0].record->stored.same_boot = false;
    open_disk(0);
    EXPECT_EQ(may_write(login("b")), flags != kAptpl);
  }
}

TEST_F(Fencing, AChangeThatCannotBeStoredIsRefusedAndHasNoEffect) {
  Host& host = registered("a", 1);
  disks[0].record->fails = true;
  EXPECT_EQ(host.send(reserve_out(Action::kReserve, Type::kWriteExclusive, 1, 0)).cause(),
            sense::kInternalFailure);
  EXPECT_TRUE(may_write(login("b")));
}

TEST_F(Fencing, ADamagedRecordIsRefused) {
  for (const char* text : {"{", "{}", "[1]"}) {
    disks[0].record->stored.contents = text;
    EXPECT_FALSE(Unit::create({}, {}, nullptr, disks[0].record, events)) << text;
  }
}

TEST_F(Fencing, AReservationOfAllRegistrantsLastsUntilTheLastOneLeaves) {
  Host& first = registered("a", 1);
  Host& second = registered("b", 2);
  Host& stranger = login("c");
  ASSERT_TRUE(first.send(reserve_out(Action::kReserve, Type::kWriteExclusiveAll, 1, 0)).good());
  ASSERT_TRUE(first.send(reserve_out(Action::kRegister, Type::kNone, 1, 0)).good());
  EXPECT_FALSE(may_write(stranger));
  ASSERT_TRUE(second.send(reserve_out(Action::kRegister, Type::kNone, 2, 0)).good());
  EXPECT_TRUE(may_write(stranger));
}

TEST_F(Fencing, OneRegistrationCanCoverAllPortsAndOtherInitiators) {
  Host& host = login("a");
  const Request request =
      reserve_out(Action::kRegister, Type::kNone, 0, 1, kAllPorts | kListsInitiators);
  ASSERT_TRUE(host.send(with_srp_id(request, 24, 0x0b)).good());
  ASSERT_TRUE(
      host.send(reserve_out(Action::kReserve, Type::kWriteExclusiveRegistrants, 1, 0)).good());
  EXPECT_TRUE(may_write(login("a", 1, 2)));
  EXPECT_TRUE(may_write(login("b", 1, 3)));
  EXPECT_FALSE(may_write(login("c", 1, 3)));
}

TEST_F(Fencing, RegisterAndMoveHandsTheReservationAcrossTransports) {
  Host& from = registered("a", 1);
  ASSERT_TRUE(from.send(reserve_out(Action::kReserve, Type::kWriteExclusive, 1, 0)).good());
  Request move = with_srp_id(reserve_out(Action::kRegisterAndMove, Type::kNone, 1, 2), 20, 0x0b);
  move.data[17] = 0x02;
  store_be<2>(move.data, 18, 3);
  ASSERT_TRUE(from.send(move).good());
  EXPECT_FALSE(may_write(from));
  EXPECT_TRUE(may_write(login("b", 1, 3)));

  const ByteVector& status = from.send({{0x5e, 3, 0, 0, 0, 0, 0, 1, 0}}).data_in;
  ASSERT_EQ(status.size(), 8U + 24 + 24);
  EXPECT_EQ(load_be<8>(status, 8), 2U);
  EXPECT_EQ(load_be<2>(status, 20), 0x0101);
  EXPECT_EQ(load_be<2>(status, 26), 3);
  EXPECT_EQ(status.back(), 0x0b);
}

TEST_F(Fencing, RegistrationsAreLimited) {
  Reservations state;
  ReservationEffects effects;
  ReservationRequest request{.action_key = 1};
  for (size_t i = 0; i < Reservations::kRegistrationsMax; ++i, ++request.nexus.relative_port) {
    ASSERT_TRUE(state.apply(request, effects).good());
  }
  EXPECT_EQ(state.apply(request, effects).sense(), sense::kTooManyRegistrations);
}

TEST_F(Fencing, APlainReserveEndsWithItsNexusOrAReset) {
  Host& holder = login("a");
  Host& other = login("b", 1, 3);
  ASSERT_TRUE(holder.send({{0x16}}).good());
  EXPECT_FALSE(may_write(other));
  threads.finish(other.session.manage(Function::kLunReset, 0, 0));
  EXPECT_TRUE(may_write(other));

  holder.clear_attentions();
  ASSERT_TRUE(holder.send({{0x56}}).good());
  EXPECT_FALSE(may_write(other));
  holder.disconnect("logout");
  threads.run();
  EXPECT_TRUE(may_write(other));
}

TEST_F(Fencing, AHostThatMayOnlyReadCannotLetAFencedOneBackIn) {
  Host& holder = registered("a", 1);
  ASSERT_TRUE(holder.send(reserve_out(Action::kReserve, Type::kWriteExclusiveAll, 1, 0)).good());
  Host& fenced = login("07", 0, 3);
  Grant read_only = grant(3);
  read_only.luns[0].read_only = true;
  Host& reader = connect("08", 1, read_only);
  reader.clear_attentions();

  const Request for_other = reserve_out(Action::kRegister, Type::kNone, 0, 2, kListsInitiators);
  EXPECT_EQ(reader.send(with_srp_id(for_other, 24, 0x07)).cause(), sense::kWriteProtected);
  EXPECT_TRUE(reader.send(reserve_out(Action::kRegisterIgnoringKey, Type::kNone, 0, 2)).good());
  EXPECT_EQ(reader.send(reserve_out(Action::kRelease, Type::kWriteExclusiveAll, 2, 0)).cause(),
            sense::kWriteProtected);
  EXPECT_FALSE(may_write(fenced));
}

}  // namespace
}  // namespace rdmatgt::scsi
