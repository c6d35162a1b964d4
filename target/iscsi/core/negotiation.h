#pragma once

#include <string>
#include <utility>
#include <vector>

#include "target/iscsi/core/text.h"

// The operational keys: RFC 7143 section 13, and RFC 7145 section 6.
namespace rdmatgt::iscsi {

// Each starts as the standard's default.
struct Parameters {
  bool header_digest = false;
  bool data_digest = false;
  bool initial_r2t = true;
  bool immediate_data = true;
  bool rdma_extensions = false;
  uint32_t first_burst_bytes = 64 * kKiB;
  uint32_t burst_bytes = 256 * kKiB;
  uint32_t send_segment_bytes = 8 * kKiB;  // The most data that the initiator takes in a PDU.
  bool lean = false;                       // Receive buffers have no room for immediate data.
  std::string alias;
};

using Description = std::vector<std::pair<std::string, std::string>>;
Description describe(const Parameters& parameters);

// Answers the offers of a login.
void negotiate(Pairs offers, bool over_rdma, Parameters& parameters, TextExchange& text);
// Answers an offer that comes after the login, when nearly everything is settled.
void renegotiate(const Pair& offer, Parameters& parameters, TextExchange& text);

}  // namespace rdmatgt::iscsi
