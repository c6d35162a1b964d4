#pragma once

#include <optional>
#include <string>

#include "target/access/exports.h"
#include "target/iscsi/core/chap.h"
#include "target/iscsi/core/limits.h"
#include "target/iscsi/core/negotiation.h"
#include "target/iscsi/core/shared.h"
#include "target/iscsi/core/wire.h"

namespace rdmatgt::iscsi {

// What a connection has learnt of its initiator.
struct Peer {
  bool over_rdma() const { return login.transport == config::Protocol::kIser; }
  // The most data that it may put in one PDU after the login.
  uint32_t receive_segment_bytes() const {
    if (discovery) return kLoginSegmentBytes;
    return over_rdma() ? kIserSegmentBytes : kTcpSegmentBytes;
  }

  access::Login login;
  std::optional<IpAddress> local_address;  // At which it reached us.
  bool discovery = false;
  uint16_t connection_id = 0;
  std::optional<Authentication> authentication;  // Once a host has matched.
  Parameters parameters;
};

struct Denial {
  LoginStatus status;  // All that the initiator is told.
  access::Refusal refusal;
};

// The login phase, RFC 7143 section 6.3. It turns requests into replies, and does no I/O.
class LoginPhase {
 public:
  template <class T = void>
  using Outcome = tl::expected<T, Denial>;

  struct Step {
    Reply reply;
    std::string text;
    bool complete = false;
    std::optional<access::Admission> admission;  // When a normal session's login is complete.
  };

  LoginPhase(Peer& peer, Shared& shared) : peer_(peer), shared_(shared) {}

  Outcome<Step> step(const Request& request, Bytes data, const access::Exports& exports);
  // The reply that ends a failed login.
  Reply failure(LoginStatus status) const;
  // Where the login stands, for people.
  const char* stage_name() const;

 private:
  Outcome<> check_header(const Request& request);
  Outcome<> answer(Pairs pairs, const access::Exports& exports);
  Outcome<> read_names(Pairs& pairs);
  Outcome<> identify(const access::Exports& exports);
  Outcome<std::optional<access::Admission>> admit(const access::Exports& exports);
  uint16_t portal_group_tag(const access::Exports& exports) const;
  Reply blank_reply() const;

  Peer& peer_;
  Shared& shared_;
  Request last_{};
  bool started_ = false;
  Stage stage_ = Stage::kSecurity;
  bool declared_segment_length_ = false;
  TextExchange text_;
};

}  // namespace rdmatgt::iscsi
