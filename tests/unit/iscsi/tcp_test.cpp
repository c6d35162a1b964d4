#include <random>

#include "tests/unit/iscsi/rig.h"

namespace rdmatgt::iscsi {
namespace {

using namespace std::chrono_literals;
const Keys kDigests = {"HeaderDigest=CRC32C", "DataDigest=CRC32C"};

// How a session was negotiated, and so how it must move data.
struct Shape {
  Keys keys() const {
    Keys offers = digests ? kDigests : Keys{};
    offers.push_back(fmt::format("InitialR2T={}", unsolicited ? "No" : "Yes"));
    offers.push_back(fmt::format("FirstBurstLength={}", first_burst));
    offers.push_back(fmt::format("MaxBurstLength={}", burst));
    offers.push_back(fmt::format("MaxRecvDataSegmentLength={}", segment));
    return offers;
  }

  bool digests;
  bool unsolicited;
  uint32_t immediate;
  uint32_t first_burst;
  uint32_t burst;
  uint32_t segment;
};

void write_whole(TcpInitiator& host, const Shape& shape, Bytes data) {
  const uint32_t immediate =
      std::min<uint32_t>({shape.immediate, shape.first_burst, static_cast<uint32_t>(data.size())});
  uint32_t sent =
      shape.unsolicited ? std::min<uint32_t>(shape.first_burst, data.size()) : immediate;
  Request write = host.write(0, data.size());
  if (sent > immediate) write.flags ^= flag::kFinal;
  host.send(write, data.first(immediate));
  host.send_data(write, kNoTag, data, immediate, sent - immediate, shape.segment);
  for (uint32_t r2t_sn = 0; sent < data.size(); ++r2t_sn) {
    const Pdu r2t = host.take();
    ASSERT_EQ(r2t.opcode, Opcode::kReadyToTransfer);
    ASSERT_EQ(r2t.data_sn.value(), r2t_sn);
    ASSERT_EQ(r2t.offset.value(), sent);
    ASSERT_EQ(r2t.count.value(), std::min<size_t>(shape.burst, data.size() - sent));
    host.send_data(write, r2t.transfer_tag.value(), data, sent, r2t.count.value(), shape.segment);
    sent += r2t.count.value();
  }
  const Pdu status = host.take();
  EXPECT_EQ(status.opcode, Opcode::kStatus);
  EXPECT_EQ(status.status, 0);
}

ByteVector read_whole(TcpInitiator& host, const Shape& shape, uint32_t bytes) {
  host.send(host.read(0, bytes));
  ByteVector data;
  for (uint32_t data_sn = 0; data.size() < bytes; ++data_sn) {
    const Pdu part = host.take();
    EXPECT_EQ(part.data_sn.value(), data_sn);
    EXPECT_EQ(part.offset.value(), data.size());
    EXPECT_LE(part.data.size(),
              std::min<size_t>(shape.segment, shape.burst - data.size() % shape.burst));
    data.insert(data.end(), part.data.begin(), part.data.end());
    const uint8_t ends_burst = data.size() % shape.burst == 0 ? flag::kFinal : 0;
    EXPECT_EQ(part.flags, data.size() == bytes ? flag::kFinal | flag::kHasStatus : ends_burst);
  }
  return data;
}

using Tcp = Rig;

TEST(TestDigest, MatchesTheExampleInTheStandard) { EXPECT_EQ(crc32c(ByteVector(32)), 0x8a9136aaU); }

TEST_F(Tcp, DataSurvivesEveryShapeOfSessionAndOfStream) {
  std::mt19937 random(1);
  const auto pick = [&](std::vector<uint32_t> choices) {
    return choices[random() % choices.size()];
  };
  for (uint32_t round = 1; round <= 60; ++round) {
    SCOPED_TRACE(round);
    Shape shape{random() % 2 == 0, random() % 2 == 0, pick({0, 513, 8192, 65536})};
    shape.burst = pick({1024, 4099, 65536, 262144});
    shape.first_burst = std::min(shape.burst, pick({512, 8191, 65536}));
    shape.segment = pick({512, 1001, 8192, 40001, 262144});
    TcpInitiator& host = login(shape.keys());
    const ByteVector data = pattern(kBlock * pick({1, 2, 16, 17, 128, 300}), round);
    host.bytes_per_call = data.size() <= 1024 ? pick({1, 47}) : pick({997, 33000, 1 << 20});
    write_whole(host, shape, data);
    ASSERT_EQ(store->contents(0, data.size()), data);
    ASSERT_EQ(read_whole(host, shape, data.size()), data);
  }
}

TEST_F(Tcp, ManyCommandsShareOneCallEachWay) {
  TcpInitiator& host = login();
  ByteVector batch;
  for (uint32_t i = 0; i < 32; ++i) {
    std::ranges::copy(host.encode(host.read(8 * i, 4096)), std::back_inserter(batch));
  }
  host.receive_calls = host.send_calls = 0;
  host.send_bytes(batch);
  for (uint32_t i = 0; i < 32; ++i) EXPECT_EQ(host.take().data.size(), 4096U);
  EXPECT_EQ(host.receive_calls, 1U);
  EXPECT_LE(host.send_calls, 2U);
}

TEST_F(Tcp, TheHeaderDigestCoversAdditionalHeaders) {
  TcpInitiator& host = login(kDigests);
  host.send_bytes(host.encode(host.write(0, kBlock), pattern(kBlock), pattern(1020, 2)));
  EXPECT_EQ(host.take().status, 0);
  EXPECT_EQ(store->contents(0, kBlock), pattern(kBlock));
}

TEST_F(Tcp, DamagedBytesNeverReachTheDisk) {
  for (const size_t place : {size_t{35}, size_t{49}, size_t{100}, size_t{52 + kBlock}}) {
    TcpInitiator& host = login(kDigests);
    ByteVector bytes = host.encode(host.write(0, kBlock), pattern(kBlock));
    bytes[place] ^= 1;
    host.send_bytes(bytes);
    EXPECT_FALSE(host.connected());
  }
  TcpInitiator& host = login(kDigests);
  const Request write = host.write(0, kBlock);
  const uint32_t transfer_tag = host.ask(write).transfer_tag.value();
  ByteVector bytes = host.encode(data_out(write, transfer_tag, 0, 0, true), pattern(kBlock));
  bytes[100] ^= 1;
  host.send_bytes(bytes);
  EXPECT_EQ(host.take().response, static_cast<uint8_t>(RejectReason::kDataDigest));
  EXPECT_EQ(store->contents(0, kBlock), ByteVector(kBlock));
  EXPECT_TRUE(reported("disconnect", "a header digest is wrong"));
  EXPECT_TRUE(reported("disconnect", "a data digest is wrong"));
}

TEST_F(Tcp, DataOutOfPlaceFailsOnlyItsCommand) {
  struct Case {
    uint32_t data_sn, offset, bytes;
  };
  TcpInitiator& host = login({"InitialR2T=No"});
  for (const bool solicited : {true, false}) {
    for (const Case bad : {Case{1, 0, 1024}, Case{~0U, 0, 1024}, Case{0, 512, 512},
                           Case{0, 0xfffffe00, 1024}, Case{0, 0, 1025}, Case{0, 0, 1023}}) {
      if (!solicited && bad.bytes == 1023) continue;  // The rest is asked for.
      Request write = host.write(0, 1024);
      if (!solicited) write.flags ^= flag::kFinal;
      host.send(write);
      const uint32_t transfer_tag = solicited ? host.take().transfer_tag.value() : kNoTag;
      const Pdu status = host.ask(data_out(write, transfer_tag, bad.data_sn, bad.offset, true),
                                  pattern(bad.bytes));
      EXPECT_EQ(status.sense().key, 0x0b);
    }
  }
  EXPECT_EQ(host.ask(host.read(0, 1024)).data, ByteVector(1024));
}

TEST_F(Tcp, ImmediateDataBeyondWhatWasAgreedEndsTheSession) {
  const auto expect_end = [&](const Keys& keys, uint32_t announced, uint32_t sent, bool writes) {
    TcpInitiator& host = login(keys);
    const Pdu reply =
        host.ask(writes ? host.write(0, announced) : host.read(0, announced), pattern(sent));
    EXPECT_EQ(reply.opcode, Opcode::kReject);
    EXPECT_FALSE(host.connected());
  };
  expect_end({}, 512, 513, true);
  expect_end({}, 512, 512, false);
  expect_end({"ImmediateData=No"}, 512, 512, true);
  expect_end({"FirstBurstLength=512"}, 1024, 513, true);
  expect_end({"FirstBurstLength=262144"}, kMiB, kTcpSegmentBytes + 1, true);
  EXPECT_EQ(store->contents(0, kBlock), ByteVector(kBlock));
}

TEST_F(Tcp, WithoutMemoryForItsDataACommandIsToldToComeBack) {
  TcpInitiator& host = login({"FirstBurstLength=262144"});
  store->hold_writes();
  const ByteVector data(kFirstBurstBytes, 1);
  for (uint32_t i = 0; i < kWindowCommands && !host.has_reply(); ++i) {
    host.send(host.write(0, data.size()), data);
  }
  EXPECT_EQ(host.take().status, static_cast<uint8_t>(scsi::Status::kTaskSetFull));
  EXPECT_EQ(host.ask(host.ping()).opcode, Opcode::kNopIn);
}

TEST_F(Tcp, AHostThatWithholdsDataIsGivenUpThoughItTalks) {
  for (const bool solicited : {true, false}) {
    TcpInitiator& host = login({"InitialR2T=No"});
    Request write = host.write(0, kBlock);
    if (!solicited) write.flags ^= flag::kFinal;
    host.send(write);
    for (auto waited = 0s; waited < kPeerDeadline; waited += 5s) {
      EXPECT_TRUE(host.connected());
      host.send(host.ping());
      threads.advance(5s);
    }
    EXPECT_FALSE(host.connected());
  }
  EXPECT_TRUE(reported("disconnect", "data it owes"));
}

TEST_F(Tcp, ASlowReaderIsServedButOneThatStopsIsGivenUp) {
  TcpInitiator& host = login();
  host.give_room(0);
  host.send(host.read(0, kMiB));
  for (int i = 0; i < 10; ++i) {
    host.send(host.ping());
    host.give_room(1000);
    threads.advance(10s);
  }
  EXPECT_TRUE(host.connected());
  threads.advance(kPeerDeadline + kCheckInterval);
  EXPECT_FALSE(host.connected());
  EXPECT_TRUE(reported("disconnect", "stopped reading"));
  EXPECT_EQ(pools[0].used_bytes(), 0U);
}

TEST_F(Tcp, AHostThatDoesNotReadIsNotListenedTo) {
  TcpInitiator& host = login();
  host.give_room(0);
  const ByteVector data(8192);
  for (int i = 0; i < 100; ++i) host.send(host.ping(), data);
  EXPECT_GT(host.unread_bytes(), 50 * data.size());
  host.give_room(SIZE_MAX);
  for (int i = 0; i < 100; ++i) EXPECT_EQ(host.take().data, data);
}

TEST_F(Tcp, UnreadParameterDataCannotPileUp) {
  TcpInitiator& host = login();
  host.give_room(0);
  constexpr int kInquiries = 1000;
  for (int i = 0; i < kInquiries; ++i) {
    Request inquiry = host.read(0, 96);
    inquiry.tail = {0x12, 0, 0, 0, 96};
    host.send(inquiry);
  }
  EXPECT_LE(pools[0].used_bytes(), 2 * kWindowCommands * BufferPool::kSmallestBytes);
  host.give_room(SIZE_MAX);
  for (int i = 0; i < kInquiries; ++i) ASSERT_EQ(host.take().data.size(), 96U);
}

TEST_F(Tcp, AHangUpAtAnyByteLeavesNothingBehind) {
  for (size_t cut = 0; cut < 2 * (kHeaderBytes + kBlock); cut += 23) {
    TcpInitiator& host = login({"InitialR2T=No"});
    Request write = host.write(0, 2 * kBlock);
    write.flags ^= flag::kFinal;
    ByteVector bytes = host.encode(write, pattern(kBlock));
    std::ranges::copy(host.encode(data_out(write, kNoTag, 0, kBlock, true), pattern(kBlock)),
                      std::back_inserter(bytes));
    host.send_bytes(Bytes(bytes).first(cut));
    host.hang_up();
    EXPECT_EQ(engines[0].connections(), 0U);
    EXPECT_EQ(pools[0].used_bytes(), 0U);
  }
  EXPECT_EQ(store->contents(0, 2 * kBlock), ByteVector(2 * kBlock));
}

TEST_F(Tcp, GarbledHeadersHarmNoOtherSession) {
  std::mt19937 random(2);
  TcpInitiator& bystander = login({}, 0, 2);
  for (int round = 0; round < 300; ++round) {
    TcpInitiator& host = login({"InitialR2T=No"});
    for (int i = 0; i < 8 && host.connected(); ++i) {
      const Request write = host.write(0, 2 * kBlock);
      host.send(write, pattern(kBlock));
      const std::array choices = {data_out(write, i + 1, 0, kBlock, true), host.ping(),
                                  host.manage(ManageFunction::kAbortTask, &write), write};
      ByteVector bytes = host.encode(choices[random() % choices.size()], pattern(kBlock));
      bytes[random() % kHeaderBytes] ^= 1 << random() % 8;
      host.send_bytes(bytes);
    }
    host.hang_up();
    ASSERT_EQ(engines[0].connections(), 1U);
    ASSERT_EQ(pools[0].used_bytes(), 0U);
  }
  EXPECT_EQ(bystander.ask(bystander.ping()).opcode, Opcode::kNopIn);
}

}  // namespace
}  // namespace rdmatgt::iscsi
