#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/address.h"
#include "base/bytes.h"
#include "base/result.h"

// SRP has no discovery on RoCE. This one travels in the private data of the connection manager's
// service ID resolution; docs/srp.md gives the layout.
namespace rdmatgt::api {

// What Linux's ib_srp takes in its add_target file.
std::string add_target_line(uint64_t srp_id, uint64_t initiator_ext, const Endpoint& portal);

struct DiscoveryQuery {
  uint64_t port_guid = 0;  // The low half of the initiator port ID.
  // List the targets whose IDs are this or higher. A position would skip a target when another
  // is removed between two pages.
  uint64_t first_srp_id = 0;
  bool operator==(const DiscoveryQuery&) const = default;
};

struct DiscoveredTarget {
  uint64_t srp_id = 0;
  uint64_t initiator_ext = 0;
  bool operator==(const DiscoveredTarget&) const = default;
};

struct DiscoveryPage {
  static constexpr size_t kTargetsMax = 8;
  std::vector<DiscoveredTarget> targets;  // In order of their IDs.
  bool more = false;
  bool operator==(const DiscoveryPage&) const = default;
};

ByteVector encode(const DiscoveryQuery& query);
ByteVector encode(const DiscoveryPage& page);
std::optional<DiscoveryQuery> decode_discovery_query(Bytes bytes);
// Also checks that the page answers the query, so that paging always ends.
Result<DiscoveryPage> decode_discovery_page(Bytes bytes, const DiscoveryQuery& query);

}  // namespace rdmatgt::api
