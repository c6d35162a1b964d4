#include "api/client.h"

#include <poll.h>
#include <sys/socket.h>

#include <array>
#include <nlohmann/json.hpp>

namespace rdmatgt::api {
namespace {

using std::chrono::milliseconds;
using std::chrono::steady_clock;

Result<Json> success(Json value) { return Result<Json>(tl::in_place, std::move(value)); }

Error to_error(const Json& error) {
  const auto message = error.find("message");
  const auto code = error.find("code");
  return {message != error.end() && message->is_string() ? message->get<std::string>()
                                                         : "the daemon refused, and gave no reason",
          code != error.end() && code->is_number_integer() ? code->get<int>() : kInternalError};
}

}  // namespace

uint64_t Client::send(std::string_view method, Json params) {
  unsent_ += encode(make_request(++last_id_, method, std::move(params)));
  flush();
  return last_id_;
}

// A failed write is not reported: the daemon may have said why before it closed.
void Client::flush() {
  while (has_unsent()) {
    const ssize_t count = ::send(fd(), &unsent_[sent_], unsent_.size() - sent_, MSG_NOSIGNAL);
    if (count < 0 && (errno == EAGAIN || errno == EINTR)) return;
    if (count < 0) break;
    sent_ += count;
  }
  unsent_.clear();
  sent_ = 0;
}

Result<> Client::fill() {
  std::array<char, 64 << 10> chunk;
  const ssize_t count = ::read(fd(), chunk.data(), chunk.size());
  if (count > 0) {
    reader_.feed({chunk.data(), static_cast<size_t>(count)});
  } else if (count == 0 || (errno != EAGAIN && errno != EINTR)) {
    return tl::unexpected(Error{"the connection to the daemon has closed", ECONNRESET});
  }
  return {};
}

Result<Json> Client::receive(Patience patience) {
  const auto deadline = steady_clock::now() + patience.value_or(milliseconds(0));
  while (true) {
    const auto line = reader_.next();
    if (!line) return pass_on(line);
    if (*line) {
      auto message = decode(**line);
      if (message && message->is_object()) return message;
      return fail("the other end does not speak JSON-RPC; over ssh, the login must print nothing");
    }
    flush();
    const auto left = std::chrono::ceil<milliseconds>(deadline - steady_clock::now()).count();
    pollfd watch{.fd = fd(), .events = static_cast<short>(POLLIN | (has_unsent() ? POLLOUT : 0))};
    if (::poll(&watch, 1, patience ? static_cast<int>(std::max<int64_t>(left, 0)) : -1) == 0) {
      return success(nullptr);
    }
    if (const auto filled = fill(); !filled) return pass_on(filled);
  }
}

Result<Json> Client::call(std::string_view method, Json params, Patience patience,
                          const NotificationHandler& on_notification) {
  const uint64_t id = send(method, std::move(params));
  while (true) {
    auto received = receive(patience);
    if (!received) return received;
    Json& message = *received;
    if (message.is_null()) {
      return tl::unexpected(
          Error{fmt::format("the daemon has not answered for {} s", patience->count() / 1000),
                ETIMEDOUT});
    }
    if (message["method"].is_string()) {
      if (on_notification) on_notification(message["method"].get<std::string>(), message["params"]);
    } else if (message.contains("error") && (message["id"] == id || message["id"].is_null())) {
      return tl::unexpected(to_error(message["error"]));
    } else if (message["id"] == id) {
      return success(std::move(message["result"]));
    }
  }
}

}  // namespace rdmatgt::api
