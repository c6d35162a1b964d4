#pragma once

#include <isa-l/crc.h>

#include <array>

#include "base/bytes.h"

namespace rdmatgt::iscsi::tcp {

constexpr uint32_t kDigestBytes = 4;

struct Digests {
  bool header = false;
  bool data = false;
};

// Data is padded to whole words, and the data digest covers the padding.
constexpr uint32_t padding_after(size_t data_bytes) { return -data_bytes & 3; }

// CRC32C, RFC 7143 section 13.1.
class Digest {
 public:
  Digest& add(Bytes bytes) {
    if (bytes.empty()) return *this;
    state_ =
        ::crc32_iscsi(const_cast<uint8_t*>(bytes.data()), static_cast<int>(bytes.size()), state_);
    return *this;
  }

  std::array<uint8_t, kDigestBytes> on_wire() const {
    std::array<uint8_t, kDigestBytes> bytes{};
    boost::endian::store_little_u32(bytes.data(), ~state_);
    return bytes;
  }
  bool matches(const uint8_t* wire) const {
    return boost::endian::load_little_u32(wire) == ~state_;
  }

 private:
  uint32_t state_ = 0xffffffff;
};

}  // namespace rdmatgt::iscsi::tcp
