#include "target/iscsi/core/connection.h"

#include <algorithm>

#include "target/iscsi/core/registry.h"

namespace rdmatgt::iscsi {
namespace {

using access::Rule;

constexpr uint32_t kPingTag = 0;

enum class LogoutReason : uint8_t { kCloseSession, kCloseConnection, kRecover };
enum class LogoutResponse : uint8_t { kClosed, kNoSuchConnection, kNoRecovery };

}  // namespace

Connection::Connection(Registry& registry, std::unique_ptr<Datamover> mover, Peer peer)
    : registry_(registry),
      executor_(registry.roster().executor()),
      arrival_(executor_.now()),
      peer_(std::move(peer)),
      mover_(std::move(mover)),
      login_(std::make_unique<LoginPhase>(peer_, registry.shared())),
      timer_(executor_, [this] { on_timer(); }) {}

Connection::~Connection() {
  if (handle_ != 0) registry_.shared().release_handle(handle_);
}

void Connection::start() {
  timer_.arm(kLoginDeadline);
  const Result<> started = mover_->start(*this);
  if (!started) give_up_login(Rule::kResources, started.error().message);
}

Description Connection::parameters() const {
  Description lines = describe(peer_.parameters);
  lines.emplace_back("Authentication", peer_.authentication->method());
  lines.emplace_back("TSIH", std::to_string(handle_));
  lines.emplace_back("CommandWindow", std::to_string(kWindowCommands));
  mover_->describe(lines);
  return lines;
}

Connection::Route Connection::route(const Request& request) {
  if (state_ >= State::kEnding) return Route::kDiscard;
  last_heard_ = executor_.now();
  const Opcode opcode = request.opcode();
  const bool logging_in = state_ != State::kFullFeature;
  const uint32_t bytes_max = logging_in ? kLoginSegmentBytes : peer_.receive_segment_bytes();
  const char* fault = nullptr;
  if (state_ == State::kOpening) {
    fault = "a PDU came before the login was answered";
  } else if (logging_in != (opcode == Opcode::kLogin)) {
    fault = logging_in ? "the peer sent something other than an iSCSI login request"
                       : "a login request came after the login";
  } else if (request.data_bytes.value() > bytes_max) {
    fault = "a PDU carries more data than the target has declared that it receives";
  } else if (!tasks_) {
    return Route::kControl;
  } else if (opcode == Opcode::kCommand) {
    fault = tasks_->fault_in(request);
    if (fault == nullptr) return admit(request) ? Route::kCommand : Route::kDiscard;
  } else {
    return opcode == Opcode::kDataOut ? Route::kDataOut : Route::kControl;
  }
  on_violation(request, fault);
  return Route::kDiscard;
}

void Connection::on_control(const Request& request, Bytes data) {
  if (state_ == State::kLogin) return on_login(request, data);
  if (state_ != State::kFullFeature) return;

  const Opcode opcode = request.opcode();
  if (opcode == Opcode::kManage && tasks_) {
    if (admit(request)) manage(request).detach();
  } else if (opcode == Opcode::kNopOut || opcode == Opcode::kText || opcode == Opcode::kLogout) {
    if (!admit(request)) return;
    window_.release(request.immediate());
    if (opcode == Opcode::kNopOut) on_ping(request, data);
    if (opcode == Opcode::kText) on_text(request, data);
    if (opcode == Opcode::kLogout) on_logout(request);
  } else if (peer_.discovery) {
    on_violation(request, "a discovery session sent a PDU that is not for discovery");
  } else {
    reject(request, RejectReason::kNotSupported);
  }
}

void Connection::on_violation(const Request& request, const std::string& fault,
                              RejectReason reason) {
  if (state_ == State::kLogin && (peer_.authentication || request.opcode() == Opcode::kLogin)) {
    const bool is_login = request.opcode() == Opcode::kLogin;
    return refuse({is_login ? LoginStatus::kInitiatorError : LoginStatus::kInvalidDuringLogin,
                   {.rule = Rule::kProtocol, .cause = fault}});
  }
  if (state_ != State::kFullFeature) return give_up_login(Rule::kProtocol, fault);
  reject(request, reason);
  end("protocol error: " + fault, false);
}

// The login

void Connection::on_login(const Request& request, Bytes data) {
  window_.open_at(request.cmd_sn.value());
  auto step = login_->step(request, data, registry_.roster().exports());
  if (!step) return refuse(step.error());
  if (!step->complete) return send(step->reply, text_bytes(step->text));

  if (step->admission) {
    auto seat = access::Quota::take_seat(*step->admission, true);
    if (!seat) return refuse({LoginStatus::kOutOfResources, seat.error()});
    seat_ = std::move(*seat);
  }
  handle_ = registry_.shared().take_handle().value_or(0);
  Result<> room;
  if (handle_ == 0) {
    room = fail("all 65535 session handles are in use");
  } else if (!peer_.discovery) {
    room = mover_->reserve();
  }
  if (!room) {
    return refuse(
        {LoginStatus::kOutOfResources, {.rule = Rule::kResources, .cause = room.error().message}});
  }
  complete_login(std::move(*step)).detach();
}

Async<> Connection::complete_login(LoginPhase::Step step) {
  if (step.admission) {
    state_ = State::kOpening;
    timer_.cancel();  // The older session's writes may take any time.
    registry_.leave_lobby(*this);
    session_ =
        std::make_unique<access::Session>(registry_.roster(), std::move(*step.admission), *this);
    co_await session_->open(scsi::Session::Opening::kReplace);
    if (state_ != State::kOpening) co_return;
    tasks_.emplace(*session_, window_, *mover_, peer_.parameters);
  }
  step.reply.lun = step.reply.lun.value() | handle_;
  send(step.reply, text_bytes(step.text));
  mover_->enter_full_feature(peer_.parameters);
  state_ = State::kFullFeature;
  login_.reset();
  last_heard_ = executor_.now();
  timer_.arm(kCheckInterval);
  if (session_) session_->report_login();
}

void Connection::refuse(const Denial& denial) {
  report_refusal(denial.refusal);
  send(login_->failure(denial.status));
  end("the login was refused", false);
}

void Connection::report_refusal(access::Refusal refusal) {
  if (refusal.host.empty() && peer_.authentication) refusal.host = peer_.authentication->host();
  registry_.roster().report_refusal(peer_.login, login_ ? login_->stage_name() : "discovery",
                                    refusal);
}

void Connection::give_up_login(Rule rule, const std::string& cause) {
  if (state_ == State::kLogin) report_refusal({.rule = rule, .cause = cause});
  end_now(cause, false);
}

// The full feature phase

bool Connection::admit(const Request& request) {
  const Window::Verdict verdict = window_.admit(request);
  if (verdict == Window::Verdict::kTooManyImmediate) {
    reject(request, RejectReason::kTooManyImmediate);
  } else if (verdict == Window::Verdict::kGap) {
    // No other connection could bring the missing command.
    on_violation(request, "the initiator skipped a CmdSN");
  }
  return verdict == Window::Verdict::kAccepted;
}

void Connection::on_ping(const Request& request, Bytes data) {
  if (request.task_tag.value() == kNoTag) return;
  Reply reply = Reply::make(Opcode::kNopIn, request.task_tag.value());
  reply.lun = request.lun;
  reply.transfer_tag = kNoTag;
  send(reply, data.first(std::min<size_t>(data.size(), mover_->send_segment_bytes())));
}

void Connection::on_text(const Request& request, Bytes data) {
  // The roster does not know of discovery sessions, so they are checked again at each request.
  const access::Exports& exports = registry_.roster().exports();
  auto host = exports.identify(peer_.login);
  if (host && peer_.discovery && !peer_.authentication->still_holds_for((*host)->rules)) {
    host = tl::unexpected(
        access::Refusal{Rule::kChap, "the host's configuration has changed since its login"});
  }
  if (!host) {
    report_refusal(host.error());
    return end_now(host.error().cause, false);
  }
  const auto answer =
      text_service_.step(request, data, peer_, exports, **host, mover_->send_segment_bytes());
  if (!answer) return reject(request, RejectReason::kInvalidField);
  send(answer->reply, text_bytes(answer->text));
}

void Connection::on_logout(const Request& request) {
  const auto reason = static_cast<LogoutReason>(request.function());
  if (reason > LogoutReason::kRecover) return reject(request, RejectReason::kInvalidField);
  Reply reply = Reply::make(Opcode::kLogoutReply, request.task_tag.value());
  if (reason == LogoutReason::kRecover) {
    reply.response = static_cast<uint8_t>(LogoutResponse::kNoRecovery);
  } else if (reason == LogoutReason::kCloseConnection &&
             request.connection_id() != peer_.connection_id) {
    reply.response = static_cast<uint8_t>(LogoutResponse::kNoSuchConnection);
  } else {
    logout_reply_ = reply;
    return end("the host logged out", true);
  }
  send(reply);
}

Async<> Connection::manage(Request request) {
  const ManageResponse response = co_await tasks_->manage(request);
  window_.release(request.immediate());
  Reply reply = Reply::make(Opcode::kManageReply, request.task_tag.value());
  reply.response = static_cast<uint8_t>(response);
  send(reply);
  const auto function = static_cast<ManageFunction>(request.function());
  if (function == ManageFunction::kColdReset) end("the host asked for a cold reset", true);
  if (function == ManageFunction::kNexusReset) end("the host reset its I_T nexus", true);
}

void Connection::reject(const Request& request, RejectReason reason) {
  Reply reply = Reply::make(Opcode::kReject, kNoTag);
  reply.response = static_cast<uint8_t>(reason);
  send(reply, wire_bytes(request));
}

void Connection::send(Reply reply, Bytes data) {
  window_.stamp_and_advance(reply);
  mover_->send(reply, data);
}

// Deadlines, and the end

void Connection::on_timer() {
  if (state_ == State::kLogin) {
    return give_up_login(Rule::kDeadline, fmt::format("the login did not end within {} seconds",
                                                      kLoginDeadline.count()));
  }
  if (state_ == State::kLingering) return mover_->close("the session has ended");
  timer_.arm(kCheckInterval);
  if (const char* stall = mover_->stall()) return end_now(stall, false);
  if (state_ == State::kFullFeature) check_peer();
}

void Connection::check_peer() {
  const Instant now = executor_.now();
  const Duration silence = now - last_heard_;
  if (peer_.discovery) {
    // Linux's iSER initiator has no buffer for a ping during discovery.
    if (silence >= kDiscoveryIdleDeadline) end_now("the discovery session is idle", false);
  } else if (silence < kCheckInterval) {
    pinged_.reset();
  } else if (!pinged_ || last_heard_ >= *pinged_) {
    pinged_ = now;
    Reply ping = Reply::make(Opcode::kNopIn, kNoTag);
    ping.transfer_tag = kPingTag;
    window_.stamp(ping);
    mover_->send(ping, {});
  } else if (now - *pinged_ >= kPeerDeadline) {
    end_now(fmt::format("the host did not answer a ping within {} seconds", kPeerDeadline.count()),
            false);
  }
}

void Connection::evict() {
  give_up_login(Rule::kResources,
                "too many connections are waiting to log in, and this address has the most");
}

void Connection::stop() { end_now("the daemon is stopping", true); }

void Connection::disconnect(const std::string& reason) { end_now(reason, false); }

void Connection::on_lost(const std::string& reason, bool orderly) {
  // A probe that never said who it is, such as a health check, is not worth an event.
  if (state_ == State::kLogin && peer_.authentication) {
    report_refusal({.rule = Rule::kProtocol,
                    .cause = "the initiator left during the login (" + reason +
                             "); its own log should say why"});
  }
  end_now(reason, orderly);
}

void Connection::on_closed() {
  closed_ = true;
  closure_.notify_all();
}

// What has been sent is still delivered.
void Connection::end(const std::string& reason, bool orderly) {
  if (state_ >= State::kEnding) return;
  state_ = State::kEnding;
  if (session_) session_->report_end(reason, orderly);
  if (tasks_) tasks_->drop_arriving();
  wind_down().detach();
}

void Connection::end_now(const std::string& reason, bool orderly) {
  mover_->close(reason);
  end(reason, orderly);
}

Async<> Connection::wind_down() {
  if (session_) co_await session_->close();
  tasks_.reset();
  session_.reset();
  if (logout_reply_) send(*logout_reply_);

  state_ = State::kLingering;
  if (logout_reply_ && peer_.over_rdma()) {
    timer_.arm(kIserLogoutLinger);
  } else {
    timer_.arm(kLinger);
    mover_->finish();
  }
  while (!closed_) co_await closure_.wait();
  co_await executor_.yield();
  registry_.destroy(*this);
}

}  // namespace rdmatgt::iscsi
