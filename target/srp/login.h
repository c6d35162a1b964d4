#pragma once

#include <optional>
#include <string>

#include "base/result.h"
#include "cm/channel.h"
#include "target/srp/wire.h"

namespace rdmatgt::srp {

// What each channel is granted, as by Linux's ib_srpt.
constexpr uint32_t kCredits = 128;

// A login in either of its forms.
struct LoginRequest {
  uint64_t tag = 0;
  uint32_t iu_bytes_max = 0;
  uint16_t formats = 0;
  uint8_t flags = 0;
  uint16_t immediate_offset = 0;
  PortId initiator{};
  PortId target{};

  bool adds_channel() const { return (flags & kMultichannelMask) == kAddChannel; }
};

// Nothing if the private data is not an SRP login.
std::optional<LoginRequest> parse_login(const cm::Handshake& handshake);

struct Terms {
  // Where immediate data begins in a command, if it is granted.
  std::optional<uint16_t> immediate_offset;
  uint32_t request_bytes_max = 0;
};

struct Rejection {
  RejectReason reason = RejectReason::kUnspecified;
  std::string cause;
};

tl::expected<Terms, Rejection> negotiate(const LoginRequest& request, uint32_t message_bytes_max);

LoginResponseIu login_response(const LoginRequest& request, const Terms& terms);
LoginRejectIu login_reject(uint64_t tag, RejectReason reason);

}  // namespace rdmatgt::srp
