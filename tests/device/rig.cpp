#include "tests/device/rig.h"

#include <algorithm>

namespace rdmatgt::cm {

Rig::Rig() {
  const char* address = std::getenv("LAB_ADDR");
  CHECK(address != nullptr);
  listener_options.endpoint = {IpAddress::parse(address).value(), 5599};
}

Rig::~Rig() {
  listener.reset();
  for (Served& each : served) {
    if (each.channel) each.channel->close("the test has ended");
  }
  EXPECT_TRUE(until([this] {
    return std::ranges::none_of(served, [](const Served& each) { return each.channel != nullptr; });
  }));
  requests.clear();
  if (engine) {
    EXPECT_TRUE(engine->dump().cqs.empty());
  }
}

void Rig::start() {
  engine.emplace(*loop, pool, engine_options);
  const auto serve = [this](std::unique_ptr<Request> request) {
    requests.push_back(std::move(request));
  };
  listener.emplace(
      *loop, listener_options,
      [this, serve](const Handshake&) {
        return Listener::Destination{&*engine, serve};
      },
      nullptr);
}

bool Rig::until(const std::function<bool()>& condition) {
  const Instant deadline = Clock::now() + std::chrono::seconds(40);
  Timer slice(*loop, [this] { loop->stop(); });
  while (Clock::now() < deadline) {
    slice.arm(std::chrono::milliseconds(1));
    loop->run();
    for (VerbsPeer& peer : peers) peer.pump();
    if (condition()) return true;
  }
  return false;
}

VerbsPeer& Rig::dial(const VerbsPeer::Options& options) {
  if (!engine) start();
  return peers.emplace_back(listener_options.endpoint, options);
}

std::unique_ptr<Request> Rig::next_request() {
  CHECK(until([this] { return !requests.empty(); }));
  std::unique_ptr<Request> request = std::move(requests.front());
  requests.pop_front();
  return request;
}

Served& Rig::accept(Request& request, VerbsPeer& peer, uint32_t receives) {
  Served& made = served.emplace_back();
  made.peer = &peer;
  auto channel = request.accept(text_bytes("welcome"), receives, made);
  EXPECT_TRUE(channel) << channel.error().message;
  made.channel = std::move(channel).value();
  return made;
}

Served& Rig::connect(const VerbsPeer::Options& options) {
  VerbsPeer& peer = dial(options);
  Served& made = accept(*next_request(), peer);
  CHECK(until([&] {
    return peer.reply && std::ranges::all_of(engine->dump().qps, [](const QpDump& qp) {
             return qp.phase != "accepted";
           });
  }));
  return made;
}

Buffer Rig::filled(uint32_t bytes) {
  Buffer buffer = pool.acquire(bytes);
  for (uint32_t i = 0; i < bytes; ++i) buffer.data()[i] = static_cast<uint8_t>(i * 7 + i / 251);
  return buffer;
}

}  // namespace rdmatgt::cm
