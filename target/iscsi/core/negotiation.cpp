#include "target/iscsi/core/negotiation.h"

#include <algorithm>
#include <array>

#include "target/iscsi/core/limits.h"

namespace rdmatgt::iscsi {
namespace {

constexpr const char* kReject = "Reject";
constexpr uint32_t kLengthMin = 512;
constexpr uint32_t kLengthMax = (1 << 24) - 1;
constexpr uint32_t kSecondsMax = 3600;
constexpr uint32_t kCountMax = 65535;
constexpr size_t kAliasBytesMax = 255;

const char* yes_no(bool value) { return value ? "Yes" : "No"; }
const char* digest_name(bool used) { return used ? "CRC32C" : "None"; }

// One offered value, and the standard's ways to settle it. Each returns the answer.
struct Offer {
  std::optional<uint32_t> number(uint32_t least, uint32_t most) const {
    const auto parsed = parse_number(value);
    return parsed && *parsed >= least && *parsed <= most ? parsed : std::nullopt;
  }

  std::string lower(uint32_t least, uint32_t most, uint32_t ours,
                    uint32_t* result = nullptr) const {
    const auto theirs = number(least, most);
    if (!theirs) return kReject;
    if (result != nullptr) *result = std::min(*theirs, ours);
    return std::to_string(std::min(*theirs, ours));
  }

  std::string length(uint32_t ours, uint32_t* result = nullptr) const {
    return lower(kLengthMin, kLengthMax, ours, result);
  }

  // `forced` is the outcome where our side alone decides it.
  std::string boolean(std::optional<bool> forced, bool* result = nullptr) const {
    if (value != "Yes" && value != "No") return kReject;
    const bool outcome = forced.value_or(value == "Yes");
    if (result != nullptr) *result = outcome;
    return yes_no(outcome);
  }

  std::string digest(bool& result) const {
    for (const std::string_view choice : split_list(value)) {
      if (choice != "None" && (choice != "CRC32C" || over_rdma)) continue;
      result = choice != "None";
      return digest_name(result);
    }
    return kReject;
  }

  std::string_view value;
  bool over_rdma;
  Parameters& agreed;
};

// A declaration gets no answer.
std::string ignore(const Offer&) { return {}; }

std::string note_alias(const Offer& offer) {
  offer.agreed.alias = offer.value.substr(0, kAliasBytesMax);
  return {};
}

std::string note_segment_length(const Offer& offer) {
  const auto bytes = offer.number(kLengthMin, kLengthMax);
  if (!bytes) return kReject;
  offer.agreed.send_segment_bytes = *bytes;
  return {};
}

struct Key {
  std::string_view name;
  std::string (*settle)(const Offer&);
  bool after_login = false;
};

std::optional<bool> forced_if(bool condition, bool outcome) {
  return condition ? std::optional(outcome) : std::nullopt;
}

constexpr auto kKeys = std::to_array<Key>({
    {"InitiatorAlias", note_alias, true},
    {"MaxRecvDataSegmentLength", note_segment_length, true},
    {"HeaderDigest", [](const Offer& o) { return o.digest(o.agreed.header_digest); }},
    {"DataDigest", [](const Offer& o) { return o.digest(o.agreed.data_digest); }},
    // With no unsolicited Data-Out, an iSER command needs only one receive buffer.
    {"InitialR2T",
     [](const Offer& o) { return o.boolean(forced_if(o.over_rdma, true), &o.agreed.initial_r2t); }},
    {"ImmediateData",
     [](const Offer& o) {
       return o.boolean(forced_if(o.agreed.lean, false), &o.agreed.immediate_data);
     }},
    {"MaxBurstLength", [](const Offer& o) { return o.length(kBurstBytes, &o.agreed.burst_bytes); }},
    {"FirstBurstLength",
     [](const Offer& o) {
       return o.length(std::min(kFirstBurstBytes, o.agreed.burst_bytes),
                       &o.agreed.first_burst_bytes);
     }},
    {"MaxConnections", [](const Offer& o) { return o.lower(1, kCountMax, 1); }},
    {"MaxOutstandingR2T", [](const Offer& o) { return o.lower(1, kCountMax, 1); }},
    {"ErrorRecoveryLevel", [](const Offer& o) { return o.lower(0, 2, 0); }},
    {"DefaultTime2Wait", [](const Offer& o) { return o.lower(0, kSecondsMax, kSecondsMax); }},
    {"DefaultTime2Retain", [](const Offer& o) { return o.lower(0, kSecondsMax, 0); }},
    {"DataPDUInOrder", [](const Offer& o) { return o.boolean(true); }},
    {"DataSequenceInOrder", [](const Offer& o) { return o.boolean(true); }},
    {"IFMarker", [](const Offer& o) { return o.boolean(false); }},
    {"OFMarker", [](const Offer& o) { return o.boolean(false); }},
    {"IFMarkInt", [](const Offer&) -> std::string { return kReject; }},
    {"OFMarkInt", [](const Offer&) -> std::string { return kReject; }},
    {"TaskReporting",
     [](const Offer& o) -> std::string {
       return list_has(o.value, "RFC3720") ? "RFC3720" : kReject;
     }},
    {"iSCSIProtocolLevel", [](const Offer& o) { return o.lower(0, 31, 1); }},
    {"X#NodeArchitecture", ignore},
    {"RDMAExtensions",
     [](const Offer& o) {
       return o.boolean(forced_if(!o.over_rdma, false), &o.agreed.rdma_extensions);
     }},
    {"TargetRecvDataSegmentLength",
     [](const Offer& o) {
       return o.length(o.agreed.lean ? kLeanIserSegmentBytes : kIserSegmentBytes);
     }},
    {"InitiatorRecvDataSegmentLength", [](const Offer& o) { return o.length(kIserSegmentBytes); }},
    {"MaxOutstandingUnexpectedPDUs", ignore},
    {"MaxAHSLength", ignore},
});

void settle(const Pair& pair, const Offer& offer, bool after_login, TextExchange& text) {
  // These answer a key of ours; answering them in turn would never end.
  if (pair.value == "NotUnderstood" || pair.value == "Irrelevant" || pair.value == kReject) return;
  const auto* key = std::ranges::find(kKeys, pair.key, &Key::name);
  if (key == kKeys.end()) return text.answer(pair.key, "NotUnderstood");
  const std::string answer = after_login && !key->after_login ? kReject : key->settle(offer);
  if (!answer.empty()) text.answer(pair.key, answer);
}

}  // namespace

Description describe(const Parameters& parameters) {
  Description lines = {
      {"HeaderDigest", digest_name(parameters.header_digest)},
      {"DataDigest", digest_name(parameters.data_digest)},
      {"InitialR2T", yes_no(parameters.initial_r2t)},
      {"ImmediateData", yes_no(parameters.immediate_data)},
      {"FirstBurstLength", std::to_string(parameters.first_burst_bytes)},
      {"MaxBurstLength", std::to_string(parameters.burst_bytes)},
  };
  if (!parameters.rdma_extensions) {
    lines.emplace_back("MaxRecvDataSegmentLength", std::to_string(parameters.send_segment_bytes));
  }
  if (!parameters.alias.empty()) lines.emplace_back("InitiatorAlias", parameters.alias);
  return lines;
}

void negotiate(Pairs offers, bool over_rdma, Parameters& parameters, TextExchange& text) {
  // It bounds FirstBurstLength, whichever comes first.
  std::ranges::stable_partition(offers,
                                [](const Pair& pair) { return pair.key == "MaxBurstLength"; });
  for (const Pair& pair : offers) settle(pair, {pair.value, over_rdma, parameters}, false, text);
}

void renegotiate(const Pair& offer, Parameters& parameters, TextExchange& text) {
  settle(offer, {offer.value, parameters.rdma_extensions, parameters}, true, text);
}

}  // namespace rdmatgt::iscsi
