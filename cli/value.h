#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "api/framing.h"

namespace rdmatgt::cli {

using api::Json;

// Whether JSON can carry the text unchanged.
bool is_utf8(std::string_view text);

// Looks into a reply without ever failing: what is missing, or of another type, reads as empty. So
// a newer or older daemon costs a blank cell at worst. The reply must outlive it.
class Value {
 public:
  explicit Value(const Json& json) : json_(&json) {}

  Value operator[](std::string_view key) const;
  std::vector<Value> items() const;

  bool present() const;
  bool flag() const;
  uint64_t integer() const;
  double number() const;
  // Safe for a terminal. A list is joined with commas.
  std::string text() const;
  std::string raw_text() const;

 private:
  const Json* json_;
};

}  // namespace rdmatgt::cli
