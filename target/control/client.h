#pragma once

#include <memory>
#include <optional>
#include <string>

#include "base/event_loop.h"
#include "target/control/method.h"

namespace rdmatgt::control {

// One connection to the control socket. Nothing here waits for the peer: while it does not read,
// its requests are not read either, and its notifications are dropped.
class Client : public std::enable_shared_from_this<Client> {
 public:
  static constexpr size_t kUnsentBytesMax = 1 << 20;
  static constexpr unsigned kCallsMax = 16;

  // `on_close` is called once, off the stack of every call but close().
  Client(EventLoop& loop, UniqueFd socket, Caller caller, const MethodTable& methods,
         std::function<void(Client&)> on_close);

  void notify(std::string_view method, Json params);
  void close();
  bool is_open() const { return static_cast<bool>(socket_); }
  bool has_room() const { return unsent_.size() - sent_bytes_ < kUnsentBytesMax; }

  // Has on_room called soon, if there is room.
  void wake() { advance_.schedule(); }

  // For a subscription, which it also keeps alive. Called whenever more can be sent.
  std::function<void()> on_room;

 private:
  void on_ready(uint32_t events);
  void receive();
  void advance();
  void take_requests();
  void take_request(std::string_view line);
  Async<> run(std::shared_ptr<Client> self, const Method& method, Params params,
              std::optional<Json> id);
  void send(const Json& message);
  void flush();
  bool takes_requests() const { return !refusing_ && calls_ < kCallsMax && has_room(); }

  EventLoop& loop_;
  UniqueFd socket_;
  const Caller caller_;
  const MethodTable& methods_;
  std::function<void(Client&)> on_close_;
  std::optional<Watch> watch_;
  Deferred advance_;
  api::LineReader reader_;
  std::string unsent_;
  size_t sent_bytes_ = 0;
  uint64_t dropped_ = 0;
  unsigned calls_ = 0;
  bool has_lines_ = false;
  bool input_ended_ = false;
  bool refusing_ = false;
  bool broken_ = false;
};

}  // namespace rdmatgt::control
