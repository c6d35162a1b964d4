#include "target/access/roster.h"

#include "base/text.h"

namespace rdmatgt::access {
namespace {

// "srp initiator 0000… from 192.0.2.7"
std::string describe(const Login& login) {
  return fmt::format("{} initiator {}{}", config::to_string(login.transport),
                     login.initiator.empty() ? "(no name yet)" : login.initiator,
                     login.address ? " from " + login.address->to_string() : "");
}

Event event_about(const Login& login, Severity severity, std::string kind, std::string message) {
  return {.severity = severity,
          .kind = std::move(kind),
          .message = std::move(message),
          .transport = std::string(config::to_string(login.transport)),
          .initiator = ascii_lower(login.initiator),
          .address = login.address ? login.address->to_string() : ""};
}

}  // namespace

Session::Session(Roster& roster, Admission admission, Connection& connection)
    : scsi::Session(roster.worker(), std::move(admission.nexus), std::move(admission.grant),
                    connection),
      roster_(roster),
      connection_(connection),
      login_(std::move(admission.login)),
      target_(std::move(admission.target)),
      chap_(std::move(admission.chap)),
      start_(roster.executor().now()) {
  roster.sessions_.push_back(*this);
}

void Session::report(Severity severity, std::string kind, std::string_view what) {
  Event event = event_about(login_, severity, std::move(kind),
                            fmt::format("host {} ({}) {}", grant().host, describe(login_), what));
  event.host = grant().host;
  event.target = target_;
  roster_.worker().core().events().report(std::move(event));
}

void Session::report_login() {
  reported_login_ = true;
  report(Severity::kInfo, "login",
         fmt::format("logged in to target {} on portal {}", target_, login_.portal));
}

void Session::report_end(const std::string& reason, bool orderly) {
  if (!std::exchange(reported_login_, false)) return;
  report(orderly ? Severity::kInfo : Severity::kWarning, "disconnect",
         fmt::format("left target {}: {}", target_, reason));
}

void Session::follow(const Exports& exports) {
  if (closing()) return;
  auto admission = exports.admit(login_);
  if (!admission) return dismiss("its access was taken away: " + admission.error().cause);
  if (admission->chap && admission->chap != chap_) return dismiss("its CHAP credentials changed");
  if (admission->nexus != nexus_id()) return dismiss("its target was replaced");
  target_ = std::move(admission->target);
  regrant(std::move(admission->grant));
}

void Roster::update(std::shared_ptr<const Exports> exports) {
  exports_ = std::move(exports);
  for (Session& session : sessions_) session.follow(*exports_);
}

void Roster::report_refusal(const Login& login, std::string_view stage, const Refusal& refusal) {
  Event event =
      event_about(login, Severity::kWarning, "refusal",
                  fmt::format("refused {} on portal {} at {}, by the {} rule: {}", describe(login),
                              login.portal, stage, to_string(refusal.rule), refusal.cause));
  event.host = refusal.host;
  event.rule = to_string(refusal.rule);
  if (const Target* target = exports_->find_target(login)) event.target = target->name;
  worker_.core().events().report(std::move(event));
}

}  // namespace rdmatgt::access
