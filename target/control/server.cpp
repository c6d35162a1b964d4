#include "target/control/server.h"

#include <sys/socket.h>

#include <nlohmann/json.hpp>

#include "api/groups.h"

namespace rdmatgt::control {
namespace {

constexpr Duration kLookupPatience = std::chrono::milliseconds(500);

struct Lookup final : service::Errand {
  void run() override { caller = identify(credentials, groups); }

  Credentials credentials;
  RoleGroups groups;
  Caller caller;
};

void turn_away(const UniqueFd& socket, int code, std::string_view message) {
  const std::string line = api::encode(api::make_error(nullptr, code, message));
  ::send(socket.get(), line.data(), line.size(), MSG_NOSIGNAL);
}

}  // namespace

Server::Server(EventLoop& loop, SocketFile socket, const MethodTable& methods)
    : loop_(loop),
      socket_(std::move(socket)),
      methods_(methods),
      lookups_(loop),
      resume_timer_(loop, [this] { watch_->set_events(EPOLLIN); }) {}

Result<> Server::start() {
  watch_.emplace(loop_, socket_->fd(), EPOLLIN, [this](uint32_t) { accept_waiting(); });
  return socket_->publish();
}

void Server::stop() {
  resume_timer_.cancel();
  watch_.reset();
  socket_.reset();
  close_clients(true);
}

void Server::set_groups(RoleGroups groups) {
  if (groups == groups_) return;
  groups_ = std::move(groups);
  close_clients(false);
}

void Server::close_clients(bool owners_too) {
  for (const auto& [client, credentials] : std::map(clients_)) {
    if (owners_too || identify_owner(credentials).role == Role::kNone) client->close();
  }
}

void Server::accept_waiting() {
  UniqueFd socket(::accept4(socket_->fd(), nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC));
  if (!socket) {
    if (errno == EAGAIN) return;
    watch_->set_events(0);  // Out of descriptors: the connection stays ready, so do not spin.
    resume_timer_.arm(std::chrono::milliseconds(100));
    return;
  }
  auto credentials = Credentials::of_peer(socket.get());
  if (!credentials) return turn_away(socket, kForbidden, credentials.error().message);
  if (credentials->uid != 0 && connections_[credentials->uid] >= kConnectionsForEachUser) {
    return turn_away(socket, kRefused,
                     fmt::format("you have {} connections to the daemon already; close one",
                                 kConnectionsForEachUser));
  }
  admit(std::move(socket), std::move(*credentials)).detach();
}

Async<> Server::admit(UniqueFd socket, Credentials credentials) {
  const uid_t uid = credentials.uid;
  ++connections_[uid];
  Caller caller = identify_owner(credentials);
  if (uid != 0) {
    const auto lookup = std::make_shared<Lookup>();
    lookup->credentials = credentials;
    lookup->groups = groups_;
    Async<> running = lookups_.run({lookup});
    if (caller.role == Role::kNone) {
      co_await running;
    } else {
      co_await service::ends_within(loop_, kLookupPatience, std::move(running));
    }
    if (lookup->done() && lookup->groups == groups_) caller = lookup->caller;
  }
  if (caller.role == Role::kNone || !socket_) {
    --connections_[uid];
    turn_away(socket, kForbidden,
              fmt::format("{} may not use this daemon; {}, or join {} in that way to only look",
                          caller.user, api::how_to_join(caller.user, groups_.administer),
                          groups_.observe));
    co_return;
  }
  const auto forget = [this, uid](Client& closed) {
    --connections_[uid];
    clients_.erase(closed.shared_from_this());
  };
  clients_[std::make_shared<Client>(loop_, std::move(socket), caller, methods_, forget)] =
      std::move(credentials);
}

}  // namespace rdmatgt::control
