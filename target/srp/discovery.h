#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/bytes.h"
#include "target/access/exports.h"

namespace rdmatgt::srp {

// One way for a host to log in: a target on an SRP portal.
struct Path {
  std::string target;  // Its name in the configuration.
  Endpoint portal;     // May be a wildcard, which the caller replaces.
  uint64_t srp_id = 0;
  uint64_t initiator_ext = 0;
};

// Every path of a host, by target and then by portal; none if it has no srp_id. For the text, see
// api::add_target_line().
std::vector<Path> paths_for(const access::Exports& exports, const access::Host& host);

// What a cm::SidrListener on the address of the SRP portal with that name is to answer.
std::optional<ByteVector> answer_discovery(const access::Exports& exports,
                                           const std::string& portal, const IpAddress& peer,
                                           Bytes request);

}  // namespace rdmatgt::srp
