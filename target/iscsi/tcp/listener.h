#pragma once

#include <functional>
#include <optional>
#include <string>

#include "base/address.h"
#include "base/event_loop.h"
#include "base/unique_fd.h"

namespace rdmatgt::iscsi::tcp {

// One TCP portal, on the control thread. It tries to listen before its constructor returns, and
// again each second for as long as that fails.
class Listener {
 public:
  // Neither callback may destroy the listener. `on_socket` gets non-blocking sockets. `on_change`
  // follows each change of listening() or problem() after the constructor.
  Listener(EventLoop& loop, Endpoint endpoint, std::function<void(UniqueFd)> on_socket,
           std::function<void()> on_change);

  bool listening() const { return watch_.has_value(); }
  // Why it does not listen, or cannot accept just now, and what to do. Empty if all is well.
  const std::string& problem() const { return problem_.message; }
  // The errno value behind problem(), or 0.
  int problem_code() const { return problem_.code; }
  // With the port that the system chose, if 0 was asked for.
  const Endpoint& endpoint() const { return endpoint_; }

 private:
  Result<> listen();
  void retry();
  void accept_waiting();
  void set_problem(Error problem);

  EventLoop& loop_;
  Endpoint endpoint_;
  std::function<void(UniqueFd)> on_socket_;
  std::function<void()> on_change_;
  Error problem_;
  UniqueFd socket_;
  std::optional<Watch> watch_;
  Timer retry_timer_;
};

}  // namespace rdmatgt::iscsi::tcp
