#include "target/iscsi/core/login.h"

#include <algorithm>

#include "base/text.h"
#include "target/iscsi/core/limits.h"

namespace rdmatgt::iscsi {
namespace {

using access::Rule;

tl::unexpected<Denial> deny(LoginStatus status, Rule rule, std::string cause) {
  return tl::unexpected(Denial{status, {.rule = rule, .cause = std::move(cause)}});
}

tl::unexpected<Denial> malformed(std::string cause) {
  return deny(LoginStatus::kInitiatorError, Rule::kProtocol, std::move(cause));
}

// A target that is not for this host looks like one that does not exist.
tl::unexpected<Denial> deny(access::Refusal refusal) {
  const bool about_target = refusal.rule == Rule::kTarget || refusal.rule == Rule::kExport;
  return tl::unexpected(Denial{about_target ? LoginStatus::kNotFound : LoginStatus::kNotAuthorized,
                               std::move(refusal)});
}

}  // namespace

LoginPhase::Outcome<LoginPhase::Step> LoginPhase::step(const Request& request, Bytes data,
                                                       const access::Exports& exports) {
  if (auto checked = check_header(request); !checked) return tl::unexpected(checked.error());
  Step step{.reply = blank_reply()};
  if (text_.has_answer()) {
    if (!data.empty()) return malformed("new text came before the last answer was fetched");
  } else {
    if (auto added = text_.add_to_request(data); !added) return malformed(added.error().message);
    if (request.has(flag::kContinue)) return step;
    auto pairs = text_.take_request();
    if (!pairs) return malformed(pairs.error().message);
    if (auto done = answer(std::move(*pairs), exports); !done) return tl::unexpected(done.error());
  }

  step.text = text_.take_answer(kLoginSegmentBytes);
  if (text_.has_answer()) step.reply.flags |= flag::kContinue;
  if (!peer_.authentication->passed()) return step;
  // At every step, because the configuration may change between two.
  auto admission = admit(exports);
  if (!admission) return tl::unexpected(admission.error());
  if (text_.has_answer() || !request.has(flag::kTransit)) return step;

  step.complete = request.next_stage() == Stage::kFullFeature;
  if (step.complete && peer_.over_rdma() && !peer_.discovery && !peer_.parameters.rdma_extensions) {
    return malformed("a session over RDMA needs RDMAExtensions=Yes");
  }
  if (step.complete) {
    step.admission = std::move(*admission);
  } else {
    stage_ = request.next_stage();
  }
  step.reply.flags |= flag::kTransit | static_cast<uint8_t>(request.next_stage());
  return step;
}

Reply LoginPhase::blank_reply() const {
  Reply reply = Reply::make(Opcode::kLoginReply, last_.task_tag.value());
  reply.flags = static_cast<uint8_t>(stage_) << 2;
  reply.lun = last_.lun;
  return reply;
}

Reply LoginPhase::failure(LoginStatus status) const {
  Reply reply = blank_reply();
  reply.flags = 0;
  reply.set_login_status(status);
  return reply;
}

const char* LoginPhase::stage_name() const {
  if (!peer_.authentication) return "login";
  const bool in_security = stage_ == Stage::kSecurity || !peer_.authentication->passed();
  return in_security ? "security stage" : "operational stage";
}

LoginPhase::Outcome<> LoginPhase::check_header(const Request& request) {
  const Request before = std::exchange(last_, request);
  if (!std::exchange(started_, true)) {
    peer_.login.isid = to_hex(request.isid());
    peer_.connection_id = request.connection_id();
    if (request.stage() == Stage::kOperational) stage_ = Stage::kOperational;
  } else if (request.lun.value() != before.lun.value()) {
    return malformed("the ISID or the TSIH changed during the login");
  }
  if (request.version_min != 0) {
    return deny(
        LoginStatus::kUnsupportedVersion, Rule::kProtocol,
        fmt::format("the initiator needs iSCSI version {}; only 0 exists", request.version_min));
  }
  if (request.stage() != stage_) return malformed("the request is for the wrong login stage");
  if (request.has(flag::kTransit)) {
    const Stage next = request.next_stage();
    const bool onward =
        next == Stage::kFullFeature || (next == Stage::kOperational && next > stage_);
    if (!onward || request.has(flag::kContinue)) {
      return malformed("the request asks for an impossible change of stage");
    }
  }
  return {};
}

LoginPhase::Outcome<> LoginPhase::answer(Pairs pairs, const access::Exports& exports) {
  const bool first = !peer_.authentication;
  if (auto named = read_names(pairs); !named) return named;
  if (auto known = identify(exports); !known) return known;
  if (first && !peer_.discovery) {
    text_.answer("TargetPortalGroupTag", std::to_string(portal_group_tag(exports)));
  }

  Pairs none;
  const bool in_security = stage_ == Stage::kSecurity;
  const Result<> checked = peer_.authentication->step(
      in_security ? pairs : none, !in_security || last_.has(flag::kTransit), text_);
  if (!checked) {
    return deny(LoginStatus::kAuthenticationFailed, Rule::kChap, checked.error().message);
  }

  negotiate(std::move(pairs), peer_.over_rdma(), peer_.parameters, text_);
  if (!in_security && !peer_.parameters.rdma_extensions &&
      !std::exchange(declared_segment_length_, true)) {
    text_.answer("MaxRecvDataSegmentLength", std::to_string(peer_.receive_segment_bytes()));
  }
  return {};
}

LoginPhase::Outcome<> LoginPhase::read_names(Pairs& pairs) {
  const auto initiator = take_value(pairs, "InitiatorName");
  const auto target = take_value(pairs, "TargetName");
  const auto type = take_value(pairs, "SessionType");
  access::Login& login = peer_.login;
  if (peer_.authentication) {
    // Some initiators repeat these in every stage.
    const bool same = initiator.value_or(login.initiator) == login.initiator &&
                      (peer_.discovery || target.value_or(login.target) == login.target) &&
                      (!type || *type == (peer_.discovery ? "Discovery" : "Normal"));
    if (!same) return malformed("a name or the session type changed during the login");
    return {};
  }

  if (initiator.value_or("").size() > kNameBytesMax || target.value_or("").size() > kNameBytesMax) {
    return malformed(fmt::format("a name is longer than {} bytes", kNameBytesMax));
  }
  peer_.discovery = type == "Discovery";
  login.initiator = initiator.value_or("");
  if (!peer_.discovery) login.target = target.value_or("");
  if (!peer_.discovery && type.value_or("Normal") != "Normal") {
    return deny(LoginStatus::kUnsupportedSessionType, Rule::kProtocol,
                "SessionType is neither Normal nor Discovery");
  }
  if (login.initiator.empty() || (!peer_.discovery && login.target.empty())) {
    return deny(LoginStatus::kMissingParameter, Rule::kProtocol,
                login.initiator.empty() ? "InitiatorName is missing" : "TargetName is missing");
  }
  return {};
}

LoginPhase::Outcome<> LoginPhase::identify(const access::Exports& exports) {
  const auto host = exports.identify(peer_.login);
  if (!host) return tl::unexpected(Denial{LoginStatus::kNotAuthorized, host.error()});
  if (!peer_.authentication) peer_.authentication.emplace((*host)->rules);
  if (!peer_.authentication->still_holds_for((*host)->rules)) {
    return deny(LoginStatus::kAuthenticationFailed, Rule::kChap,
                "the host's configuration changed during the login");
  }
  return {};
}

LoginPhase::Outcome<std::optional<access::Admission>> LoginPhase::admit(
    const access::Exports& exports) {
  if (auto known = identify(exports); !known) return tl::unexpected(known.error());
  if (const uint16_t handle = last_.session_handle(); handle != 0) {
    return deny(shared_.handle_in_use(handle) ? LoginStatus::kTooManyConnections
                                              : LoginStatus::kNoSuchSession,
                Rule::kProtocol,
                "the initiator wants to add a connection to a session, which can have only one; "
                "use multipath instead");
  }
  if (peer_.discovery) return std::nullopt;
  auto admission = exports.admit(peer_.login);
  if (!admission) return deny(admission.error());
  return std::move(*admission);
}

// The tag is due in the first reply, before CHAP. So that it does not show which names are real,
// any other name gets the tag of some target, and always the same one.
uint16_t LoginPhase::portal_group_tag(const access::Exports& exports) const {
  const auto& targets = exports.targets();
  const auto& portals = exports.portals();
  const auto portal = std::ranges::find(portals, peer_.login.portal, &config::Portal::name);
  if (targets.empty() || portal == portals.end()) return 1;

  const size_t decoy = shared_.secret_hash(ascii_lower(peer_.login.target)) % targets.size();
  const access::Target* real = exports.find_target(peer_.login);
  const access::Target& target = real != nullptr ? *real : targets[decoy];
  return target.port_ids.at(portal - portals.begin());
}

}  // namespace rdmatgt::iscsi
