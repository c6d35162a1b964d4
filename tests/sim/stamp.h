#pragma once

#include <cstring>

#include "base/bytes.h"

namespace rdmatgt::sim {

constexpr uint32_t kSectorBytes = 512;
constexpr uint32_t kSectors = 128;

// A simulated sector holds one of these, repeated. It says which write put it there.
using Stamp = uint64_t;

// What the simulator leaves in buffers that are free.
constexpr uint8_t kPoisonByte = 0xdb;
constexpr Stamp kPoison = Stamp{0x0101010101010101} * kPoisonByte;

inline void put_stamp(MutableBytes data, size_t sector, Stamp stamp) {
  const MutableBytes bytes = data.subspan(sector * kSectorBytes, kSectorBytes);
  for (size_t at = 0; at < kSectorBytes; at += sizeof stamp) {
    std::memcpy(&bytes[at], &stamp, sizeof stamp);
  }
}

// A sector that is not all one stamp counts as poison.
inline Stamp stamp_in(Bytes data, size_t sector) {
  const uint8_t* bytes = data.subspan(sector * kSectorBytes, kSectorBytes).data();
  Stamp stamp = 0;
  std::memcpy(&stamp, bytes, sizeof stamp);
  const bool even = std::memcmp(bytes, bytes + sizeof stamp, kSectorBytes - sizeof stamp) == 0;
  return even ? stamp : kPoison;
}

}  // namespace rdmatgt::sim
