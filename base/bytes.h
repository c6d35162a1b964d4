#pragma once

#include <boost/endian/buffers.hpp>
#include <boost/endian/conversion.hpp>
#include <cstdint>
#include <cstring>
#include <optional>
#include <span>
#include <string_view>
#include <type_traits>
#include <vector>

#include "base/check.h"

namespace rdmatgt {

using Bytes = std::span<const uint8_t>;
using MutableBytes = std::span<uint8_t>;
using ByteVector = std::vector<uint8_t>;

constexpr uint32_t kKiB = 1024;
constexpr uint32_t kMiB = 1024 * kKiB;

// Big-endian fields for wire structs: unaligned, so that they leave no padding.
using Be16 = boost::endian::big_uint16_buf_t;
using Be24 = boost::endian::big_uint24_buf_t;
using Be32 = boost::endian::big_uint32_buf_t;
using Be64 = boost::endian::big_uint64_buf_t;

template <class T>
concept WireStruct = std::is_trivially_copyable_v<T> && alignof(T) == 1;

// Copies a wire struct out of a message, unless the message is too short.
template <WireStruct T>
std::optional<T> read_wire(Bytes bytes, size_t offset = 0) {
  if (offset > bytes.size() || bytes.size() - offset < sizeof(T)) return std::nullopt;
  T value;
  std::memcpy(&value, bytes.data() + offset, sizeof(T));
  return value;
}

template <WireStruct T>
Bytes wire_bytes(const T& value) {
  return {reinterpret_cast<const uint8_t*>(&value), sizeof(T)};
}

inline Bytes text_bytes(std::string_view text) {
  return {reinterpret_cast<const uint8_t*>(text.data()), text.size()};
}

inline std::string_view bytes_text(Bytes bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

template <size_t Width>
using UintFor = std::conditional_t<(Width <= 2), uint16_t,
                                   std::conditional_t<(Width <= 4), uint32_t, uint64_t>>;

// The caller has checked the length; a mistake in that stops the program.
template <size_t Width>
UintFor<Width> load_be(Bytes bytes, size_t offset) {
  CHECK(offset + Width <= bytes.size());
  return boost::endian::endian_load<UintFor<Width>, Width, boost::endian::order::big>(bytes.data() +
                                                                                      offset);
}

template <size_t Width>
void store_be(MutableBytes bytes, size_t offset, uint64_t value) {
  CHECK(offset + Width <= bytes.size());
  boost::endian::endian_store<uint64_t, Width, boost::endian::order::big>(bytes.data() + offset,
                                                                          value);
}

constexpr uint64_t round_up(uint64_t value, uint64_t unit) {
  return (value + unit - 1) / unit * unit;
}

}  // namespace rdmatgt
