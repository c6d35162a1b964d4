#pragma once

#include <string>
#include <utility>
#include <vector>

#include "cm/channel.h"

namespace rdmatgt::srp {

using Fields = std::vector<std::pair<std::string, std::string>>;

// The private data of a handshake, field by field, for people. Empty if it is not SRP's.
Fields describe_request(const cm::Handshake& handshake);
Fields describe_reply(const cm::Handshake& handshake);

}  // namespace rdmatgt::srp
