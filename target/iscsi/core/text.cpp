#include "target/iscsi/core/text.h"

#include <openssl/evp.h>

#include <algorithm>
#include <charconv>

#include "base/text.h"
#include "target/iscsi/core/limits.h"

namespace rdmatgt::iscsi {
namespace {

constexpr size_t kKeyBytesMax = 63;

std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> items;
  while (!text.empty()) {
    const size_t end = std::min(text.find(separator), text.size());
    if (end > 0) items.push_back(text.substr(0, end));
    text.remove_prefix(std::min(end + 1, text.size()));
  }
  return items;
}

bool has_prefix(std::string_view text, std::string_view lower_case_prefix) {
  return ascii_lower(text.substr(0, lower_case_prefix.size())) == lower_case_prefix;
}

std::optional<ByteVector> from_base64(std::string_view text) {
  std::string digits(text.substr(0, text.find_last_not_of('=') + 1));
  if (digits.size() % 4 == 1 || digits.find('=') != std::string::npos) return std::nullopt;
  const size_t length = digits.size() * 3 / 4;
  digits.resize(round_up(digits.size(), 4), '=');
  ByteVector bytes(digits.size() / 4 * 3);
  const int decoded =
      EVP_DecodeBlock(bytes.data(), text_bytes(digits).data(), static_cast<int>(digits.size()));
  if (decoded != static_cast<int>(bytes.size())) return std::nullopt;
  bytes.resize(length);
  return bytes;
}

}  // namespace

Result<Pairs> parse_pairs(std::string_view text) {
  if (!text.empty() && text.back() != '\0') return fail("the text does not end with a zero byte");
  Pairs pairs;
  for (const std::string_view item : split(text, '\0')) {
    const size_t equals = item.find('=');
    if (equals == 0 || equals > kKeyBytesMax) {
      return fail("item {} of the text is not key=value with a key of 1 to {} bytes",
                  pairs.size() + 1, kKeyBytesMax);
    }
    pairs.push_back({std::string(item.substr(0, equals)), std::string(item.substr(equals + 1))});
  }
  return pairs;
}

std::optional<std::string> take_value(Pairs& pairs, std::string_view key) {
  std::optional<std::string> value;
  for (const Pair& pair : pairs) {
    if (pair.key == key) value = pair.value;
  }
  std::erase_if(pairs, [key](const Pair& pair) { return pair.key == key; });
  return value;
}

std::vector<std::string_view> split_list(std::string_view list) { return split(list, ','); }

bool list_has(std::string_view list, std::string_view item) {
  return std::ranges::count(split_list(list), item) > 0;
}

std::optional<uint32_t> parse_number(std::string_view text) {
  const bool hex = has_prefix(text, "0x");
  if (hex) text.remove_prefix(2);
  uint32_t number = 0;
  const char* const last = text.data() + text.size();
  const auto [end, error] = std::from_chars(text.data(), last, number, hex ? 16 : 10);
  if (error != std::errc() || end != last) return std::nullopt;
  return number;
}

std::optional<ByteVector> parse_binary(std::string_view text) {
  std::optional<ByteVector> bytes;
  if (has_prefix(text, "0x")) {
    // An odd number of digits has an implied leading zero.
    bytes = from_hex(std::string(text.size() % 2, '0').append(text.substr(2)));
  } else if (has_prefix(text, "0b")) {
    bytes = from_base64(text.substr(2));
  }
  if (bytes && bytes->empty()) return std::nullopt;
  return bytes;
}

Result<> TextExchange::add_to_request(Bytes part) {
  if (request_.size() + part.size() > kTextBytesMax) {
    return fail("the text is longer than {} bytes", kTextBytesMax);
  }
  request_ += bytes_text(part);
  return {};
}

Result<Pairs> TextExchange::take_request() { return parse_pairs(std::exchange(request_, {})); }

void TextExchange::answer(std::string_view key, std::string_view value) {
  answer_.append(key).append(1, '=').append(value).append(1, '\0');
}

std::string TextExchange::take_answer(size_t bytes_max) {
  std::string part = answer_.substr(taken_bytes_, bytes_max);
  if (const size_t end = part.rfind('\0'); end != std::string::npos) part.resize(end + 1);
  taken_bytes_ += part.size();
  if (taken_bytes_ == answer_.size()) {
    std::string().swap(answer_);
    taken_bytes_ = 0;
  }
  return part;
}

}  // namespace rdmatgt::iscsi
