#pragma once

#include <cstring>
#include <optional>
#include <string>
#include <vector>

#include "base/bytes.h"

namespace rdmatgt::inspect {

struct Attribute {
  uint16_t type = 0;  // Without the flags, which only some drivers set.
  Bytes payload;

  // Nothing if the payload has another size.
  template <class T>
  std::optional<T> as() const {
    if (payload.size() != sizeof(T)) return std::nullopt;
    T value;
    std::memcpy(&value, payload.data(), sizeof(T));
    return value;
  }
  std::string text() const {
    const std::string_view all = bytes_text(payload);
    return std::string(all.substr(0, all.find('\0')));
  }
};

// A run of netlink attributes in their order, up to the first that is cut short. It borrows the
// bytes.
class Attributes {
 public:
  explicit Attributes(Bytes bytes);

  auto begin() const { return list_.begin(); }
  auto end() const { return list_.end(); }

  // Each looks at the first attribute of the type.
  const Attribute* find(uint16_t type) const;
  template <class T>
  std::optional<T> get(uint16_t type) const {
    const Attribute* found = find(type);
    return found != nullptr ? found->as<T>() : std::nullopt;
  }
  std::string text(uint16_t type) const;
  Attributes nested(uint16_t type) const;

 private:
  std::vector<Attribute> list_;
};

}  // namespace rdmatgt::inspect
