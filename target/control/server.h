#pragma once

#include <map>
#include <memory>
#include <optional>

#include "target/control/client.h"
#include "target/control/socket_file.h"
#include "target/service/waiting.h"

namespace rdmatgt::control {

// Accepts connections to the control socket, and gives each its role.
class Server {
 public:
  static constexpr unsigned kConnectionsForEachUser = 64;

  Server(EventLoop& loop, SocketFile socket, const MethodTable& methods);

  Result<> start();
  // Removes the socket and closes every connection.
  void stop();
  // Those who came in through a group that changes have to connect again.
  void set_groups(RoleGroups groups);

 private:
  void accept_waiting();
  Async<> admit(UniqueFd socket, Credentials credentials);
  void close_clients(bool owners_too);

  EventLoop& loop_;
  std::optional<SocketFile> socket_;
  const MethodTable& methods_;
  RoleGroups groups_;
  service::Errands lookups_;
  std::optional<Watch> watch_;
  Timer resume_timer_;
  std::map<std::shared_ptr<Client>, Credentials> clients_;
  std::map<uid_t, unsigned> connections_;
};

}  // namespace rdmatgt::control
