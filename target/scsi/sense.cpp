#include "target/scsi/sense.h"

namespace rdmatgt::scsi {
namespace {

void put_field_pointer(MutableBytes bytes, size_t offset, uint16_t cdb_byte) {
  bytes[offset] = 0xc0;  // Valid, and in the CDB.
  store_be<2>(bytes, offset + 1, cdb_byte);
}

}  // namespace

// SPC-4, 4.5.
void SenseData::encode(const Outcome& outcome, bool descriptor_format) {
  const Sense sense = outcome.sense();
  const bool has_information = outcome.detail() == Outcome::Detail::kInformation;
  const bool has_field = outcome.detail() == Outcome::Detail::kCdbField;
  if (!descriptor_format) {
    bytes_ = {0x70, 0, sense.key, 0, 0, 0, 0, 10, 0, 0, 0, 0, sense.code, sense.qualifier};
    size_ = 18;
    if (has_information) {
      bytes_[0] |= 0x80;
      store_be<4>(bytes_, 3, outcome.value());
    }
    if (has_field) put_field_pointer(bytes_, 15, outcome.value());
    return;
  }

  bytes_ = {0x72, sense.key, sense.code, sense.qualifier};
  size_ = 8;
  if (has_information) {
    store_be<3>(bytes_, size_, 0x000a80);  // Type, length, valid.
    store_be<8>(bytes_, size_ + 4, outcome.value());
    size_ += 12;
  }
  if (has_field) {
    store_be<2>(bytes_, size_, 0x0206);
    put_field_pointer(bytes_, size_ + 4, outcome.value());
    size_ += 8;
  }
  bytes_[7] = size_ - 8;
}

}  // namespace rdmatgt::scsi
