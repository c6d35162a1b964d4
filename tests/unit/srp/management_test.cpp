#include "tests/unit/srp/rig.h"

namespace rdmatgt::srp {
namespace {

constexpr uint8_t kAbortTask = 0x01;
constexpr uint8_t kAbortTaskSet = 0x02;
constexpr uint8_t kLunReset = 0x08;
constexpr uint8_t kTaskAborted = 0x40;

class Management : public Rig {
 protected:
  void stall_write(FakePeer& on, uint64_t tag) {
    store->hold_writes();
    send(on, command_iu(tag, write10(tag, 1), immediate(pattern(kBlock, 1))));
  }
  void release() {
    store->release_writes();
    threads.run();
  }

  FakePeer& peer = login();
};

TEST_F(Management, AnAbortWaitsForTheDiskAndReturnsItsVictimsCredit) {
  stall_write(peer, 5);
  send(peer, management_iu(9, kAbortTask, 5));
  EXPECT_TRUE(peer.inbox.empty());
  release();
  const Response response = take_response(peer);
  EXPECT_EQ(std::tuple(response.tag, response.flags, response.code, response.credits),
            std::tuple(9, 0x01, 0, 2));
  EXPECT_TRUE(peer.inbox.empty());
}

TEST_F(Management, AnAbortWaitsForTheFabricAndItsVictimWritesNothing) {
  peer.stall();
  send(peer, command_iu(5, write10(0, 1), direct({peer.expose(pattern(kBlock, 1)), kBlock})));
  send(peer, management_iu(9, kAbortTask, 5));
  EXPECT_EQ(peer.waiting_operations(), 1U);
  peer.resume();
  threads.run();
  EXPECT_EQ(take_response(peer).tag, 9U);
  EXPECT_TRUE(peer.inbox.empty());
  EXPECT_EQ(store->contents(0, kBlock), ByteVector(kBlock));
}

TEST_F(Management, AnAbortedReadStopsAfterItsTurn) {
  const Range range{peer.expose(ByteVector(kBlock)), kBlock};
  peer.stall();
  send(peer, command_iu(5, read10(0, 200), {}, indirect(peer, std::vector(200, range), 200)));
  send(peer, management_iu(9, kAbortTask, 5));
  peer.resume();
  threads.run();
  const Response response = take_response(peer);
  EXPECT_EQ(std::tuple(response.tag, response.credits), std::tuple(9, 2));
  EXPECT_EQ(peer.writes, 64U);
}

TEST_F(Management, AResetAnswersItsVictimsOnEveryChannelFirst) {
  FakePeer& second = login({.flags = 0x81}, 1);
  stall_write(peer, 1);
  stall_write(second, 2);
  send(peer, management_iu(9, kLunReset));
  EXPECT_TRUE(peer.inbox.empty());
  release();
  EXPECT_EQ(take_response(second).status, kTaskAborted);
  EXPECT_EQ(take_response(peer).status, kTaskAborted);
  const Response response = take_response(peer);
  EXPECT_EQ(std::tuple(response.tag, response.code, response.credits), std::tuple(9, 0, 1));
}

TEST_F(Management, CreditsOfVictimsOnAnotherChannelComeBackInACreditRequest) {
  FakePeer& second = login({.flags = 0x81}, 1);
  const auto abort_on_second = [&](uint64_t tag) {
    stall_write(second, tag);
    send(peer, management_iu(9, kAbortTask, tag));
    release();
  };
  abort_on_second(1);
  ByteVector request = second.take().bytes;
  EXPECT_EQ(std::tuple(request.size(), request[0], load_be<4>(request, 4)),
            std::tuple(16, 0x81, 1));

  abort_on_second(2);
  EXPECT_TRUE(second.inbox.empty()) << "only one may be unanswered";
  request[0] = 0x41;
  send(second, request);
  EXPECT_EQ(load_be<4>(second.take().bytes, 4), 1U);
}

TEST_F(Management, EachOutcomeHasItsCode) {
  EXPECT_EQ(ask(peer, management_iu(1, kAbortTask, 77)).code, 0);
  EXPECT_EQ(ask(peer, management_iu(2, kAbortTaskSet)).code, 0);
  EXPECT_EQ(ask(peer, management_iu(3, 0x04)).code, 0);
  EXPECT_EQ(ask(peer, management_iu(4, 0x40)).code, 4);
  EXPECT_EQ(ask(peer, management_iu(5, kLunReset, 0, 3)).code, 5);
}

}  // namespace
}  // namespace rdmatgt::srp
