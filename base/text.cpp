#include "base/text.h"

#include <fmt/core.h>

#include <algorithm>
#include <boost/locale/utf.hpp>
#include <charconv>

namespace rdmatgt {
namespace {

bool is_plain(char32_t point) {
  const bool control = point < 0x20 || (point >= 0x7f && point < 0xa0);
  const bool reorders = (point >= 0x200b && point <= 0x200f) ||
                        (point >= 0x2028 && point <= 0x202e) ||
                        (point >= 0x2066 && point <= 0x2069);
  return point <= 0x10ffff && !control && !reorders;
}

}  // namespace

std::string printable(std::string_view text) {
  std::string result;
  for (const auto* at = text.begin(); at != text.end();) {
    const auto* next = at;
    if (is_plain(boost::locale::utf::utf_traits<char>::decode(next, text.end()))) {
      result.append(at, next);
      at = next;
    } else {
      result += fmt::format("\\x{:02x}", static_cast<uint8_t>(*at++));
    }
  }
  return result;
}

std::string shell_word(std::string_view text) {
  const auto is_safe = [](char c) {
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') ||
           std::string_view("_-+=.,:/@%").find(c) != std::string_view::npos;
  };
  if (!text.empty() && std::ranges::all_of(text, is_safe)) return std::string(text);
  std::string word = "'";
  for (const char c : text) word += c == '\'' ? std::string("'\\''") : std::string(1, c);
  return word + "'";
}

std::string ascii_lower(std::string_view text) {
  std::string result(text);
  for (char& c : result) {
    if (c >= 'A' && c <= 'Z') c = static_cast<char>(c - 'A' + 'a');
  }
  return result;
}

std::string to_hex(Bytes bytes) {
  std::string digits;
  for (const uint8_t byte : bytes) digits += fmt::format("{:02x}", byte);
  return digits;
}

std::optional<ByteVector> from_hex(std::string_view digits) {
  if (digits.size() % 2 != 0) return std::nullopt;
  ByteVector bytes(digits.size() / 2);
  for (size_t i = 0; i < bytes.size(); ++i) {
    const char* pair = digits.data() + 2 * i;
    if (std::from_chars(pair, pair + 2, bytes[i], 16).ptr != pair + 2) return std::nullopt;
  }
  return bytes;
}

}  // namespace rdmatgt
