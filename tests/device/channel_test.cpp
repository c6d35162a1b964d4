#include <algorithm>

#include "tests/device/rig.h"

namespace rdmatgt::cm {
namespace {

using namespace std::chrono_literals;

// With an SRQ, and with a receive queue for each QP.
class Channels : public Rig, public ::testing::WithParamInterface<bool> {
 protected:
  Channels() { listener_options.reply.srq = GetParam(); }
  bool until_closed(const Served& end) {
    return until([&end] { return !end.channel; });
  }
};
INSTANTIATE_TEST_SUITE_P(Srq, Channels, ::testing::Bool());

TEST_P(Channels, CarriesManyMoreMessagesThanItHasBuffers) {
  Served& end = connect();
  EXPECT_EQ(end.peer->reply->parameters.srq, GetParam() ? 1 : 0);
  EXPECT_EQ(engine->dump().srqs.size(), GetParam() ? 1U : 0U);
  for (unsigned round = 0; round < 8; ++round) {
    std::deque<ByteVector> sent;
    for (const size_t bytes : {1, 36, 128, 129, 4096, 8320}) {
      for (int i = 0; i < 4; ++i) end.peer->send(sent.emplace_back(bytes, round * 4 + i));
    }
    ASSERT_TRUE(until([&] { return end.inbox.size() == sent.size(); }));
    for (const ByteVector& each : std::exchange(end.inbox, {}))
      end.channel->send(each, {}, nullptr);
    ASSERT_TRUE(until([&] { return end.peer->inbox.size() == sent.size(); }));
    EXPECT_EQ(std::exchange(end.peer->inbox, {}), sent);
  }
  EXPECT_TRUE(until([&] { return pool.used_bytes() == 0; }));
}

TEST_P(Channels, MovesScatteredDataThroughATinySendQueue) {
  engine_options.send_queue_size = 2;
  Served& end = connect();
  constexpr uint32_t kPiece = 512;
  constexpr uint32_t kBytes = 200 * kPiece;
  const Buffer out = filled(kBytes);
  const Buffer in = pool.acquire(kBytes);
  for (uint32_t at = 0; at < kBytes; at += kPiece) {
    end.channel->write(out.slice(at, kPiece), end.peer->remote(2 * at), nullptr);
  }
  for (uint32_t at = 0; at < kBytes; at += kPiece) {
    end.channel->read(in.slice(at, kPiece), end.peer->remote(2 * at), &end);
  }
  ASSERT_TRUE(until([&] { return end.succeeded + end.failed == kBytes / kPiece; }));
  EXPECT_EQ(end.reason, "");
  EXPECT_TRUE(std::ranges::equal(in.first(kBytes), out.first(kBytes)));
  EXPECT_GT(engine->counters().send_queue_waits, 0U);
}

TEST_P(Channels, RingsOneDoorbellForAPassAndSignalsItsLastOperation) {
  Served& end = connect();
  const Buffer data = filled(4096);
  for (uint32_t i = 0; i < 16; ++i) {
    end.channel->write(data.slice(0, 4096), end.peer->remote(i * 4096), nullptr);
    end.channel->send(text_bytes("done"), {}, &end);
  }
  ASSERT_TRUE(until([&] { return end.succeeded == 16; }));
  const Dump dump = engine->dump();
  EXPECT_EQ(dump.counters.doorbells, 1U);
  EXPECT_EQ(dump.counters.completions, 1U);
  EXPECT_EQ(dump.qps.at(0).consumer_index, 32U);
  EXPECT_EQ(dump.qps.at(0).attributes->peer_qpn, end.peer->qpn());
  EXPECT_EQ(dump.cqs.at(0).latest.at(0).opcode, "SEND");
}

TEST_P(Channels, GrowsItsReceivesUpToTheLimit) {
  VerbsPeer& peer = dial();
  Served& end = accept(*next_request(), peer, 1);
  EXPECT_TRUE(end.channel->reserve_receives(kReceivesMax));
  EXPECT_FALSE(end.channel->reserve_receives(kReceivesMax + 1));
  EXPECT_EQ(engine->dump().qps.at(0).credits, kReceivesMax);
}

TEST_P(Channels, ClosesBeforeItIsEstablished) {
  VerbsPeer& peer = dial();
  Served& end = accept(*next_request(), peer);
  end.channel->close("too soon");
  ASSERT_TRUE(until_closed(end));
  EXPECT_EQ(end.reason, "too soon");
  EXPECT_TRUE(until([&] { return peer.disconnected || peer.rejection; }));
}

TEST_P(Channels, SeesThePeerDisconnect) {
  Served& end = connect();
  end.peer->disconnect();
  ASSERT_TRUE(until_closed(end));
  EXPECT_EQ(end.reason, kPeerDisconnected);
  EXPECT_TRUE(until([&] { return end.peer->disconnected; }));
}

TEST_P(Channels, FailsEveryOperationOnceWhenClosedWithWorkStuck) {
  engine_options.send_queue_size = 4;
  Served& end = connect({.posts_receives = false});
  for (int i = 0; i < 10; ++i) end.channel->send(ByteVector(1000), {}, &end);
  ASSERT_TRUE(until([&] { return engine->dump().qps.at(0).first_pending.has_value(); }));
  EXPECT_EQ(engine->dump().qps.at(0).backlog, 6U);
  end.channel->close("enough");
  end.channel->send(ByteVector(1), {}, &end);
  ASSERT_TRUE(until_closed(end));
  EXPECT_EQ(end.failed, 11U);
  EXPECT_EQ(end.succeeded, 0U);
  EXPECT_EQ(pool.used_bytes(), 0U);
}

TEST_P(Channels, DropsAPeerThatTakesNothing) {
  engine_options.progress_deadline = 600ms;
  Served& end = connect({.posts_receives = false});
  end.channel->send(text_bytes("hello"), {}, &end);
  ASSERT_TRUE(until_closed(end));
  EXPECT_EQ(end.reason, "the initiator has taken nothing for 0.6 s");
}

TEST_P(Channels, KeepsAnIdlePeerButFindsOneThatHasVanished) {
  engine_options.progress_deadline = 1500ms;
  Served& end = connect();
  ASSERT_TRUE(until([&] { return !end.channel || engine->dump().qps.at(0).consumer_index >= 2; }));
  ASSERT_EQ(end.reason, "");
  EXPECT_TRUE(end.peer->inbox.empty());
  end.peer->vanish();
  EXPECT_TRUE(until_closed(end));
}

TEST_P(Channels, ABadKeyEndsOnlyItsOwnConnection) {
  Served& other = connect();
  Served& end = connect();
  const Buffer data = filled(512);
  end.channel->read(data.slice(0, 512), {end.peer->remote(0).address, 0x7fff00}, &end);
  ASSERT_TRUE(until_closed(end));
  EXPECT_EQ(end.failed, 1U);
  other.peer->send(text_bytes("still here"));
  EXPECT_TRUE(until([&] { return !other.inbox.empty(); }));
}

TEST_P(Channels, NearTheBudgetBuffersAreSmallAndPastItAConnectionIsRefused) {
  engine_options.receive_budget = std::make_shared<ReceiveBudget>(4 * 32 * kMessageBytesMax);
  for (int i = 0; i < 3; ++i) {
    EXPECT_EQ(connect().channel->handshake().message_bytes_max, kMessageBytesMax);
  }
  Served& lean = connect();
  EXPECT_EQ(lean.channel->handshake().message_bytes_max, kLeanMessageBytesMax);
  lean.peer->send(ByteVector(kLeanMessageBytesMax));
  EXPECT_TRUE(until([&] { return !lean.inbox.empty(); }));

  dial();
  Served late;
  const auto refused = next_request()->accept({}, 32, late);
  ASSERT_FALSE(refused);
  EXPECT_NE(refused.error().message.find("buffer_memory"), std::string::npos);

  served.front().channel->close("to make room");
  ASSERT_TRUE(until_closed(served.front()));
  EXPECT_EQ(connect().channel->handshake().message_bytes_max, kMessageBytesMax);
}

TEST_P(Channels, ATooLongMessageEndsOnlyItsOwnConnection) {
  Served& other = connect();
  Served& end = connect();
  end.peer->send(ByteVector(kMessageBytesMax + 1));
  ASSERT_TRUE(until_closed(end));
  EXPECT_TRUE(end.inbox.empty());
  other.peer->send(text_bytes("still here"));
  EXPECT_TRUE(until([&] { return !other.inbox.empty(); }));
}

TEST_F(Rig, ConnectionsThatComeAndGoLeaveNothingBehind) {
  Served& steady = connect();
  for (int i = 0; i < 20; ++i) {
    Served& end = connect();
    for (int k = 0; k < 16; ++k) end.peer->send(ByteVector(8000));
    end.channel->close("churn");
    ASSERT_TRUE(until([&] { return !end.channel; }));
    peers.pop_back();
  }
  const Dump dump = engine->dump();
  ASSERT_EQ(dump.srqs.size(), 1U);
  EXPECT_LE(dump.srqs[0].buffers, 96U);
  steady.peer->send(text_bytes("still here"));
  EXPECT_TRUE(until([&] { return !steady.inbox.empty(); }));
}

TEST_F(Rig, AddsACqBeforeOneCouldOverflow) {
  engine_options.send_queue_size = 4096;
  for (int i = 0; i < 3; ++i) connect();
  const Dump dump = engine->dump();
  EXPECT_EQ(dump.cqs.size(), 2U);
  for (const CqDump& cq : dump.cqs) EXPECT_LE(cq.reserved, cq.size);
}

}  // namespace
}  // namespace rdmatgt::cm
