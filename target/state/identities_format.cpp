#include <nlohmann/json.hpp>

#include "base/text.h"
#include "target/state/identities.h"

namespace rdmatgt::state {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(VolumeIdentity, name, wwn, serial, block_bytes, size_bytes,
                                   fingerprint, shrunk)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(TargetIdentity, iqn, srp_id)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Identities, volumes, targets, port_ids)

Result<Identities> Identities::parse(std::string_view text) {
  Identities identities;
  try {
    if (!text.empty()) nlohmann::json::parse(text).get_to(identities);
  } catch (const nlohmann::json::exception& problem) {
    return fail("{}", problem.what());
  }
  for (const VolumeIdentity& volume : identities.volumes) {
    if ((volume.wwn.size() != 32 && volume.wwn.size() != 16) || !from_hex(volume.wwn) ||
        (volume.block_bytes != 512 && volume.block_bytes != 4096)) {
      return fail("volume \"{}\" has no valid WWN or block size", volume.name);
    }
  }
  return identities;
}

std::string Identities::serialize() const {
  return nlohmann::json(*this).dump(1, ' ', false, nlohmann::json::error_handler_t::replace) + "\n";
}

}  // namespace rdmatgt::state
