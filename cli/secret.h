#pragma once

#include <array>
#include <string>
#include <string_view>

#include "base/files.h"

namespace rdmatgt::cli {

// 96 random bits in 16 characters, the most that Windows takes. None is special in a shell or a
// URL.
inline std::string make_secret() {
  constexpr std::string_view kAlphabet =
      "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_.";
  std::array<uint8_t, 16> bytes{};
  fill_random(bytes);
  std::string secret;
  for (const uint8_t byte : bytes) secret += kAlphabet[byte % kAlphabet.size()];
  return secret;
}

}  // namespace rdmatgt::cli
