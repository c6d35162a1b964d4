#include <algorithm>
#include <random>

#include "tests/unit/srp/rig.h"

namespace rdmatgt::srp {
namespace {

constexpr uint32_t kInvalidIu = 0x050e03;

class Commands : public Rig {
 protected:
  // Puts each piece of the data in a region of its own.
  std::vector<Range> scatter(const ByteVector& data, uint32_t piece_bytes) {
    std::vector<Range> ranges;
    for (size_t at = 0; at < data.size(); at += piece_bytes) {
      const auto bytes = static_cast<uint32_t>(std::min<size_t>(piece_bytes, data.size() - at));
      ranges.push_back({peer.expose({&data[at], &data[at] + bytes}), bytes});
    }
    return ranges;
  }
  ByteVector gather(const std::vector<Range>& ranges) {
    ByteVector data;
    for (const Range& range : ranges) {
      std::ranges::copy(peer.memory(range.memory), std::back_inserter(data));
    }
    return data;
  }
  Range room(uint32_t bytes) { return {peer.expose(ByteVector(bytes, 0xee)), bytes}; }

  FakePeer& peer = login();
};

TEST_F(Commands, DirectDataGoesBothWays) {
  const ByteVector data = pattern(8 * kBlock, 1);
  const Response written = ask(peer, command_iu(7, write10(3, 8), direct(scatter(data, 4096)[0])));
  EXPECT_EQ(std::tuple(written.tag, written.credits, written.flags, written.status),
            std::tuple(7, 1, 0, 0));
  EXPECT_EQ(store->contents(3 * kBlock, data.size()), data);
  const Range range = room(4096);
  EXPECT_EQ(ask(peer, command_iu(8, read10(3, 8), {}, direct(range))).flags, 0);
  EXPECT_EQ(gather({range}), data);
}

TEST_F(Commands, ImmediateDataNeedsNoRead) {
  EXPECT_EQ(ask(peer, command_iu(1, write10(0, 16), immediate(pattern(8192, 2)))).status, 0);
  EXPECT_EQ(store->contents(0, 8192), pattern(8192, 2));
  EXPECT_EQ(peer.reads, 0U);
}

TEST_F(Commands, TablesInTheCommandAndOutsideItGoBothWays) {
  struct Shape {
    uint32_t piece_bytes;
    size_t included;
  };
  constexpr uint16_t kBlocks = 256;
  for (const Shape shape : {Shape{1024, 128}, Shape{1000, 12}, Shape{32, 0}}) {
    const ByteVector data = pattern(kBlocks * kBlock, shape.included);
    const Descriptor out = indirect(peer, scatter(data, shape.piece_bytes), shape.included);
    EXPECT_EQ(ask(peer, command_iu(1, write10(0, kBlocks), out)).status, 0);
    EXPECT_EQ(store->contents(0, data.size()), data);
    const auto ranges = scatter(ByteVector(data.size()), shape.piece_bytes);
    const Descriptor in = indirect(peer, ranges, shape.included);
    EXPECT_EQ(ask(peer, command_iu(2, read10(0, kBlocks), {}, in)).status, 0);
    EXPECT_EQ(gather(ranges), data);
  }
}

TEST_F(Commands, ALongTableIsWorkedOffInTurns) {
  const Descriptor in = indirect(peer, scatter(ByteVector(255 * kBlock), kBlock), 255);
  peer.stall();
  send(peer, command_iu(1, read10(0, 255), {}, in));
  EXPECT_EQ(peer.waiting_operations(), 64U);
  peer.resume();
  threads.run();
  EXPECT_EQ(take_response(peer).status, 0);
}

TEST_F(Commands, ResidualsSayWhatWasNotMoved) {
  const Range large = room(2048);
  Response response = ask(peer, command_iu(1, read10(0, 1), {}, direct(large)));
  EXPECT_EQ(std::tuple(response.flags, response.in_residual), std::tuple(0x20, 1536));
  EXPECT_EQ(std::ranges::count(peer.memory(large.memory), 0xee), 1536);

  response = ask(peer, command_iu(2, read10(0, 3), {}, direct(room(512))));
  EXPECT_EQ(std::tuple(response.flags, response.in_residual), std::tuple(0x10, 1024));

  response = ask(peer, command_iu(3, write10(0, 1), direct(room(2048))));
  EXPECT_EQ(std::tuple(response.flags, response.out_residual), std::tuple(0x08, 1536));
  EXPECT_EQ(store->contents(kBlock, kBlock), ByteVector(kBlock));
}

TEST_F(Commands, AFailureCarriesSenseAndNoData) {
  const Response response = ask(peer, command_iu(1, read10(0xffffff, 1), {}, direct(room(512))));
  EXPECT_EQ(std::tuple(response.status, response.sense, response.flags, response.in_residual),
            std::tuple(2, 0x052100, 0x22, 512));
  EXPECT_EQ(peer.writes, 0U);
}

TEST_F(Commands, EveryTruncationOfADescriptorIsRefused) {
  const ByteVector data = pattern(kBlock, 3);
  for (const Descriptor& out :
       {direct(room(kBlock)), indirect(peer, scatter(data, 256), 2), immediate(data)}) {
    for (ByteVector iu = command_iu(1, write10(0, 1), out); iu.size() > 48;) {
      iu.pop_back();
      ASSERT_EQ(ask(peer, iu).sense, kInvalidIu) << iu.size();
    }
  }
  EXPECT_EQ(store->contents(0, kBlock), ByteVector(kBlock));
}

TEST_F(Commands, LengthsThatDisagreeAreRefused) {
  for (const size_t included : {2, 0}) {
    Descriptor wrong = indirect(peer, {room(256), room(128)}, included);
    store_be<4>(wrong.bytes, 16, kBlock);
    EXPECT_EQ(ask(peer, command_iu(1, write10(0, 1), wrong)).sense, kInvalidIu);
    EXPECT_EQ(ask(peer, command_iu(1, read10(0, 1), {}, wrong)).sense, kInvalidIu);
    // The sum is 512 only in 32 bits.
    const Descriptor wrapping = indirect(peer, {{{}, 0xffffff00}, {{}, 0x300}}, included);
    EXPECT_EQ(ask(peer, command_iu(1, write10(0, 1), wrapping)).sense, kInvalidIu);
  }
  Descriptor huge = immediate(pattern(kBlock, 1));
  store_be<4>(huge.bytes, 0, 0xffffffff);
  EXPECT_EQ(ask(peer, command_iu(1, write10(0, 1), huge)).sense, kInvalidIu);
  EXPECT_EQ(peer.writes, 0U);
}

TEST_F(Commands, ATablePastTheLimitIsNotEvenRead) {
  const Descriptor out = indirect(peer, std::vector<Range>(4097, room(1)), 0);
  EXPECT_EQ(ask(peer, command_iu(1, write10(0, 8), out)).sense, kInvalidIu);
  EXPECT_EQ(peer.reads, 0U);
}

TEST_F(Commands, FormatsThatWereNotAgreedAreRefused) {
  EXPECT_EQ(ask(peer, command_iu(1, read10(0, 1), {}, immediate(ByteVector(512)))).sense,
            kInvalidIu);
  EXPECT_EQ(ask(peer, command_iu(1, read10(0, 1), {}, {4, 0, ByteVector(16)})).sense, kInvalidIu);
  FakePeer& plain = login({.extension = 1, .flags = 0});
  EXPECT_EQ(ask(plain, command_iu(1, write10(0, 1), immediate(ByteVector(512)))).sense, kInvalidIu);
}

TEST_F(Commands, AShortOrUnknownIuEndsTheConnection) {
  for (const ByteVector& iu : {ByteVector(), ByteVector(47, 0x02), ByteVector(47, 0x01),
                               ByteVector(16, 0x41), ByteVector(64, 0x77)}) {
    FakePeer& each = login();
    send(each, iu);
    EXPECT_FALSE(each.channel_exists());
  }
}

TEST_F(Commands, APeerThatOverrunsItsCreditsIsDisconnected) {
  store->hold_writes();
  for (uint32_t i = 0; i < 128; ++i) {
    send(peer, command_iu(i, write10(i, 1), immediate(pattern(kBlock, 1))));
  }
  EXPECT_TRUE(peer.connected());
  send(peer, command_iu(128, {0x00}));
  EXPECT_EQ(peer.close_reason, "the initiator sent more requests than its 128 credits");
}

TEST_F(Commands, ABadKeyWritesNothing) {
  store->put(0, pattern(kBlock, 1));
  send(peer, command_iu(1, write10(0, 1), direct({{0, 0xdead}, kBlock})));
  EXPECT_FALSE(peer.channel_exists());
  EXPECT_EQ(store->contents(0, kBlock), pattern(kBlock, 1));
}

TEST_F(Commands, ADisconnectInAnyStateFreesEverything) {
  const Descriptor table = indirect(peer, scatter(ByteVector(kBlock), 4), 0);
  peer.stall();
  store->hold_writes();
  send(peer, command_iu(1, write10(0, 1), immediate(ByteVector(kBlock))));
  send(peer, command_iu(2, write10(1, 1), direct(room(kBlock))));
  send(peer, command_iu(3, write10(2, 1), table));
  send(peer, command_iu(4, read10(3, 1), {}, direct(room(kBlock))));
  send(peer, command_iu(5, read10(3, 1), {}, table));
  send(peer, management_iu(6, 0x08));
  peer.disconnect();
  threads.run();
  EXPECT_EQ(engines[0].connection_count(), 1U);
  store->release_writes();
  threads.run();
  EXPECT_EQ(engines[0].connection_count(), 0U);
}

TEST_F(Commands, DamagedCommandsGetOneResponseOrADisconnect) {
  std::mt19937 random(1);
  FakePeer* current = &peer;
  for (int round = 0; round < 1500; ++round) {
    if (!current->connected()) current = &login();
    const Range range{current->expose(ByteVector(kBlock)), kBlock};
    const std::array shapes = {direct(range), immediate(ByteVector(64)),
                               indirect(*current, {range, range}, random() % 3)};
    const Descriptor& shape = shapes[random() % shapes.size()];
    ByteVector iu = random() % 2 == 0 ? command_iu(1, write10(0, 2), shape)
                                      : command_iu(1, read10(0, 2), {}, shape);
    for (int i = 0; i < 3; ++i) iu[1 + random() % (iu.size() - 1)] ^= 1U << random() % 8;
    send(*current, iu);
    if (!current->connected()) continue;
    ASSERT_EQ(current->inbox.size(), 1U) << round;
    ASSERT_EQ(load_be<4>(current->take().bytes, 4), 1U) << round;
  }
}

}  // namespace
}  // namespace rdmatgt::srp
