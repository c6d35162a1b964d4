#pragma once

#include <chrono>
#include <functional>
#include <optional>

#include "api/connection.h"
#include "api/framing.h"

namespace rdmatgt::api {

// A JSON-RPC client for one thread. call() blocks. A program with an event loop of its own uses
// send(), and calls receive() with no patience whenever fd() is ready.
class Client {
 public:
  using Patience = std::optional<std::chrono::milliseconds>;  // Nothing: no limit.
  using NotificationHandler = std::function<void(const std::string& method, const Json& params)>;

  explicit Client(Connection connection) : connection_(std::move(connection)) {}

  int fd() const { return connection_.fd(); }
  // While this holds, receive() also needs a call when fd() is writable.
  bool has_unsent() const { return sent_ < unsent_.size(); }

  // Queues a request, and gives its ID.
  uint64_t send(std::string_view method, Json params);
  // The next reply or notification, or null if none came in time. An error ends the connection.
  Result<Json> receive(Patience patience);

  // The method's result. If the daemon refuses, the error has its message and its negative JSON-RPC
  // code. Each notification that comes meanwhile is handed on, and renews the patience.
  Result<Json> call(std::string_view method, Json params, Patience patience,
                    const NotificationHandler& on_notification = {});

 private:
  void flush();
  Result<> fill();

  Connection connection_;
  LineReader reader_;
  std::string unsent_;
  size_t sent_ = 0;
  uint64_t last_id_ = 0;
};

}  // namespace rdmatgt::api
