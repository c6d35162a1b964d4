#include "api/srp_discovery.h"

#include <array>

namespace rdmatgt::api {
namespace {

using Signature = std::array<uint8_t, 5>;
constexpr Signature kSignature = {'S', 'R', 'P', 'D', 1};  // The last byte is the version.

struct WireQuery {
  Signature signature = kSignature;
  std::array<uint8_t, 3> reserved{};
  Be64 port_guid{0};
  Be64 first_srp_id{0};
};

struct WireTarget {
  Be64 srp_id{0};
  Be64 initiator_ext{0};
};

struct WirePage {
  Signature signature = kSignature;
  uint8_t count = 0;
  uint8_t more = 0;
  uint8_t reserved = 0;
  std::array<WireTarget, DiscoveryPage::kTargetsMax> targets{};
};
static_assert(sizeof(WirePage) == 136);

ByteVector copy_of(Bytes bytes) { return {bytes.begin(), bytes.end()}; }

}  // namespace

std::string add_target_line(uint64_t srp_id, uint64_t initiator_ext, const Endpoint& portal) {
  return fmt::format("id_ext={0:016x},ioc_guid={0:016x},dest={1},initiator_ext={2:016x}", srp_id,
                     portal.to_string(), initiator_ext);
}

ByteVector encode(const DiscoveryQuery& query) {
  return copy_of(wire_bytes(
      WireQuery{.port_guid = Be64(query.port_guid), .first_srp_id = Be64(query.first_srp_id)}));
}

ByteVector encode(const DiscoveryPage& page) {
  CHECK(page.targets.size() <= DiscoveryPage::kTargetsMax);
  WirePage wire{.more = page.more};
  for (const DiscoveredTarget& target : page.targets) {
    wire.targets[wire.count++] = {Be64(target.srp_id), Be64(target.initiator_ext)};
  }
  return copy_of(wire_bytes(wire));
}

std::optional<DiscoveryQuery> decode_discovery_query(Bytes bytes) {
  const auto wire = read_wire<WireQuery>(bytes);
  if (!wire || wire->signature != kSignature) return std::nullopt;
  return DiscoveryQuery{wire->port_guid.value(), wire->first_srp_id.value()};
}

Result<DiscoveryPage> decode_discovery_page(Bytes bytes, const DiscoveryQuery& query) {
  const auto wire = read_wire<WirePage>(bytes);
  if (!wire || wire->signature != kSignature || wire->count > DiscoveryPage::kTargetsMax) {
    return fail("the answer is not a list of SRP targets");
  }
  DiscoveryPage page{.more = wire->more != 0};
  for (const WireTarget& target : std::span(wire->targets).first(wire->count)) {
    const uint64_t id = target.srp_id.value();
    if (page.targets.empty() ? id < query.first_srp_id : id <= page.targets.back().srp_id) {
      return fail("the list of SRP targets is out of order");
    }
    page.targets.push_back({id, target.initiator_ext.value()});
  }
  if (page.more && (page.targets.empty() || page.targets.back().srp_id == UINT64_MAX)) {
    return fail("the list of SRP targets promises more than it can hold");
  }
  return page;
}

}  // namespace rdmatgt::api
