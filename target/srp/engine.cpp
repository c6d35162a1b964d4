#include "target/srp/engine.h"

#include "base/text.h"
#include "target/srp/connection.h"

namespace rdmatgt::srp {
namespace {

// Each connection pins about 1 MiB of receive buffers.
constexpr size_t kConnectionsMax = 8192;

}  // namespace

Engine::Engine(access::Roster& roster) : roster_(roster) {}

Engine::~Engine() { CHECK(connections_.empty()); }

void Engine::serve(std::unique_ptr<cm::Request> request, const std::string& portal) {
  const cm::Handshake& handshake = request->handshake();
  const std::optional<LoginRequest> asked = parse_login(handshake);
  access::Login login{.transport = config::Protocol::kSrp, .portal = portal};
  if (handshake.peer) login.address = handshake.peer->address;
  const auto reject = [&](RejectReason reason) {
    request->reject(wire_bytes(login_reject(asked ? asked->tag : 0, reason)));
  };
  const auto refuse = [&](RejectReason reason, const access::Refusal& refusal) {
    roster_.report_refusal(login, "login", refusal);
    reject(reason);
  };

  if (stopping_) return reject(RejectReason::kNoResources);
  if (!asked) {
    return refuse(RejectReason::kUnspecified,
                  {access::Rule::kProtocol, "the connection request holds no SRP login"});
  }
  login.initiator = to_hex(asked->initiator);
  login.target = to_hex(asked->target);
  const auto terms = negotiate(*asked, handshake.message_bytes_max);
  if (!terms) return refuse(terms.error().reason, {access::Rule::kProtocol, terms.error().cause});
  auto admission = roster_.exports().admit(login);
  if (!admission) {
    // The reasons are ib_srpt's. A stranger gets the same one whether or not the target exists.
    const bool no_target = admission.error().rule == access::Rule::kTarget;
    return refuse(no_target ? RejectReason::kCannotAssociate : RejectReason::kChannelLimit,
                  admission.error());
  }
  if (connections_.size() >= kConnectionsMax) {
    return refuse(RejectReason::kNoResources,
                  {access::Rule::kResources,
                   fmt::format("an I/O thread serves at most {} SRP channels", kConnectionsMax),
                   admission->grant.host});
  }
  auto seat = access::Quota::take_seat(*admission, !asked->adds_channel());
  if (!seat) return refuse(RejectReason::kChannelLimit, seat.error());
  run(std::make_unique<Connection>(roster_, std::move(*admission), *asked, *terms),
      std::move(request), std::move(*seat))
      .detach();
}

Async<> Engine::run(std::unique_ptr<Connection> connection, std::unique_ptr<cm::Request> request,
                    std::unique_ptr<access::Seat> seat) {
  connections_.insert(connection.get());
  co_await connection->run(std::move(request));
  connections_.erase(connection.get());
  connection.reset();
  seat.reset();
  connection_ended_.notify_all();
}

Async<> Engine::shutdown() {
  stopping_ = true;
  for (Connection* connection : connections_) connection->disconnect("the daemon is stopping");
  while (!connections_.empty()) co_await connection_ended_.wait();
}

}  // namespace rdmatgt::srp
