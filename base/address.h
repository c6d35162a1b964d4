#pragma once

#include <sys/socket.h>

#include <array>
#include <compare>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/result.h"

namespace rdmatgt {

// IPv4 or IPv6. An IPv4-mapped IPv6 address is the IPv4 address, so that one rule covers both.
class IpAddress {
 public:
  IpAddress() = default;  // "::"
  // Accepts brackets around IPv6, and a zone: "fe80::1%eth0".
  static Result<IpAddress> parse(std::string_view text);

  bool is_v4() const;
  bool is_wildcard() const;
  bool is_loopback() const;
  const std::array<uint8_t, 16>& bytes() const { return bytes_; }
  std::string to_string() const;
  auto operator<=>(const IpAddress&) const = default;

 private:
  friend struct Endpoint;
  std::array<uint8_t, 16> bytes_{};
  std::string zone_;  // A name, because the interface may come late.
};

struct Endpoint {
  IpAddress address;
  uint16_t port = 0;

  // Nothing for families other than AF_INET and AF_INET6.
  static std::optional<Endpoint> from_sockaddr(const sockaddr* address);
  sockaddr_storage to_sockaddr() const;
  std::string to_string() const;  // "192.0.2.1:3260" or "[2001:db8::1]:3260"
  auto operator<=>(const Endpoint&) const = default;
};

class Subnet {
 public:
  // "192.0.2.0/24", or one address. Bits set beyond the prefix are refused as ambiguous.
  static Result<Subnet> parse(std::string_view text);

  bool contains(const IpAddress& address) const;
  bool overlaps(const Subnet& other) const;
  std::string to_string() const;
  auto operator<=>(const Subnet&) const = default;

 private:
  IpAddress network_;
  unsigned prefix_bits_ = 128;  // Of the 128-bit form.
};

}  // namespace rdmatgt
