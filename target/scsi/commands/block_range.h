#pragma once

#include "target/scsi/command.h"
#include "target/scsi/command_table.h"

namespace rdmatgt::scsi {

struct BlockRange {
  // From a CDB of any length.
  static BlockRange of(Bytes cdb) {
    switch (cdb_bytes_of(cdb[0])) {
      case 6: return {load_be<3>(cdb, 1) & 0x1fffff, cdb[4] == 0 ? 256U : cdb[4], 4};
      case 10: return {load_be<4>(cdb, 2), load_be<2>(cdb, 7), 7};
      case 12: return {load_be<4>(cdb, 2), load_be<4>(cdb, 6), 6};
      default: return {load_be<8>(cdb, 2), load_be<4>(cdb, 10), 10};
    }
  }

  // Subtracts, because lba + blocks can wrap.
  bool fits(uint64_t capacity) const { return lba <= capacity && blocks <= capacity - lba; }
  volume::Range in_bytes(uint32_t block_bytes) const {
    return {lba * block_bytes, blocks * block_bytes};
  }

  uint64_t lba = 0;
  uint64_t blocks = 0;
  uint16_t count_field = 0;  // Where the CDB has the count.
};

// The second byte of a block command. The 6-byte ones have no flags.
inline uint8_t flags_of(Bytes cdb) { return cdb_bytes_of(cdb[0]) == 6 ? 0 : cdb[1]; }

constexpr uint8_t kProtectionField = 0xe0;

// Command::begin_write() for a range, which a shrinking volume may have lost meanwhile. A write
// past the end would make the file grow again.
inline Outcome begin_write(Command& command, LunView& view, const volume::Range& range) {
  const Outcome begun = command.begin_write(view);
  const uint64_t size = view.state.blocks * view.grant.unit->identity().block_bytes;
  return begun.good() && range.end() > size ? sense::kLbaOutOfRange : begun;
}

inline Outcome begin_write(Command& command, const volume::Range& range) {
  return begin_write(command, command.view(), range);
}

}  // namespace rdmatgt::scsi
