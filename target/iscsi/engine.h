#pragma once

#include <memory>
#include <string>

#include "cm/channel.h"
#include "target/access/roster.h"
#include "target/iscsi/core/shared.h"
#include "target/iscsi/tcp/stream.h"

namespace rdmatgt::iscsi {

// One I/O thread's iSCSI connections, over TCP and iSER. Only that thread may use it.
class Engine {
 public:
  Engine(access::Roster& roster, Shared& shared);
  ~Engine();  // After shutdown(), if it has served anything.

  // `portal` is config::Portal::name(). For an accepted socket, see tcp::make_socket_stream().
  void serve(std::unique_ptr<tcp::Stream> stream, const std::string& portal);
  void serve(std::unique_ptr<cm::Request> request, const std::string& portal);

  // Closes every connection, refuses new ones, and ends when all are gone.
  Async<> shutdown();
  // With those that have not logged in, and discovery sessions.
  size_t connections() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace rdmatgt::iscsi
