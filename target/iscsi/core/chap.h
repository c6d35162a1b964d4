#pragma once

#include <optional>
#include <string_view>

#include "config/schema.h"
#include "target/iscsi/core/text.h"

namespace rdmatgt::iscsi {

// The values of CHAP_A.
enum class ChapAlgorithm : uint8_t { kMd5 = 5, kSha1 = 6, kSha256 = 7 };

// RFC 1994's response. Empty if OpenSSL does not offer the algorithm, as with MD5 in FIPS mode.
ByteVector chap_response(ChapAlgorithm algorithm, uint8_t identifier, std::string_view secret,
                         Bytes challenge);

// The security stage of one login, RFC 7143 section 12.1.3.
class Authentication {
 public:
  explicit Authentication(const config::Host& host);

  // Takes the security keys out of `pairs` and answers them. `wants_to_leave` is for a request to
  // move on to another stage. An error quotes nothing of CHAP_N, which may be a misplaced secret.
  Result<> step(Pairs& pairs, bool wants_to_leave, TextExchange& text);
  bool passed() const { return expected_ == Expected::kNothing; }

  // False if a new configuration has put another host, or other credentials, in its place.
  bool still_holds_for(const config::Host& host) const;
  const std::string& host() const { return host_; }
  // For people, such as "mutual CHAP with SHA-256".
  std::string method() const;

 private:
  enum class Expected : uint8_t { kMethod, kAlgorithm, kResponse, kNothing };

  Result<> choose_method(std::string_view offered, TextExchange& text);
  Result<> challenge(std::string_view algorithms, TextExchange& text);
  Result<> verify(Pairs& pairs, TextExchange& text);
  Result<> prove(std::string_view identifier_text, std::string_view challenge_text,
                 TextExchange& text);

  std::string host_;
  std::optional<config::ChapCredentials> chap_;
  std::optional<config::ChapCredentials> mutual_chap_;
  Expected expected_;
  ChapAlgorithm algorithm_ = ChapAlgorithm::kMd5;
  uint8_t identifier_ = 0;
  ByteVector challenge_;
  bool proved_ = false;
};

}  // namespace rdmatgt::iscsi
