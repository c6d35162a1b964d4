#include "base/address.h"

#include <arpa/inet.h>
#include <net/if.h>

#include <algorithm>
#include <charconv>
#include <cstring>

namespace rdmatgt {
namespace {

using Raw = std::array<uint8_t, 16>;
constexpr size_t kV4Offset = 12;
constexpr Raw kV4Prefix = {0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0xff, 0xff};

Raw masked(Raw bytes, unsigned prefix_bits) {
  for (unsigned bit = prefix_bits; bit < 128; ++bit) bytes[bit / 8] &= ~(0x80U >> (bit % 8));
  return bytes;
}

std::string raw_text(const Raw& bytes, bool v4) {
  std::array<char, INET6_ADDRSTRLEN> text{};
  ::inet_ntop(v4 ? AF_INET : AF_INET6, &bytes[v4 ? kV4Offset : 0], text.data(), text.size());
  return text.data();
}

}  // namespace

Result<IpAddress> IpAddress::parse(std::string_view text) {
  std::string bare(text);
  if (bare.starts_with('[') && bare.ends_with(']')) bare = bare.substr(1, bare.size() - 2);
  IpAddress address;
  address.bytes_ = kV4Prefix;
  if (bare.find('\0') == std::string::npos) {
    if (::inet_pton(AF_INET, bare.c_str(), &address.bytes_[kV4Offset]) == 1) return address;
    if (const size_t percent = bare.find('%'); percent != std::string::npos) {
      address.zone_ = bare.substr(percent + 1);
      bare.resize(percent);
    }
    if (::inet_pton(AF_INET6, bare.c_str(), address.bytes_.data()) == 1) return address;
  }
  return fail("\"{}\" is not an IP address such as 192.0.2.1 or 2001:db8::1", text);
}

bool IpAddress::is_v4() const {
  return std::memcmp(bytes_.data(), kV4Prefix.data(), kV4Offset) == 0;
}

bool IpAddress::is_wildcard() const { return bytes_ == Raw{} || bytes_ == kV4Prefix; }

bool IpAddress::is_loopback() const {
  if (is_v4()) return bytes_[kV4Offset] == 127;
  return masked(bytes_, 120) == Raw{} && bytes_.back() == 1;
}

std::string IpAddress::to_string() const {
  return raw_text(bytes_, is_v4()) + (zone_.empty() ? "" : "%" + zone_);
}

std::optional<Endpoint> Endpoint::from_sockaddr(const sockaddr* address) {
  Endpoint endpoint;
  if (address->sa_family == AF_INET) {
    sockaddr_in v4{};
    std::memcpy(&v4, address, sizeof v4);
    endpoint.address.bytes_ = kV4Prefix;
    std::memcpy(&endpoint.address.bytes_[kV4Offset], &v4.sin_addr, sizeof v4.sin_addr);
    endpoint.port = ntohs(v4.sin_port);
    return endpoint;
  }
  if (address->sa_family != AF_INET6) return std::nullopt;
  sockaddr_in6 v6{};
  std::memcpy(&v6, address, sizeof v6);
  std::memcpy(endpoint.address.bytes_.data(), &v6.sin6_addr, sizeof v6.sin6_addr);
  endpoint.port = ntohs(v6.sin6_port);
  std::array<char, IF_NAMESIZE> zone{};
  if (IN6_IS_ADDR_LINKLOCAL(&v6.sin6_addr) && ::if_indextoname(v6.sin6_scope_id, zone.data())) {
    endpoint.address.zone_ = zone.data();
  }
  return endpoint;
}

sockaddr_storage Endpoint::to_sockaddr() const {
  sockaddr_storage storage{};
  if (address.is_v4()) {
    sockaddr_in v4{.sin_family = AF_INET, .sin_port = htons(port)};
    std::memcpy(&v4.sin_addr, &address.bytes_[kV4Offset], sizeof v4.sin_addr);
    std::memcpy(&storage, &v4, sizeof v4);
  } else {
    sockaddr_in6 v6{.sin6_family = AF_INET6, .sin6_port = htons(port)};
    std::memcpy(&v6.sin6_addr, address.bytes_.data(), sizeof v6.sin6_addr);
    if (!address.zone_.empty()) v6.sin6_scope_id = ::if_nametoindex(address.zone_.c_str());
    std::memcpy(&storage, &v6, sizeof v6);
  }
  return storage;
}

std::string Endpoint::to_string() const {
  if (address.is_v4()) return fmt::format("{}:{}", address.to_string(), port);
  return fmt::format("[{}]:{}", address.to_string(), port);
}

Result<Subnet> Subnet::parse(std::string_view text) {
  const size_t slash = text.find('/');
  const auto address = IpAddress::parse(text.substr(0, slash));
  if (!address) return pass_on(address);
  Subnet subnet;
  subnet.network_ = *address;
  if (slash == std::string_view::npos) return subnet;

  const unsigned width = address->is_v4() ? 32 : 128;
  unsigned bits = 0;
  const auto [end, error] = std::from_chars(text.begin() + slash + 1, text.end(), bits);
  if (error != std::errc() || end != text.end() || bits > width) {
    return fail("\"{}\" needs a prefix length from 0 to {} after the slash", text, width);
  }
  subnet.prefix_bits_ = bits + 128 - width;
  if (const Raw network = masked(address->bytes(), subnet.prefix_bits_);
      network != address->bytes()) {
    return fail(R"("{}" is ambiguous; write "{}" for that address, or "{}/{}" for its network)",
                text, address->to_string(), raw_text(network, address->is_v4()), bits);
  }
  return subnet;
}

bool Subnet::contains(const IpAddress& address) const {
  return address.is_v4() == network_.is_v4() &&
         masked(address.bytes(), prefix_bits_) == network_.bytes();
}

bool Subnet::overlaps(const Subnet& other) const {
  return contains(other.network_) || other.contains(network_);
}

std::string Subnet::to_string() const {
  if (prefix_bits_ == 128) return network_.to_string();
  return fmt::format("{}/{}", network_.to_string(), prefix_bits_ - (network_.is_v4() ? 96 : 0));
}

}  // namespace rdmatgt
