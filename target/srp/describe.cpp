#include "target/srp/describe.h"

#include "base/text.h"
#include "target/srp/login.h"

namespace rdmatgt::srp {
namespace {

std::string format_names(uint16_t formats) {
  std::string names = (formats & kDirectFormatBit) != 0 ? "direct" : "";
  if ((formats & kIndirectFormatBit) != 0) names += names.empty() ? "indirect" : ", indirect";
  return names.empty() ? "none" : names;
}

}  // namespace

Fields describe_request(const cm::Handshake& handshake) {
  const auto login = parse_login(handshake);
  if (!login) return {};
  return {{"tag", fmt::format("{:#x}", login->tag)},
          {"initiator_port_id", to_hex(login->initiator)},
          {"target_port_id", to_hex(login->target)},
          {"max_it_iu_len", std::to_string(login->iu_bytes_max)},
          {"buffer_formats", format_names(login->formats)},
          {"multichannel", login->adds_channel() ? "add a channel" : "replace other channels"},
          {"immediate_data", (login->flags & kImmediateData) != 0
                                 ? fmt::format("asked, at offset {}", login->immediate_offset)
                                 : "not asked"}};
}

Fields describe_reply(const cm::Handshake& handshake) {
  const auto reply = read_wire<LoginResponseIu>(handshake.reply_data);
  if (!reply || reply->type != IuType::kLoginResponse) return {};
  return {{"tag", fmt::format("{:#x}", reply->tag.value())},
          {"credits", std::to_string(reply->credits.value())},
          {"max_it_iu_len", std::to_string(reply->request_bytes_max.value())},
          {"max_ti_iu_len", std::to_string(reply->response_bytes_max.value())},
          {"buffer_formats", format_names(reply->formats.value())},
          {"multichannel",
           (reply->flags & kChannelsKept) != 0 ? "other channels kept" : "no other channels"},
          {"immediate_data", (reply->flags & kImmediateData) != 0 ? "granted" : "not granted"}};
}

}  // namespace rdmatgt::srp
