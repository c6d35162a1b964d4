#pragma once

#include <array>

#include "base/bytes.h"

// RFC 7145, section 9, and annex A12 of the InfiniBand specification.
namespace rdmatgt::iscsi::iser {

// The private data of the REQ and of the REP.
struct ConnectData {
  static constexpr uint8_t kNoZeroBasedAddresses = 0x80;
  static constexpr uint8_t kNoInvalidation = 0x40;

  uint8_t flags;
  std::array<uint8_t, 3> reserved;
};

// It precedes the iSCSI header in every message.
struct Header {
  static constexpr uint8_t kOpcodeMask = 0xf0;
  static constexpr uint8_t kControl = 0x10;
  static constexpr uint8_t kWriteKeyValid = 0x08;
  static constexpr uint8_t kReadKeyValid = 0x04;

  uint8_t flags;
  std::array<uint8_t, 3> reserved;
  Be32 write_key;
  Be64 write_address;
  Be32 read_key;
  Be64 read_address;
};
static_assert(sizeof(Header) == 28 && WireStruct<Header>);

}  // namespace rdmatgt::iscsi::iser
