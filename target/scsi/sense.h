#pragma once

#include <array>
#include <cstdint>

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

// Aligned so that it is copied in one piece.
struct alignas(4) Sense {
  uint8_t key = 0;
  uint8_t code = 0;
  uint8_t qualifier = 0;
  bool operator==(const Sense&) const = default;
};

// How a command ended. Every step of a command returns one, so it is packed into one register: a
// struct that is written by bytes and copied as a whole stalls the processor each time.
class Outcome {
 public:
  // What the sense data says beyond its cause: the CDB's byte that is at fault, or an offset.
  enum class Detail : uint8_t { kNone, kCdbField, kInformation };
  static constexpr uint32_t kValueMax = (1 << 30) - 1;

  constexpr Outcome(Status status = Status::kGood) : bits_(static_cast<uint8_t>(status)) {}
  constexpr Outcome(Sense cause, Detail detail = Detail::kNone, uint32_t value = 0)
      : bits_(static_cast<uint8_t>(Status::kCheckCondition) | uint64_t{cause.key} << 8 |
              uint64_t{cause.code} << 16 | uint64_t{cause.qualifier} << 24 |
              static_cast<uint64_t>(detail) << 32 | uint64_t{value} << 34) {}

  bool good() const { return status() == Status::kGood; }
  Status status() const { return static_cast<Status>(byte(0)); }
  Sense sense() const { return {byte(1), byte(2), byte(3)}; }
  Detail detail() const { return static_cast<Detail>(byte(4) & 3); }
  uint32_t value() const { return bits_ >> 34; }

 private:
  uint8_t byte(unsigned index) const { return static_cast<uint8_t>(bits_ >> (8 * index)); }

  uint64_t bits_;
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
constexpr Sense kCommunicationFailure{0x2, 0x08, 0x00};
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
  return {sense::kInvalidFieldInCdb, Outcome::Detail::kCdbField, byte};
}

}  // namespace rdmatgt::scsi
