#include "target/iscsi/engine.h"

#include "target/iscsi/core/registry.h"
#include "target/iscsi/iser/mover.h"
#include "target/iscsi/tcp/mover.h"

namespace rdmatgt::iscsi {

struct Engine::State {
  State(access::Roster& roster, Shared& shared) : registry(roster, shared) {}

  tcp::Pools tcp_pools;
  iser::Pools iser_pools;
  Registry registry;
};

Engine::Engine(access::Roster& roster, Shared& shared)
    : state_(std::make_unique<State>(roster, shared)) {}

Engine::~Engine() = default;

void Engine::serve(std::unique_ptr<tcp::Stream> stream, const std::string& portal) {
  Peer peer{.login = {.transport = config::Protocol::kIscsi,
                      .portal = portal,
                      .address = stream->peer().address},
            .local_address = stream->local().address};
  Executor& executor = state_->registry.roster().executor();
  state_->registry.add(std::make_unique<tcp::Mover>(executor, state_->tcp_pools, std::move(stream)),
                       std::move(peer));
}

void Engine::serve(std::unique_ptr<cm::Request> request, const std::string& portal) {
  Peer peer{.login = {.transport = config::Protocol::kIser, .portal = portal}};
  const cm::Handshake& handshake = request->handshake();
  if (handshake.peer) peer.login.address = handshake.peer->address;
  if (handshake.local) peer.local_address = handshake.local->address;
  peer.parameters.lean = handshake.message_bytes_max < cm::kMessageBytesMax;
  state_->registry.add(std::make_unique<iser::Mover>(state_->iser_pools, std::move(request)),
                       std::move(peer));
}

Async<> Engine::shutdown() { return state_->registry.shutdown(); }

size_t Engine::connections() const { return state_->registry.size(); }

}  // namespace rdmatgt::iscsi
