#include "target/srp/login.h"

namespace rdmatgt::srp {
namespace {

constexpr uint16_t kFormats = kDirectFormatBit | kIndirectFormatBit;
constexpr uint32_t kRequestBytesMin = sizeof(CommandIu) + sizeof(MemoryDescriptor);
// ib_srp keeps the buffers of its first login, so a later version must not raise this.
constexpr uint32_t kResponseBytesMax = 256;

template <class Iu>
std::optional<LoginRequest> parse_as(Bytes data) {
  const auto iu = read_wire<Iu>(data);
  if (!iu || iu->type != IuType::kLoginRequest) return std::nullopt;
  return LoginRequest{iu->tag.value(), iu->iu_bytes_max.value(),     iu->formats.value(),
                      iu->flags,       iu->immediate_offset.value(), iu->initiator,
                      iu->target};
}

tl::unexpected<Rejection> reject(RejectReason reason, std::string cause) {
  return tl::unexpected(Rejection{reason, std::move(cause)});
}

}  // namespace

std::optional<LoginRequest> parse_login(const cm::Handshake& handshake) {
  return handshake.peer ? parse_as<IpLoginIu>(handshake.request_data)
                        : parse_as<NativeLoginIu>(handshake.request_data);
}

tl::expected<Terms, Rejection> negotiate(const LoginRequest& request, uint32_t message_bytes_max) {
  if ((request.formats & ~kFormats) != 0) {
    return reject(RejectReason::kUnsupportedFormat,
                  fmt::format("it requires the buffer formats {:#x}, and only direct and indirect "
                              "({:#x}) exist",
                              request.formats, kFormats));
  }
  if ((request.flags & kMultichannelMask) > kAddChannel) {
    return reject(RejectReason::kUnspecified, "its multichannel action is a reserved value");
  }
  if (request.iu_bytes_max < kRequestBytesMin) {
    return reject(RejectReason::kUnspecified,
                  fmt::format("it asks for commands of {} bytes, and the least is {}",
                              request.iu_bytes_max, kRequestBytesMin));
  }
  const bool wants_immediate = (request.flags & kImmediateData) != 0;
  const bool fits = request.iu_bytes_max <= message_bytes_max;
  // ib_srp ignores a lower limit, but without immediate data its commands always fit.
  if (!fits && !wants_immediate) {
    return reject(RejectReason::kIuTooLong,
                  fmt::format("it asks for commands of {} bytes, and the most is {}",
                              request.iu_bytes_max, message_bytes_max));
  }
  Terms terms{.request_bytes_max = message_bytes_max};
  if (wants_immediate && fits && request.immediate_offset >= sizeof(CommandIu) + sizeof(Be32) &&
      request.immediate_offset < message_bytes_max) {
    terms.immediate_offset = request.immediate_offset;
  }
  return terms;
}

LoginResponseIu login_response(const LoginRequest& request, const Terms& terms) {
  return {.credits = Be32(kCredits),
          .tag = Be64(request.tag),
          .request_bytes_max = Be32(terms.request_bytes_max),
          .response_bytes_max = Be32(kResponseBytesMax),
          .formats = Be16(kFormats),
          .flags = static_cast<uint8_t>((request.adds_channel() ? kChannelsKept : 0) |
                                        (terms.immediate_offset ? kImmediateData : 0))};
}

LoginRejectIu login_reject(uint64_t tag, RejectReason reason) {
  return {
      .reason = Be32(static_cast<uint32_t>(reason)), .tag = Be64(tag), .formats = Be16(kFormats)};
}

}  // namespace rdmatgt::srp
