#include "target/srp/connection.h"

#include <algorithm>

namespace rdmatgt::srp {
namespace {

constexpr std::string_view kLoggedOut = "the initiator logged out";
// The response to a credit request costs no credit, and neither does a logout.
constexpr uint32_t kReceives = kCredits + 2;

std::optional<scsi::Function> function_of(TaskFunction function) {
  switch (function) {
    case TaskFunction::kAbortTask: return scsi::Function::kAbortTask;
    case TaskFunction::kAbortTaskSet: return scsi::Function::kAbortTaskSet;
    case TaskFunction::kClearTaskSet: return scsi::Function::kClearTaskSet;
    case TaskFunction::kLunReset: return scsi::Function::kLunReset;
    default: return std::nullopt;
  }
}

}  // namespace

Connection::Connection(access::Roster& roster, access::Admission admission,
                       const LoginRequest& login, Terms terms)
    : roster_(roster),
      login_(login),
      terms_(terms),
      session_(roster, std::move(admission), *this),
      credit_offer_(roster.executor(), [this] { offer_kept_credits(); }) {
  // ib_srp does not give up its commands after a LUN reset, and would wait for their timeout.
  session_.answer_reset_victims();
}

Async<> Connection::run(std::unique_ptr<cm::Request> request) {
  using Opening = scsi::Session::Opening;
  co_await session_.open(login_.adds_channel() ? Opening::kJoin : Opening::kReplace);
  const bool accepted = answer(*request);
  request.reset();
  if (accepted) co_await closing_.wait();
  co_await session_.close();
  if (accepted) co_await closed_.wait();
}

bool Connection::answer(cm::Request& request) {
  const auto refuse = [&](RejectReason reason, std::string cause) {
    request.reject(wire_bytes(login_reject(login_.tag, reason)));
    roster_.report_refusal(session_.login(), "login",
                           {access::Rule::kResources, std::move(cause), session_.grant().host});
    return false;
  };
  if (ending_) {
    request.reject(wire_bytes(login_reject(login_.tag, RejectReason::kUnspecified)));
    return false;
  }
  if (login_.adds_channel() && session_.channels() > kChannelsMax) {
    return refuse(RejectReason::kChannelLimit,
                  fmt::format("an initiator can have {} channels to one target port; lower "
                              "ch_count in its add_target line",
                              kChannelsMax));
  }
  auto channel = request.accept(wire_bytes(login_response(login_, terms_)), kReceives, *this);
  if (!channel) return refuse(RejectReason::kNoResources, channel.error().message);
  channel_ = std::move(*channel);
  session_.report_login();
  return true;
}

void Connection::disconnect(const std::string& reason) {
  ending_ = true;
  if (channel_) channel_->close(reason);
}

void Connection::on_closing(const std::string& reason) {
  ending_ = true;
  session_.report_end(reason, reason == cm::kPeerDisconnected || reason == kLoggedOut);
  closing_.set(true);
}

std::vector<std::pair<std::string, std::string>> Connection::parameters() const {
  return {{"credits", std::to_string(kCredits)},
          {"credits_unused", std::to_string(initiator_credits_)},
          {"immediate_data", terms_.immediate_offset ? "yes" : "no"},
          {"max_it_iu_len", std::to_string(terms_.request_bytes_max)}};
}

std::optional<uint64_t> Connection::channel_id() const {
  return channel_ ? std::optional(channel_->id()) : std::nullopt;
}

void Connection::on_message(Bytes message) {
  if (message.empty()) return disconnect("the initiator sent an empty message");
  switch (static_cast<IuType>(message[0])) {
    case IuType::kCommand:
      if (const auto header = read_wire<CommandIu>(message)) {
        if (spend_credit()) commands_.acquire(*this).start(*header, message);
        return;
      }
      break;
    case IuType::kTaskManagement:
      if (const auto request = read_wire<TaskManagementIu>(message)) {
        if (spend_credit()) manage(*request).detach();
        return;
      }
      break;
    case IuType::kCreditResponse:
      if (!std::exchange(awaiting_credit_response_, false)) break;
      return credit_offer_.schedule();
    case IuType::kInitiatorLogout: return disconnect(std::string(kLoggedOut));
    default: break;
  }
  disconnect(fmt::format("the initiator sent an unexpected or short IU: type {:#04x}, {} bytes",
                         message[0], message.size()));
}

bool Connection::spend_credit() {
  if (initiator_credits_ == 0) {
    disconnect(fmt::format("the initiator sent more requests than its {} credits", kCredits));
    return false;
  }
  --initiator_credits_;
  return true;
}

uint32_t Connection::return_credits() {
  initiator_credits_ += kept_credits_;
  return std::exchange(kept_credits_, 0);
}

void Connection::send_response(ResponseIu response, Bytes data, cm::Completion* completion) {
  ++kept_credits_;
  response.credits = return_credits();
  std::array<uint8_t, sizeof(ResponseIu) + scsi::SenseData::kBytesMax> message;
  CHECK(data.size() <= scsi::SenseData::kBytesMax);
  std::memcpy(message.data(), &response, sizeof response);
  std::copy_n(data.data(), data.size(), message.data() + sizeof response);
  channel_->send(Bytes(message).first(sizeof(ResponseIu) + data.size()), std::nullopt, completion);
}

void Connection::keep_credit() {
  ++kept_credits_;
  credit_offer_.schedule();
}

// An abort that came on another channel leaves no response here to carry its victims' credits.
void Connection::offer_kept_credits() {
  const bool response_is_due = initiator_credits_ + kept_credits_ < kCredits;
  if (ending_ || kept_credits_ == 0 || response_is_due || awaiting_credit_response_) return;
  awaiting_credit_response_ = true;
  channel_->send(wire_bytes(CreditIu{.credits = Be32(return_credits())}), std::nullopt, nullptr);
}

void Connection::finish(Command& command) {
  session_.finish(command);
  release(command);
}

Async<> Connection::manage(TaskManagementIu request) {
  ResponseCode code = ResponseCode::kUnsupported;
  if (const auto function = function_of(request.function)) {
    const scsi::FunctionResult result =
        co_await session_.manage(*function, request.lun.value(), request.victim_tag.value());
    // A task that is not found has ended already, which is all that an abort asks for.
    code = result == scsi::FunctionResult::kNoSuchLun ? ResponseCode::kFailed
                                                      : ResponseCode::kComplete;
  }
  const Be32 data(static_cast<uint8_t>(code));
  send_response(
      {.tag = request.tag, .flags = kHasResponseData, .response_bytes = Be32(sizeof data)},
      wire_bytes(data), nullptr);
}

}  // namespace rdmatgt::srp
