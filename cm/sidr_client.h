#pragma once

#include <chrono>
#include <functional>
#include <string>

#include "base/address.h"
#include "base/bytes.h"
#include "base/result.h"

namespace rdmatgt::cm {

// The port of this machine through which a peer is reached.
struct LocalPort {
  std::string device;
  uint8_t port = 0;
  uint64_t guid = 0;  // The low half of its first GID.
  IpAddress address;
};

struct SidrReply {
  LocalPort from;
  ByteVector private_data;
};

// One service ID resolution. It blocks. `request` makes the private data once the route is known.
Result<SidrReply> resolve_service(const Endpoint& peer,
                                  const std::function<ByteVector(const LocalPort&)>& request,
                                  std::chrono::milliseconds timeout);

}  // namespace rdmatgt::cm
