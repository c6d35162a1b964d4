#include <random>

#include "target/scsi/command_table.h"
#include "tests/unit/scsi/rig.h"

namespace rdmatgt::scsi {
namespace {

using Blocks = Rig;
constexpr uint8_t kFua = 0x08;
constexpr uint8_t kUnmapBit = 0x08;

Request mode_select(const ByteVector& page) {
  Request request{{0x15, 0x10, 0, 0, static_cast<uint8_t>(4 + page.size())}, ByteVector(4)};
  std::ranges::copy(page, std::back_inserter(request.data));
  return request;
}

ByteVector mode_page(Host& host, uint8_t code) {
  const ByteVector& data = host.send({{0x1a, 0x08, code, 0, 255}}).data_in;
  return {data.begin() + 4, data.end()};
}

Request copy(uint8_t from_naa, uint64_t from, uint8_t to_naa, uint64_t to, uint16_t blocks) {
  ByteVector list(16 + 64 + 28);
  store_be<2>(list, 2, 64);
  store_be<4>(list, 8, 28);
  for (const size_t at : {16, 48}) {
    store_be<8>(list, at, 0xe400000001030010);
    std::fill_n(&list[at + 8], 16, at == 16 ? from_naa : to_naa);
  }
  store_be<8>(list, 80, 0x0200001800000001);
  store_be<2>(list, 90, blocks);
  store_be<8>(list, 92, from);
  store_be<8>(list, 100, to);
  return block16(0x83, 0, list.size(), list);
}

TEST_F(Blocks, FlushedAndFuaWritesSurviveAPowerCut) {
  Host& host = login("a");
  ASSERT_TRUE(host.send(write16(0, 1, 1)).good());
  ASSERT_TRUE(host.send(flush10()).good());
  disks[0].store->cut_power();
  ASSERT_TRUE(host.send(write16(1, 1, 2, kFua)).good());
  ASSERT_TRUE(host.send(write16(2, 1, 3)).good());
  disks[0].store->cut_power();
  EXPECT_EQ(byte_at(0), 1);
  EXPECT_EQ(byte_at(1), 2);
  EXPECT_EQ(byte_at(2), 0);
}

TEST_F(Blocks, AHostThatTurnsTheCacheOffGetsDurableWritesEvenAfterARestart) {
  Host& host = login("a");
  Host& other = login("b", 1);
  ByteVector page = mode_page(host, 0x08);
  ASSERT_EQ(page[2], 0x04);
  page[2] = 0;
  ASSERT_TRUE(host.send(mode_select(page)).good());
  EXPECT_EQ(other.send(read16(0, 1)).cause(), sense::kModeChanged);

  open_disk(0);
  ASSERT_TRUE(login("a").send(write16(5, 1, 7)).good());
  disks[0].store->cut_power();
  EXPECT_EQ(byte_at(5), 7);
}

TEST_F(Blocks, ModeSelectSetsProtectionAndSenseFormatButNoFixedBit) {
  Host& host = login("a");
  ByteVector page = mode_page(host, 0x0a);
  page[2] |= 0x04;
  page[4] |= 0x08;
  ASSERT_TRUE(host.send(mode_select(page)).good());
  const TestTask& write = host.send(write16(0, 1, 1));
  EXPECT_EQ(write.cause(), sense::kSoftwareWriteProtected);
  EXPECT_EQ(write.sense.bytes()[0], 0x72);
  page[5] = 0;
  EXPECT_EQ(host.send(mode_select(page)).cause(), sense::kInvalidFieldInParameters);
}

TEST_F(Blocks, AFullDiskRefusesWritesWhileReadsAndUnmappingGoOn) {
  Host& host = login("a");
  ASSERT_TRUE(host.send(write16(0, 8, 1)).good());
  disks[0].store->write_error = ENOSPC;
  EXPECT_EQ(host.send(write16(8, 1, 2)).cause(), sense::kNoSpace);
  EXPECT_EQ(host.send(read16(0, 1)).data_in, ByteVector(kBlock, 1));
  EXPECT_TRUE(host.send(block16(0x93, 0, 8, ByteVector(kBlock), kUnmapBit)).good());
  EXPECT_EQ(byte_at(0), 0);
}

TEST_F(Blocks, AFailedReadSendsNoStaleBuffer) {
  Host& host = login("a");
  ASSERT_TRUE(host.send(write16(0, 1, 0xee)).good());
  disks[0].store->read_error = EIO;
  const TestTask& read = host.send(read16(9, 1));
  EXPECT_EQ(read.cause(), sense::kReadError);
  EXPECT_TRUE(read.data_in.empty());
}

TEST_F(Blocks, ServesBeyondTwoTebibytesWithLargeBlocks) {
  constexpr uint64_t kHuge = uint64_t{1} << 33;
  open_disk(0, kHuge, 4096);
  Host& host = login("a");
  EXPECT_EQ(load_be<4>(host.send({{0x25}}).data_in, 0), UINT32_MAX);
  EXPECT_EQ(load_be<8>(host.send(block16(0x9e, 0, 32, {}, 0x10)).data_in, 0), kHuge - 1);
  ASSERT_TRUE(host.send(block16(0x8a, kHuge - 1, 1, ByteVector(4096, 9))).good());
  EXPECT_EQ(disks[0].store->contents((kHuge - 1) * 4096, 4096), ByteVector(4096, 9));
  EXPECT_EQ(host.send(read16(kHuge - 1, 2)).cause(), sense::kLbaOutOfRange);
  EXPECT_EQ(host.send(read16(UINT64_MAX, 2)).cause(), sense::kLbaOutOfRange);
}

TEST_F(Blocks, ALunOver255AnswersInBothSpellings) {
  Grant granted = grant();
  granted.luns[1].lun = 300;
  Host& host = connect("a", 0, granted);
  const ByteVector& luns = host.send({{0xa0, 0, 0, 0, 0, 0, 0, 0, 1, 0}}).data_in;
  EXPECT_EQ(load_be<2>(luns, 16), 0x4000 + 300);
  host.clear_attentions(300);
  EXPECT_TRUE(host.send({.cdb = {0x00}, .lun = 0x4000 + 300}).good());
  EXPECT_EQ(host.send({.cdb = {0x00}, .lun = 1}).cause(), sense::kLunNotSupported);
  EXPECT_EQ(host.send({.cdb = {0x12, 0, 0, 0, 36}, .lun = 1}).data_in[0], 0x7f);
}

TEST_F(Blocks, AReadOnlyHostChangesNothing) {
  Grant granted = grant();
  granted.luns[0].read_only = true;
  Host& host = connect("a", 0, granted);
  host.clear_attentions(0);
  host.clear_attentions(1);
  Request copy_in = copy(0x61, 0, 0x60, 0, 1);
  copy_in.lun = 1;
  for (const Request& request :
       {write16(0, 1, 1), block16(0x93, 0, 1, ByteVector(kBlock, 1)), copy_in, Request{{0x16}},
        mode_select(mode_page(host, 0x0a)),
        reserve_out(ReservationRequest::Action::kClear, ReservationType::kNone, 1, 0)}) {
    EXPECT_EQ(host.send(request).cause(), sense::kWriteProtected) << int{request.cdb[0]};
  }
  EXPECT_TRUE(host.send(read16(0, 1)).good());
}

TEST_F(Blocks, CompareAndWriteNamesTheFirstDifferenceAndWritesNothing) {
  Host& host = login("a");
  ByteVector data(2 * kBlock, 5);
  std::fill_n(data.begin(), 100, 0);
  const TestTask& task = host.send(block16(0x89, 3, 1, data));
  EXPECT_EQ(task.cause(), sense::kMiscompare);
  EXPECT_EQ(load_be<4>(task.sense.bytes(), 3), 100U);
  EXPECT_EQ(byte_at(3), 0);
}

TEST_F(Blocks, WriteSameWithAPatternWritesItEvenIfAskedToUnmap) {
  Host& host = login("a");
  EXPECT_EQ(host.send(block16(0x93, 10, 0, ByteVector(kBlock, 4))).cause(),
            sense::kInvalidFieldInCdb);
  ASSERT_TRUE(host.send(block16(0x93, 10, 5000, ByteVector(kBlock, 4), kUnmapBit)).good());
  EXPECT_EQ(disks[0].store->contents(10 * kBlock, 5000 * kBlock), ByteVector(5000 * kBlock, 4));
  const ByteVector& status = host.send(block16(0x9e, 11, 64, {}, 0x12)).data_in;
  EXPECT_EQ(load_be<8>(status, 8), 11U);
  EXPECT_EQ(load_be<4>(status, 16), 4999U);
  EXPECT_EQ(status[20], 0);
  EXPECT_EQ(load_be<4>(status, 32), kBlocks - 5010);
  EXPECT_EQ(status[36], 1);
}

TEST_F(Blocks, ACopyOverItsOwnSourceMovesTheData) {
  constexpr uint16_t kCount = 10000;
  Host& host = login("a");
  ByteVector data(kCount * kBlock);
  for (size_t i = 0; i < kCount; ++i) store_be<4>(data, i * kBlock, i);
  disks[0].store->put(0, data);
  ASSERT_TRUE(host.send(copy(0x60, 0, 0x60, 7, kCount)).good());
  EXPECT_TRUE(disks[0].store->contents(7 * kBlock, data.size()) == data);
  ASSERT_TRUE(host.send(copy(0x60, 7, 0x60, 2, kCount)).good());
  EXPECT_TRUE(disks[0].store->contents(2 * kBlock, data.size()) == data);
}

TEST_F(Blocks, ACopyReachesOnlyTheSessionsLunsAndRespectsTheirReservations) {
  disks[1].store->put(0, ByteVector(kBlock, 8));
  Grant granted = grant();
  granted.luns.pop_back();
  Host& narrow = connect("narrow", 0, granted);
  narrow.clear_attentions();
  EXPECT_EQ(narrow.send(copy(0x61, 0, 0x60, 0, 1)).cause(), sense::kCopyTargetUnreachable);

  Host& wide = login("wide");
  Host& owner = login("owner", 1);
  ASSERT_TRUE(owner.send({.cdb = {0x16}, .lun = 1}).good());
  EXPECT_EQ(wide.send(copy(0x61, 0, 0x60, 0, 1)).status, Status::kReservationConflict);
  EXPECT_EQ(wide.send(copy(0x60, 0, 0x61, 0, 1)).status, Status::kReservationConflict);
  EXPECT_EQ(byte_at(0), 0);
  EXPECT_TRUE(owner.send(copy(0x61, 0, 0x60, 0, 1)).good());
  EXPECT_EQ(byte_at(0), 8);
}

// Whatever arrives must end, within its buffers; the rig checks that those all come back.
TEST_F(Blocks, SeededRandomCommandsAllEnd) {
  open_disk(0, 256);
  Host& host = login("a");
  std::mt19937 random(20270102);
  const auto sparse_byte = [&]() -> uint8_t {
    return random() % 4 == 0 ? random() >> (24 + random() % 8) : 0;
  };
  size_t good = 0;
  for (int i = 0; i < 20000; ++i) {
    const CommandInfo& info = all_commands()[random() % all_commands().size()];
    Request request{ByteVector(16), ByteVector(random() % 2 == 0 ? 0 : 8 << (random() % 8))};
    std::ranges::generate(request.cdb, sparse_byte);
    std::ranges::generate(request.data, sparse_byte);
    request.cdb[0] = info.opcode();
    request.cdb[1] = info.service_action.value_or(request.cdb[1]);
    if (random() % 2 == 0)
      request.cdb[info.cdb_bytes() == 6    ? 4
                  : info.cdb_bytes() == 10 ? 8
                                           : 13] = request.data.size();
    request.in_bytes = random() % 2048;
    const TestTask& task = host.send(request);
    ASSERT_TRUE(task.ended);
    ASSERT_LE(task.data_in.size(), task.in_bytes);
    good += task.good() ? 1 : 0;
  }
  EXPECT_GT(good, 1000U);
}

TEST_F(Blocks, AResetOfACopysDestinationGivesTheCopyAStatus) {
  Host& host = login("a");
  disks[1].store->hold_writes();
  const TestTask& sent_to_lun0 = host.send(copy(0x60, 0, 0x61, 0, 1));
  auto reset = host.session.manage(Function::kLunReset, uint64_t{1} << 48, 0);
  threads.run();
  EXPECT_FALSE(reset.done());
  disks[1].store->release_writes();
  threads.finish(std::move(reset));
  EXPECT_EQ(sent_to_lun0.status, Status::kTaskAborted);
  EXPECT_FALSE(sent_to_lun0.was_silent);
}

TEST_F(Blocks, ARepeatedModeSelectMakesUpForTheFlushThatAnAbortSkipped) {
  Host& host = login("a");
  ByteVector page = mode_page(host, 0x08);
  page[2] = 0;
  ASSERT_TRUE(host.send(write16(0, 1, 1)).good());
  const TestTask& first = host.start(mode_select(page));
  threads.finish(host.session.manage(Function::kAbortTask, 0, first.tag));
  ASSERT_TRUE(host.send(mode_select(page)).good());
  disks[0].store->cut_power();
  EXPECT_EQ(byte_at(0), 1);
}

}  // namespace
}  // namespace rdmatgt::scsi
