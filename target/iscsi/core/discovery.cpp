#include "target/iscsi/core/discovery.h"

#include <algorithm>

#include "base/text.h"

namespace rdmatgt::iscsi {
namespace {

constexpr uint32_t kExchangeTag = 1;  // There is one exchange at a time.

struct Route {
  size_t portal;
  std::string address;
};

// Nothing if the peer could not reach the portal.
std::optional<std::string> address_for(Endpoint endpoint, const std::optional<IpAddress>& local) {
  if (endpoint.address.is_wildcard()) {
    if (!local || local->is_v4() != endpoint.address.is_v4()) return std::nullopt;
    endpoint.address = *local;
  }
  if (endpoint.address.is_loopback() && !(local && local->is_loopback())) return std::nullopt;
  std::string text = endpoint.to_string();
  // The name of our interface means nothing to the peer.
  if (const size_t zone = text.find('%'); zone != std::string::npos) {
    text.erase(zone, text.rfind(']') - zone);
  }
  return text;
}

// SendTargets cannot say which transport a portal has, so only the peer's own is listed.
std::vector<Route> routes_for(const Peer& peer, const std::vector<config::Portal>& portals) {
  std::vector<Route> routes;
  for (size_t index = 0; index < portals.size(); ++index) {
    if (portals[index].protocol != peer.login.transport) continue;
    auto address = address_for(portals[index].endpoint, peer.local_address);
    if (address) routes.push_back({index, std::move(*address)});
  }
  return routes;
}

}  // namespace

Result<TextService::Answer> TextService::step(const Request& request, Bytes data, Peer& peer,
                                              const access::Exports& exports,
                                              const access::Host& host, size_t segment_bytes) {
  const uint32_t tag = request.task_tag.value();
  const bool goes_on = std::exchange(task_tag_, std::nullopt) == tag;
  if (request.argument.value() == kNoTag) {
    text_ = {};
  } else if (!goes_on || request.argument.value() != kExchangeTag) {
    return fail("the request continues no exchange");
  }

  if (!text_.has_answer()) {
    if (auto added = text_.add_to_request(data); !added) return pass_on(added);
    if (!request.has(flag::kContinue)) {
      auto pairs = text_.take_request();
      if (!pairs) return pass_on(pairs);
      const auto wanted = take_value(*pairs, "SendTargets");
      if (wanted) send_targets(*wanted, peer, exports, host);
      for (const Pair& pair : *pairs) renegotiate(pair, peer.parameters, text_);
    }
  }

  Answer answer{Reply::make(Opcode::kTextReply, tag), text_.take_answer(segment_bytes)};
  answer.reply.transfer_tag = kNoTag;
  if (text_.has_answer() || request.has(flag::kContinue) || !request.has(flag::kFinal)) {
    answer.reply.flags = text_.has_answer() ? flag::kContinue : 0;
    answer.reply.transfer_tag = kExchangeTag;
    task_tag_ = tag;
  }
  return answer;
}

void TextService::send_targets(std::string_view wanted, const Peer& peer,
                               const access::Exports& exports, const access::Host& host) {
  const bool all = wanted == "All";
  if (all && !peer.discovery) return text_.answer("SendTargets", "Reject");
  const std::string name = ascii_lower(wanted.empty() ? peer.login.target : wanted);
  const std::vector<Route> routes = routes_for(peer, exports.portals());
  for (const access::Target* target : exports.targets_for(host)) {
    if (!all && target->iqn != name) continue;
    text_.answer("TargetName", target->iqn);
    for (const Route& route : routes) {
      text_.answer("TargetAddress",
                   fmt::format("{},{}", route.address, target->port_ids.at(route.portal)));
    }
  }
}

}  // namespace rdmatgt::iscsi
