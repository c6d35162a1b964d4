#include "config/spelling.h"

#include <charconv>
#include <numeric>

#include "base/text.h"

namespace rdmatgt::config {
namespace {

constexpr size_t kNone = std::string_view::npos;
constexpr size_t kNameBytesMax = 64;
constexpr size_t kIqnBytesMax = 223;  // RFC 7143, 4.2.7.1.
constexpr std::string_view kDigits = "0123456789";
constexpr std::string_view kNoBreakSpace = "\u00a0";  // Web pages put it before a unit.
constexpr std::string_view kUnitLetters = "kmgtpe";

std::string_view trimmed(std::string_view text) {
  const size_t begin = text.find_first_not_of(" \t");
  return begin == kNone ? "" : text.substr(begin, text.find_last_not_of(" \t") + 1 - begin);
}

struct Quantity {
  std::string_view number;
  std::string_view unit;
};

Quantity split_quantity(std::string_view text) {
  text = trimmed(text);
  const size_t end = std::min(text.find_first_not_of("0123456789."), text.size());
  std::string_view unit = trimmed(text.substr(end));
  if (unit.starts_with(kNoBreakSpace)) unit.remove_prefix(kNoBreakSpace.size());
  return {text.substr(0, end), unit};
}

// `number` times `base` to the `power`, in bytes. If that is not whole, it grows to whole blocks.
Result<uint64_t> scale(std::string_view number, uint64_t base, size_t power) {
  const size_t point = number.find('.');
  const std::string_view fraction = point == kNone ? "" : number.substr(point + 1);
  const std::string digits = std::string(number.substr(0, point)) + std::string(fraction);
  uint64_t mantissa = 0;
  const auto parsed = std::from_chars(digits.data(), digits.data() + digits.size(), mantissa);
  if (digits.empty() || digits.find_first_not_of(kDigits) != kNone || fraction.size() > 18 ||
      (point != kNone && power == 0)) {
    return fail(R"(write a size as "10G", "1.5 TiB" or a whole number of bytes)");
  }
  __uint128_t bytes = mantissa;
  __uint128_t divisor = 1;
  for (size_t i = 0; i < power; ++i) bytes *= base;
  for (size_t i = 0; i < fraction.size(); ++i) divisor *= 10;
  const __uint128_t step = bytes % divisor == 0 ? 1 : 4096;
  bytes = (bytes + divisor * step - 1) / (divisor * step) * step;
  if (parsed.ec != std::errc() || bytes > INT64_MAX) return fail("the most is just under 8 EiB");
  return static_cast<uint64_t>(bytes);
}

Result<uint64_t> parse_bytes(std::string_view text, Quantity quantity, bool is_rate) {
  const std::string unit = ascii_lower(quantity.unit);
  const bool plain = unit.empty() || unit == "b" || unit == "bytes";
  const size_t power = plain ? 0 : kUnitLetters.find(unit[0]) + 1;
  const std::string_view rest = plain ? "" : std::string_view(unit).substr(1);
  const bool decimal = rest == "b";
  const bool maybe_bits = quantity.unit.ends_with('b');
  if (!plain && (power == 0 || !(rest.empty() || rest == "i" || rest == "ib" || decimal))) {
    return fail(
        R"("{}" is not understood; write a number and K, M, G or T, as in "10G" or "1.5 GiB")",
        text);
  }
  if (is_rate && maybe_bits) {
    return fail(R"("{}" could mean bits or bytes; write bytes, as in "100 MiB/s" or "100 MB/s")",
                text);
  }
  auto bytes = scale(quantity.number, decimal ? 1000 : 1024, power);
  if (!bytes) return fail("\"{}\" is not understood; {}", text, bytes.error().message);
  if (decimal && !is_rate) {
    return fail(
        R"("{}" is ambiguous; write "{}{:c}iB" for powers of 1024, or "{}" for powers of 1000)",
        text, quantity.number, std::toupper(unit[0]), *bytes);
  }
  return bytes;
}

// The edits that turn one word into the other; a swap of neighbours counts as one.
size_t distance(std::string_view from, std::string_view to) {
  std::vector<size_t> older(to.size() + 1);
  std::vector<size_t> last(to.size() + 1);
  std::vector<size_t> row(to.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (size_t i = 1; i <= from.size(); ++i) {
    older.swap(last);
    last.swap(row);
    row[0] = i;
    for (size_t j = 1; j <= to.size(); ++j) {
      row[j] = std::min({last[j] + 1, row[j - 1] + 1, last[j - 1] + (from[i - 1] != to[j - 1])});
      if (i > 1 && j > 1 && from[i - 1] == to[j - 2] && from[i - 2] == to[j - 1]) {
        row[j] = std::min(row[j], older[j - 2] + 1);
      }
    }
  }
  return row.back();
}

}  // namespace

Result<uint64_t> parse_size(std::string_view text) {
  return parse_bytes(text, split_quantity(text), false);
}

Result<uint64_t> parse_bandwidth(std::string_view text) {
  Quantity quantity = split_quantity(text);
  if (ascii_lower(quantity.unit).ends_with("/s")) quantity.unit.remove_suffix(2);
  return parse_bytes(text, quantity, true);
}

std::string format_size(uint64_t bytes) {
  size_t power = 0;
  for (; bytes != 0 && bytes % 1024 == 0; bytes /= 1024) ++power;
  if (power == 0) return fmt::format("{} B", bytes);
  return fmt::format("{} {:c}iB", bytes, std::toupper(kUnitLetters[power - 1]));
}

Result<std::string> parse_name(std::string_view text) {
  const bool plain = std::ranges::all_of(text, [](unsigned char c) {
    return std::isalnum(c) != 0 || c == '-' || c == '_' || c == '.';
  });
  if (!plain || text.empty() || text.size() > kNameBytesMax || text[0] == '-' || text[0] == '.') {
    return fail(
        "\"{}\" cannot be a name; use 1 to {} letters, digits, '_', '-' and '.', and start with "
        "neither '-' nor '.'",
        text, kNameBytesMax);
  }
  return std::string(text);
}

Result<std::string> parse_iqn(std::string_view text) {
  std::string name = ascii_lower(trimmed(text));
  if (name.size() <= 4 ||
      !(name.starts_with("iqn.") || name.starts_with("eui.") || name.starts_with("naa."))) {
    return fail(R"("{}" is not an iSCSI name; write one such as "iqn.2027-01.com.example:node1")",
                text);
  }
  if (name.size() > kIqnBytesMax) return fail("an iSCSI name has at most {} bytes", kIqnBytesMax);
  if (name.find('*') != kNone) {
    return fail(R"("{}" is a pattern; list each name in full, or write "*" for any name)", text);
  }
  if (name.find_first_of(" ,") != kNone || printable(name) != name) {
    return fail("\"{}\" has a space, a comma or an unprintable character; give each name by itself",
                text);
  }
  return name;
}

Result<std::string> parse_hex_id(std::string_view text) {
  std::string digits = ascii_lower(trimmed(text));
  if (digits.starts_with("0x")) digits.erase(0, 2);
  std::erase_if(digits, [](char c) { return c == ':' || c == '-'; });
  if (digits.find_first_not_of("0123456789abcdef") != kNone) {
    return fail(R"("{}" is not a hex ID; write one such as "0002c90300000001")", text);
  }
  if (digits.size() != 16 && digits.size() != 32) {
    return fail("\"{}\" has {} hex digits; write all 16 or 32, with their leading zeros", text,
                digits.size());
  }
  return digits;
}

Result<Protocol> parse_protocol(std::string_view text) {
  for (const Protocol protocol : {Protocol::kSrp, Protocol::kIser, Protocol::kIscsi}) {
    if (ascii_lower(trimmed(text)) == to_string(protocol)) return protocol;
  }
  return fail(R"("{}" is not a protocol; write "srp", "iser" or "iscsi" (which is TCP))", text);
}

Result<Endpoint> parse_endpoint(std::string_view text, uint16_t default_port) {
  text = trimmed(text);
  if (const auto address = IpAddress::parse(text)) {
    if (default_port != 0) return Endpoint{*address, default_port};
    return fail(R"("{}" has no port; write "{}")", text, Endpoint{*address, 9100}.to_string());
  }
  const size_t colon = text.rfind(':');
  const auto address = IpAddress::parse(text.substr(0, colon));
  if (!address) return pass_on(address);
  uint16_t port = 0;
  const auto [end, error] = std::from_chars(text.begin() + colon + 1, text.end(), port);
  if (error != std::errc() || end != text.end() || port == 0) {
    return fail("\"{}\" has a bad port; write one from 1 to 65535", text);
  }
  return Endpoint{*address, port};
}

std::string suggest(std::string_view word, const std::vector<std::string_view>& names) {
  if (word.size() > kNameBytesMax) return "";
  const std::string wanted = ascii_lower(word);
  const size_t edits_max = std::max<size_t>(1, word.size() / 3);
  size_t best = SIZE_MAX;
  std::string_view closest;
  for (const std::string_view name : names) {
    const std::string candidate = ascii_lower(name);
    const bool is_part = std::min(wanted.size(), name.size()) >= 3 &&
                         (candidate.find(wanted) != kNone || wanted.find(candidate) != kNone);
    const size_t edits = distance(wanted, candidate);
    if ((edits <= edits_max || is_part) && edits < best) {
      best = edits;
      closest = name;
    }
  }
  return best == SIZE_MAX ? "" : fmt::format("did you mean \"{}\"?", closest);
}

}  // namespace rdmatgt::config
