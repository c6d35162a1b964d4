#include <future>

#include "cm/sidr_client.h"
#include "tests/device/rig.h"

namespace rdmatgt::cm {
namespace {

class Listening : public Rig {
 protected:
  static void run(const std::string& command) { ASSERT_EQ(std::system(command.c_str()), 0); }
  bool until_listening(bool wanted) {
    return until([&] { return listener->state().listening == wanted; });
  }
};

// As they stand on the wire.
Parameters rep_seen_by(const VerbsPeer& peer) {
  const rdma_conn_param& seen = peer.reply->parameters;
  return {seen.flow_control != 0, seen.responder_resources, seen.initiator_depth,
          seen.rnr_retry_count, seen.srq != 0};
}

TEST_F(Listening, AnswersWithTheParametersOfLinuxsTarget) {
  const Served& end = connect({.private_data = {1, 2, 3}});
  EXPECT_EQ(rep_seen_by(*end.peer), (Parameters{true, 4, 4, 7, true}));
  EXPECT_TRUE(bytes_text(end.peer->reply->private_data).starts_with("welcome"));
  const Handshake& handshake = end.channel->handshake();
  EXPECT_EQ(handshake.request, (Parameters{true, 0, 4, 7, false}));
  EXPECT_EQ(handshake.reply, rep_seen_by(*end.peer));
  EXPECT_EQ(handshake.request_data.at(2), 3);
  EXPECT_EQ(handshake.local, listener_options.endpoint);
}

TEST_F(Listening, AnswersWithOtherParametersButNeverDeeperThanThePeerOffers) {
  listener_options.reply = {false, 16, 8, 3, false};
  EXPECT_EQ(rep_seen_by(*connect({.responder_resources = 2}).peer),
            (Parameters{false, 2, 8, 3, false}));
}

TEST_F(Listening, SendsUpTo196BytesOfPrivateData) {
  VerbsPeer& peer = dial();
  const auto request = next_request();
  Served& end = served.emplace_back();
  EXPECT_EQ(request->accept(ByteVector(197), 1, end).error().message,
            "a REP carries at most 196 bytes of private data, not 197");
  end.channel = request->accept(ByteVector(196, 0xab), 1, end).value();
  ASSERT_TRUE(until([&] { return peer.reply.has_value(); }));
  EXPECT_EQ(peer.reply->private_data, ByteVector(196, 0xab));
}

TEST_F(Listening, RefusesADepthBeyondTheDeviceAndCanStillReject) {
  listener_options.reply.responder_resources = 254;
  VerbsPeer& peer = dial();
  const auto request = next_request();
  Served end;
  EXPECT_TRUE(
      request->accept({}, 1, end).error().message.starts_with("responder_resources is 254"));
  request->reject(text_bytes("no"));
  ASSERT_TRUE(until([&] { return peer.rejection.has_value(); }));
  EXPECT_TRUE(bytes_text(peer.rejection->private_data).starts_with("no"));
}

TEST_F(Listening, CopesWithAPeerThatLeavesBeforeTheAnswer) {
  dial();
  const auto request = next_request();
  peers.clear();
  Served& end = served.emplace_back();
  if (auto channel = request->accept({}, 1, end)) end.channel = std::move(*channel);
  EXPECT_TRUE(until([&] { return !end.channel; }));
}

TEST_F(Listening, RejectsPastItsLimitOfWaitingRequestsAndRecovers) {
  listener_options.waiting_max = 2;
  const VerbsPeer& first = dial();
  dial();
  ASSERT_TRUE(until([&] { return requests.size() == 2; }));
  const VerbsPeer& third = dial();
  EXPECT_TRUE(until([&] { return third.rejection.has_value(); }));
  requests.clear();
  EXPECT_TRUE(until([&] { return first.rejection.has_value(); }));
  connect();
}

TEST_F(Listening, WaitsForAPortThatIsTaken) {
  std::optional<Listener> holder(std::in_place, *loop, listener_options, nullptr, nullptr);
  start();
  EXPECT_EQ(listener->state().code, EADDRINUSE);
  holder.reset();
  ASSERT_TRUE(until_listening(true));
  connect();
}

TEST_F(Listening, TellsAPortThatAWildcardHasFromAMissingAddress) {
  const Endpoint wildcard{*IpAddress::parse("0.0.0.0"), listener_options.endpoint.port};
  const Listener holder(*loop, {wildcard}, nullptr, nullptr);
  start();
  EXPECT_EQ(listener->state().code, EADDRINUSE);
}

TEST_F(Listening, ListensOnIpv6) {
  listener_options.endpoint.address = IpAddress::parse(std::getenv("LAB_ADDR6")).value();
  EXPECT_EQ(connect().channel->handshake().local, listener_options.endpoint);
}

TEST_F(Listening, ListensOnAWildcardAndForNativeLogins) {
  const Endpoint real = listener_options.endpoint;
  listener_options.endpoint.address = IpAddress::parse("0.0.0.0").value();
  listener_options.native_infiniband = true;
  start();
  ASSERT_NE(listener->native_state(), nullptr);
  EXPECT_TRUE(listener->native_state()->listening) << listener->native_state()->problem;
  const Listener second(*loop, {{*IpAddress::parse("::"), real.port}, {}, true}, nullptr, nullptr);
  EXPECT_EQ(second.native_state()->code, EADDRINUSE) << "both want the same service ID";
  listener_options.endpoint = real;
  EXPECT_EQ(connect().channel->handshake().local, real);
}

TEST_F(Listening, FollowsAnAddressAndADeviceThatComeLateAndGo) {
  listener_options.endpoint.address = IpAddress::parse("198.51.100.1").value();
  start();
  EXPECT_EQ(listener->state().code, EADDRNOTAVAIL);
  run("ip link add late0 up type dummy && ip address add 198.51.100.1/24 dev late0");
  EXPECT_TRUE(until([&] { return listener->state().code == ENODEV; }));
  run("rdma link add rxe9 type rxe netdev late0");
  ASSERT_TRUE(until_listening(true));
  EXPECT_EQ(listener->state().device, "rxe9");

  run("ip address del 198.51.100.1/24 dev late0");
  EXPECT_TRUE(until_listening(false));
  run("ip address add 198.51.100.1/24 dev late0");
  ASSERT_TRUE(until_listening(true));

  // The removal waits until every process has let go of the device.
  const Served& end = connect();
  auto removal = std::async(std::launch::async, run, "rdma link delete rxe9");
  // The peer shares librdmacm's context, so it has to go before the listener lets go of that.
  while (!end.peer->device_removed) end.peer->pump();
  peers.clear();
  EXPECT_TRUE(until([&] { return !end.channel; }));
  EXPECT_TRUE(until_listening(false));
  ASSERT_TRUE(until([&] { return removal.wait_for(Duration()) == std::future_status::ready; }));
  run("ip link del late0");
}

TEST_F(Listening, ResolvesAService) {
  const SidrListener sidr(
      *loop, listener_options.endpoint,
      [](const IpAddress& peer, Bytes request) -> std::optional<ByteVector> {
        if (request[0] == 0) return std::nullopt;
        return ByteVector(kSidrReplyBytesMax, request.back() + peer.bytes().back());
      },
      nullptr);
  const auto resolve = [this](uint8_t value) {
    auto reply = std::async(std::launch::async, [&] {
      return resolve_service(
          listener_options.endpoint,
          [value](const LocalPort&) { return ByteVector(kSidrRequestBytesMax, value); },
          std::chrono::seconds(30));
    });
    CHECK(until([&] { return reply.wait_for(Duration()) == std::future_status::ready; }));
    return reply.get();
  };
  EXPECT_EQ(resolve(5).value().private_data,
            ByteVector(kSidrReplyBytesMax, 5 + listener_options.endpoint.address.bytes().back()));
  EXPECT_EQ(resolve(0).error().code, ECONNREFUSED);
}

}  // namespace
}  // namespace rdmatgt::cm
