#pragma once

#include <memory>
#include <optional>
#include <string>

#include "target/access/quota.h"
#include "target/access/roster.h"
#include "target/iscsi/core/datamover.h"
#include "target/iscsi/core/discovery.h"
#include "target/iscsi/core/login.h"
#include "target/iscsi/core/tasks.h"
#include "target/iscsi/core/window.h"

namespace rdmatgt::iscsi {

class Registry;

// One connection, from its first byte to its end, and with it its session. It is destroyed only in
// a step of the loop of its own, so no call on it pulls it from under its caller.
class Connection final : public access::Connection {
 public:
  Connection(Registry& registry, std::unique_ptr<Datamover> mover, Peer peer);
  ~Connection();

  // For the registry.
  void start();
  void evict();
  void stop();
  const std::optional<IpAddress>& address() const { return peer_.login.address; }
  Instant arrival() const { return arrival_; }

  // For the datamover. Each header goes to route() first, which says what to do with the PDU:
  // discard it, pass it whole to on_control() or Tasks::begin(), or find it its command.
  enum class Route : uint8_t { kDiscard, kControl, kCommand, kDataOut };
  Route route(const Request& request);
  void on_control(const Request& request, Bytes data);
  // Tells the peer, and ends the connection.
  void on_violation(const Request& request, const std::string& fault,
                    RejectReason reason = RejectReason::kProtocolError);
  // The peer has gone or is given up. `orderly` if it closed its side in the proper way.
  void on_lost(const std::string& reason, bool orderly);
  // The datamover holds no command any more.
  void on_closed();
  Tasks& tasks() { return *tasks_; }
  const Window& window() const { return window_; }

  void disconnect(const std::string& reason) override;
  Description parameters() const override;
  std::optional<uint64_t> channel_id() const override { return mover_->channel_id(); }

 private:
  enum class State : uint8_t { kLogin, kOpening, kFullFeature, kEnding, kLingering };

  void on_login(const Request& request, Bytes data);
  Async<> complete_login(LoginPhase::Step step);
  void refuse(const Denial& denial);
  void report_refusal(access::Refusal refusal);
  void give_up_login(access::Rule rule, const std::string& cause);

  bool admit(const Request& request);
  void on_ping(const Request& request, Bytes data);
  void on_text(const Request& request, Bytes data);
  void on_logout(const Request& request);
  Async<> manage(Request request);
  void reject(const Request& request, RejectReason reason);
  void send(Reply reply, Bytes data = {});

  void on_timer();
  void check_peer();
  void end(const std::string& reason, bool orderly);
  void end_now(const std::string& reason, bool orderly);
  Async<> wind_down();

  Registry& registry_;
  Executor& executor_;
  const Instant arrival_;
  Peer peer_;
  State state_ = State::kLogin;
  Window window_;
  std::unique_ptr<Datamover> mover_;
  std::unique_ptr<LoginPhase> login_;
  uint16_t handle_ = 0;
  std::unique_ptr<access::Seat> seat_;  // Outlasts the session, as the connection does.
  std::unique_ptr<access::Session> session_;
  std::optional<Tasks> tasks_;
  TextService text_service_;

  Timer timer_;
  Instant last_heard_;
  std::optional<Instant> pinged_;
  std::optional<Reply> logout_reply_;
  bool closed_ = false;
  Condition closure_;
};

}  // namespace rdmatgt::iscsi
