#pragma once

#include <array>
#include <cstdint>
#include <optional>

#include "base/bytes.h"

namespace rdmatgt::scsi {

enum class Status : uint8_t {
  kGood = 0x00,
  kCheckCondition = 0x02,
  kBusy = 0x08,
  kReservationConflict = 0x18,
  kTaskSetFull = 0x28,
  kTaskAborted = 0x40,
};

struct Sense {
  uint8_t key = 0;
  uint8_t code = 0;
  uint8_t qualifier = 0;
  bool operator==(const Sense&) const = default;
};

// How a command ended.
struct Outcome {
  constexpr Outcome(Status result = Status::kGood) : status(result) {}
  constexpr Outcome(Sense cause) : status(Status::kCheckCondition), sense(cause) {}
  bool good() const { return status == Status::kGood; }

  Status status;
  Sense sense;
  std::optional<uint16_t> cdb_field;  // The byte of the CDB that is at fault.
  std::optional<uint32_t> information;
};

// Sense data as it goes on the wire.
class SenseData {
 public:
  static constexpr size_t kBytesMax = 28;

  void clear() { size_ = 0; }
  void encode(const Outcome& outcome, bool descriptor_format);
  Bytes bytes() const { return {bytes_.data(), size_}; }

 private:
  std::array<uint8_t, kBytesMax> bytes_{};
  uint8_t size_ = 0;
};

// SPC-4, annex on ASC and ASCQ assignments.
namespace sense {

constexpr Sense kNone{0x0, 0x00, 0x00};
constexpr Sense kNeedsIntervention{0x2, 0x04, 0x03};
constexpr Sense kPortInStandby{0x2, 0x04, 0x0b};
constexpr Sense kPortUnavailable{0x2, 0x04, 0x0c};
constexpr Sense kWriteError{0x3, 0x0c, 0x00};
constexpr Sense kReadError{0x3, 0x11, 0x00};
constexpr Sense kInternalFailure{0x4, 0x44, 0x00};
constexpr Sense kInvalidFieldInCommandIu{0x5, 0x0e, 0x03};
constexpr Sense kParameterListLength{0x5, 0x1a, 0x00};
constexpr Sense kInvalidOpcode{0x5, 0x20, 0x00};
constexpr Sense kLbaOutOfRange{0x5, 0x21, 0x00};
constexpr Sense kInvalidFieldInCdb{0x5, 0x24, 0x00};
constexpr Sense kLunNotSupported{0x5, 0x25, 0x00};
constexpr Sense kInvalidFieldInParameters{0x5, 0x26, 0x00};
constexpr Sense kInvalidRelease{0x5, 0x26, 0x04};
constexpr Sense kTooManyTargetDescriptors{0x5, 0x26, 0x06};
constexpr Sense kUnsupportedTargetDescriptor{0x5, 0x26, 0x07};
constexpr Sense kTooManySegmentDescriptors{0x5, 0x26, 0x08};
constexpr Sense kUnsupportedSegmentDescriptor{0x5, 0x26, 0x09};
constexpr Sense kInlineDataTooLong{0x5, 0x26, 0x0b};
constexpr Sense kInvalidMessage{0x5, 0x49, 0x00};
constexpr Sense kTooManyRegistrations{0x5, 0x55, 0x04};
constexpr Sense kPowerOnOrReset{0x6, 0x29, 0x00};
constexpr Sense kUnitWasReset{0x6, 0x29, 0x03};
constexpr Sense kModeChanged{0x6, 0x2a, 0x01};
constexpr Sense kReservationsPreempted{0x6, 0x2a, 0x03};
constexpr Sense kReservationsReleased{0x6, 0x2a, 0x04};
constexpr Sense kRegistrationsPreempted{0x6, 0x2a, 0x05};
constexpr Sense kAccessStateChanged{0x6, 0x2a, 0x06};
constexpr Sense kCapacityChanged{0x6, 0x2a, 0x09};
constexpr Sense kInquiryDataChanged{0x6, 0x3f, 0x03};
constexpr Sense kLunsChanged{0x6, 0x3f, 0x0e};
constexpr Sense kWriteProtected{0x7, 0x27, 0x00};
constexpr Sense kSoftwareWriteProtected{0x7, 0x27, 0x02};
constexpr Sense kNoSpace{0x7, 0x27, 0x07};
constexpr Sense kCopyAborted{0xa, 0x00, 0x00};
constexpr Sense kCopyTargetUnreachable{0xa, 0x0d, 0x02};
constexpr Sense kDataPhaseError{0xb, 0x4b, 0x00};
constexpr Sense kDigestError{0xb, 0x47, 0x05};
constexpr Sense kMiscompare{0xe, 0x1d, 0x00};

}  // namespace sense

inline Outcome invalid_cdb_field(uint16_t byte) {
  Outcome outcome(sense::kInvalidFieldInCdb);
  outcome.cdb_field = byte;
  return outcome;
}

}  // namespace rdmatgt::scsi
