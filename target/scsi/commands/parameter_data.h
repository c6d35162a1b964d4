#pragma once

#include <string_view>

#include "base/bytes.h"

namespace rdmatgt::scsi {

// Builds a reply, field by field.
class ParameterData {
 public:
  template <size_t Width>
  ParameterData& put(uint64_t value) {
    zeros(Width);
    return set<Width>(size() - Width, value);
  }
  ParameterData& put(Bytes bytes) {
    data_.insert(data_.end(), bytes.begin(), bytes.end());
    return *this;
  }
  ParameterData& zeros(size_t count) { return pad_to(size() + count); }
  ParameterData& pad_to(size_t total, uint8_t filler = 0) {
    CHECK(total >= size());
    data_.resize(total, filler);
    return *this;
  }
  // Left-aligned and filled with spaces.
  ParameterData& text(std::string_view value, size_t width) {
    const size_t end = size() + width;
    return put(text_bytes(value.substr(0, width))).pad_to(end, ' ');
  }
  // Ended by a null, and padded with nulls to a multiple of four.
  ParameterData& terminated_text(std::string_view value) {
    return put(text_bytes(value)).zeros(4 - value.size() % 4);
  }

  template <size_t Width>
  ParameterData& set(size_t offset, uint64_t value) {
    store_be<Width>(data_, offset, value);
    return *this;
  }
  // Sets the field at `offset` to the number of bytes that follow it.
  template <size_t Width>
  ParameterData& set_length(size_t offset) {
    return set<Width>(offset, size() - offset - Width);
  }

  size_t size() const { return data_.size(); }
  Bytes bytes() const { return data_; }

 private:
  ByteVector data_;
};

}  // namespace rdmatgt::scsi
