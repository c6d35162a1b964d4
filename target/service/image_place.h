#pragma once

#include "target/service/place.h"

// What place.h does for Ceph's images.
namespace rdmatgt::service::image {

Sight look_at(const Place& place, const OpenStore& open);
Result<> open(OpenStore& wanted, const GatewaySeat& seat);
Result<> resize(cluster::Gateway& gateway, uint64_t size_bytes, bool shrinks);
Result<bool> exists(const Place& place, const OpenStore& beside);
Result<> create(const Place& place, uint64_t size_bytes);
Result<> copy(cluster::Gateway& gateway, const Place& to);
Result<> remove(const Place& place);

}  // namespace rdmatgt::service::image
