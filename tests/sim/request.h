#pragma once

#include <array>
#include <vector>

#include "target/scsi/task.h"
#include "tests/sim/stamp.h"
#include "tests/sim/world.h"

namespace rdmatgt::sim {

// A command or a task management function, as a host means it.
struct Request {
  enum class Kind : uint8_t {
    kWrite,
    kWriteSame,
    kUnmap,
    kCopy,
    kCompareAndWrite,
    kRead,
    kFlush,
    kInquiry,
    kRegister,
    kReserve,
    kPreempt,
    kAbortTask,
    kAbortTaskSet,
    kLunReset,
  };

  bool changes_data() const { return kind <= Kind::kCompareAndWrite; }
  bool is_management() const { return kind >= Kind::kAbortTask; }
  bool covers(uint32_t sector) const { return sector >= lba && sector < lba + blocks; }
  // What a write of its own data puts in that sector.
  Stamp stamp_for(uint32_t sector) const;
  std::string_view name() const;
  // Fills in the fields for the wire.
  void encode();

  Kind kind = Kind::kRead;
  uint32_t tag = 0;  // Unique in the run.
  size_t port = 0;
  size_t host = 0;
  Tick sent = 0;
  size_t lun = 0;
  size_t volume = 0;  // The same as the LUN, but for a copy that is sent to its source.
  uint32_t lba = 0;
  uint32_t blocks = 0;
  bool fua = false;  // For a registration: APTPL.
  scsi::Attribute attribute = scsi::Attribute::kSimple;
  size_t source_volume = 0;
  uint32_t source_lba = 0;
  Stamp expected = 0;   // By COMPARE AND WRITE.
  uint32_t victim = 0;  // The tag to abort, or the port to preempt.
  // For a flush: by sector, the last version whose write had been answered when it was sent.
  std::vector<size_t> answered;

  std::array<uint8_t, 16> cdb{};
  ByteVector data_out;
  uint32_t in_bytes = 0;
};

// What came back.
struct Answer {
  uint32_t tag = 0;
  bool good = false;
  scsi::Sense sense;
  ByteVector data;
};

}  // namespace rdmatgt::sim
