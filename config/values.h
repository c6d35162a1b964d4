#pragma once

#include <functional>
#include <string>

#include "config/schema.h"
#include "config/syntax.h"

// The kinds of value that keys have.
namespace rdmatgt::config::values {

template <class T>
struct Kind {
  std::function<Result<T>(const Node&)> read;
  std::function<std::string(const T&)> write;  // As TOML.
  bool is_path = false;                        // The loader makes it absolute.
  bool is_secret = false;
};

// Also takes digits in quotes.
Result<int64_t> read_integer(const Node& node, int64_t least, int64_t most);

template <class T>
Kind<T> number(int64_t least, int64_t most) {
  return {[=](const Node& node) {
            return read_integer(node, least, most).map([](int64_t n) { return static_cast<T>(n); });
          },
          [](const T& value) { return std::to_string(value); }};
}

Kind<bool> flag();
Kind<uint64_t> size(uint64_t least_bytes);
Kind<uint64_t> bandwidth();
Kind<uint32_t> block_size();
Kind<std::string> text();
Kind<std::string> secret();
Kind<std::string> path();
Kind<std::string> serial();
Kind<std::string> ceph_user();  // With or without "client.".
Kind<std::string> wwn();
Kind<std::string> host_iqn();
Kind<std::string> target_iqn();
Kind<std::string> host_srp_id();
Kind<uint64_t> target_srp_id();
Kind<Protocol> protocol();
Kind<AluaState> alua_state();
Kind<IpAddress> address();
Kind<Subnet> subnet();
Kind<Endpoint> endpoint();

std::string resolve_path(const std::string& folder, const std::string& path);

// The rule for a secret, wherever it comes from.
Result<std::string> check_secret(std::string_view secret);

}  // namespace rdmatgt::config::values
