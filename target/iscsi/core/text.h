#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/bytes.h"
#include "base/result.h"

// The key=value format of login and text PDUs, RFC 7143 section 6.
namespace rdmatgt::iscsi {

struct Pair {
  std::string key;
  std::string value;
};
using Pairs = std::vector<Pair>;

// An error never quotes the text, which may hold a secret.
Result<Pairs> parse_pairs(std::string_view text);
// Removes every pair with that key, and returns the last value.
std::optional<std::string> take_value(Pairs& pairs, std::string_view key);

std::vector<std::string_view> split_list(std::string_view list);
bool list_has(std::string_view list, std::string_view item);
// Decimal, or hexadecimal after "0x".
std::optional<uint32_t> parse_number(std::string_view text);
// Hexadecimal after "0x", or base64 after "0b". Never empty.
std::optional<ByteVector> parse_binary(std::string_view text);

// A request and its answer, each of which may span several PDUs.
class TextExchange {
 public:
  Result<> add_to_request(Bytes part);
  Result<Pairs> take_request();

  void answer(std::string_view key, std::string_view value);
  bool has_answer() const { return !answer_.empty(); }
  // A pair is cut only if it cannot fit in any part.
  std::string take_answer(size_t bytes_max);

 private:
  std::string request_;
  std::string answer_;
  size_t taken_bytes_ = 0;
};

}  // namespace rdmatgt::iscsi
