#include "config/values.h"

#include <charconv>
#include <filesystem>

#include "base/text.h"
#include "config/rbd_path.h"
#include "config/spelling.h"

namespace rdmatgt::config::values {
namespace {

constexpr size_t kNone = std::string_view::npos;
constexpr size_t kTextBytesMax = 255;
constexpr size_t kPathBytesMax = 4095;
constexpr size_t kSerialBytesMax = 64;

template <class T, class Parse, class Write>
Kind<T> in_quotes(Parse parse, Write write) {
  return {[=](const Node& node) -> Result<T> {
            if (node.kind == Node::Kind::kArray) return fail("this is a list; give one value");
            if (node.kind != Node::Kind::kString) {
              return fail("this is not text; put it in \"double quotes\"");
            }
            if (node.text.size() > kPathBytesMax) {
              return fail("this is longer than {} bytes", kPathBytesMax);
            }
            return parse(node.text);
          },
          [=](const T& value) { return string_literal(write(value)); }};
}

template <class Parse>
Kind<std::string> string_in_quotes(Parse parse) {
  return in_quotes<std::string>(parse, std::identity());
}

template <class T>
std::string text_of(const T& value) {
  return value.to_string();
}

// Also takes an unquoted 0x..., digit for digit.
template <class T>
Kind<T> or_bare_hex(Kind<T> kind) {
  kind.read = [read = kind.read](Node node) {
    if (node.kind == Node::Kind::kInteger && node.text.starts_with("0x")) {
      node.kind = Node::Kind::kString;
    }
    return read(node);
  };
  return kind;
}

// Also takes an unquoted number of bytes.
Kind<uint64_t> or_bare_bytes(Kind<uint64_t> kind) {
  kind.read = [read = kind.read](const Node& node) {
    if (node.kind != Node::Kind::kInteger) return read(node);
    return read(Node{.kind = Node::Kind::kString, .text = std::to_string(node.integer)});
  };
  return kind;
}

bool is_padded(std::string_view text) { return text.starts_with(' ') || text.ends_with(' '); }

Result<std::string> check_text(std::string_view text, size_t bytes_max) {
  if (text.empty()) return fail("this is empty; give a value, or leave the key out");
  if (text.size() > bytes_max) return fail("this is longer than {} bytes", bytes_max);
  if (printable(text) != text) {
    return fail("this has an unprintable character; put text with a backslash in 'single quotes'");
  }
  if (is_padded(text)) return fail("this starts or ends with a space; remove it");
  return std::string(text);
}

}  // namespace

Result<int64_t> read_integer(const Node& node, int64_t least, int64_t most) {
  int64_t value = node.integer;
  const char* end = node.text.data() + node.text.size();
  const auto parsed = node.kind == Node::Kind::kString
                          ? std::from_chars(node.text.data(), end, value)
                          : std::from_chars_result{nullptr, std::errc::invalid_argument};
  if (node.kind != Node::Kind::kInteger && (parsed.ec != std::errc() || parsed.ptr != end)) {
    return fail("this is not a whole number; write one from {} to {}", least, most);
  }
  if (value < least || value > most) {
    return fail("{} is out of range; write a number from {} to {}", value, least, most);
  }
  return value;
}

Kind<bool> flag() {
  return {[](const Node& node) -> Result<bool> {
            const std::string word = ascii_lower(node.text);
            if (word == "true" || word == "yes" || word == "on" || word == "1") return true;
            if (word == "false" || word == "no" || word == "off" || word == "0") return false;
            return fail("this is neither true nor false; write one of those");
          },
          [](bool value) { return value ? "true" : "false"; }};
}

Kind<uint64_t> size(uint64_t least_bytes) {
  return or_bare_bytes(in_quotes<uint64_t>(
      [=](std::string_view text) -> Result<uint64_t> {
        auto bytes = parse_size(text);
        if (!bytes || *bytes >= least_bytes) return bytes;
        return fail("{} is too little; write at least \"{}\"", format_size(*bytes),
                    format_size(least_bytes));
      },
      format_size));
}

Kind<uint64_t> bandwidth() {
  return or_bare_bytes(in_quotes<uint64_t>(
      [](std::string_view text) -> Result<uint64_t> {
        auto bytes = parse_bandwidth(text);
        if (!bytes || *bytes == 0 || *bytes >= 4 * kKiB) return bytes;
        return fail(R"({}/s would stall the host; give a unit, as in "100 MiB/s")",
                    format_size(*bytes));
      },
      [](uint64_t bytes) { return format_size(bytes) + "/s"; }));
}

Kind<uint32_t> block_size() {
  return {[](const Node& node) -> Result<uint32_t> {
            const uint64_t bytes = size(0).read(node).value_or(0);
            if (bytes == 512 || bytes == 4096) return static_cast<uint32_t>(bytes);
            return fail("this is not a block size on offer; write 512 or 4096");
          },
          [](uint32_t bytes) { return std::to_string(bytes); }};
}

Kind<std::string> text() {
  return string_in_quotes([](std::string_view text) { return check_text(text, kTextBytesMax); });
}

Result<std::string> check_secret(std::string_view secret) {
  return check_text(secret, kTextBytesMax);
}

Kind<std::string> secret() {
  Kind<std::string> kind = string_in_quotes(check_secret);
  kind.is_secret = true;
  return kind;
}

// ".." stays, because the folder before it may be a symbolic link.
std::string resolve_path(const std::string& folder, const std::string& path) {
  if (is_rbd_path(path)) return path;
  std::filesystem::path result;
  for (const auto& part : std::filesystem::path(folder) / path) {
    if (part != "." && !part.empty()) result /= part;
  }
  return result;
}

Kind<std::string> path() {
  Kind<std::string> kind = string_in_quotes([](std::string_view text) -> Result<std::string> {
    if (text.starts_with("~/") || text.starts_with('$')) {
      return fail("\"~\" and variables are not expanded; write the whole path");
    }
    return check_text(text, kPathBytesMax);
  });
  kind.is_path = true;
  return kind;
}

Kind<std::string> serial() {
  return string_in_quotes([](std::string_view text) -> Result<std::string> {
    if (std::ranges::any_of(text, [](unsigned char c) { return c > '~'; })) {
      return fail("SCSI allows only ASCII here; use letters and digits");
    }
    return check_text(text, kSerialBytesMax);
  });
}

Kind<std::string> ceph_user() {
  return string_in_quotes(
      [](std::string_view text) { return check_text(bare_ceph_user(text), kTextBytesMax); });
}

Kind<std::string> wwn() {
  return or_bare_hex(string_in_quotes([](std::string_view text) -> Result<std::string> {
    auto digits = parse_hex_id(ascii_lower(text).starts_with("naa.") ? text.substr(4) : text);
    if (!digits) return digits;
    const std::string_view formats = digits->size() == 32 ? "6" : "235";  // SPC-4, 7.8.6.6.
    if (formats.find(digits->front()) != kNone) return digits;
    return fail("\"{}\" is not an NAA name; 32 digits start with 6, and 16 with 2, 3 or 5", text);
  }));
}

Kind<std::string> host_iqn() {
  return string_in_quotes([](std::string_view text) {
    return text == kAnyName ? Result<std::string>(std::string(text)) : parse_iqn(text);
  });
}

Kind<std::string> target_iqn() { return string_in_quotes(parse_iqn); }

Kind<std::string> host_srp_id() {
  return or_bare_hex(string_in_quotes([](std::string_view text) {
    return text == kAnyName ? Result<std::string>(std::string(text)) : parse_hex_id(text);
  }));
}

Kind<uint64_t> target_srp_id() {
  return or_bare_hex(in_quotes<uint64_t>(
      [](std::string_view text) -> Result<uint64_t> {
        const auto digits = parse_hex_id(text);
        if (!digits) return pass_on(digits);
        if (digits->size() != 16) {
          return fail("\"{}\" has 32 digits; write 16, which serve as id_ext and ioc_guid", text);
        }
        const uint64_t id = std::stoull(*digits, nullptr, 16);
        if (id == 0) return fail("the ID cannot be zero; leave the key out to have one made");
        return id;
      },
      [](uint64_t id) { return fmt::format("{:016x}", id); }));
}

Kind<Protocol> protocol() {
  return in_quotes<Protocol>(parse_protocol, [](Protocol value) { return to_string(value); });
}

Kind<AluaState> alua_state() {
  return in_quotes<AluaState>(
      [](std::string_view text) -> Result<AluaState> {
        std::string word = ascii_lower(text);
        std::ranges::replace(word, '_', '-');
        if (word.ends_with("ised")) word[word.size() - 3] = 'z';
        for (const AluaState state : {AluaState::kOptimized, AluaState::kNonOptimized,
                                      AluaState::kStandby, AluaState::kUnavailable}) {
          if (word == to_string(state)) return state;
        }
        return fail(
            R"("{}" is not a state; write "optimized", "non-optimized", "standby" or "unavailable")",
            text);
      },
      [](AluaState state) { return to_string(state); });
}

Kind<IpAddress> address() {
  return in_quotes<IpAddress>(
      [](std::string_view text) -> Result<IpAddress> {
        auto address = IpAddress::parse(text);
        if (address) return address;
        const auto endpoint = parse_endpoint(text, 0);
        if (!endpoint) return address;
        return fail(R"("{}" has a port in it; write address = "{}" and port = {})", text,
                    endpoint->address.to_string(), endpoint->port);
      },
      text_of<IpAddress>);
}

Kind<Subnet> subnet() { return in_quotes<Subnet>(Subnet::parse, text_of<Subnet>); }

Kind<Endpoint> endpoint() {
  return in_quotes<Endpoint>([](std::string_view text) { return parse_endpoint(text, 0); },
                             text_of<Endpoint>);
}

}  // namespace rdmatgt::config::values
