#include "target/iscsi/core/chap.h"

#include <openssl/crypto.h>
#include <openssl/evp.h>

#include <algorithm>

#include "base/files.h"
#include "base/text.h"

namespace rdmatgt::iscsi {
namespace {

constexpr size_t kChallengeBytesMax = 1024;

const char* name_of(ChapAlgorithm algorithm) {
  if (algorithm == ChapAlgorithm::kMd5) return "MD5";
  return algorithm == ChapAlgorithm::kSha1 ? "SHA-1" : "SHA-256";
}

bool same_in_constant_time(Bytes left, Bytes right) {
  return left.size() == right.size() && CRYPTO_memcmp(left.data(), right.data(), left.size()) == 0;
}

bool is_chap_key(const Pair& pair) { return pair.key.starts_with("CHAP_"); }

}  // namespace

ByteVector chap_response(ChapAlgorithm algorithm, uint8_t identifier, std::string_view secret,
                         Bytes challenge) {
  std::string message(1, static_cast<char>(identifier));
  message.append(secret).append(bytes_text(challenge));
  ByteVector digest(EVP_MAX_MD_SIZE);
  size_t length = 0;
  const int done = EVP_Q_digest(nullptr, name_of(algorithm), nullptr, message.data(),
                                message.size(), digest.data(), &length);
  digest.resize(done == 1 ? length : 0);
  return digest;
}

Authentication::Authentication(const config::Host& host)
    : host_(host.name),
      chap_(host.chap),
      mutual_chap_(host.mutual_chap),
      expected_(chap_ ? Expected::kMethod : Expected::kNothing) {}

bool Authentication::still_holds_for(const config::Host& host) const {
  return host.name == host_ && host.chap == chap_;
}

std::string Authentication::method() const {
  if (!chap_) return "none";
  return fmt::format("{}CHAP with {}", proved_ ? "mutual " : "", name_of(algorithm_));
}

Result<> Authentication::step(Pairs& pairs, bool wants_to_leave, TextExchange& text) {
  const Expected before = expected_;
  Result<> result;
  if (const auto methods = take_value(pairs, "AuthMethod")) {
    result = choose_method(*methods, text);
  }
  if (result && expected_ == Expected::kAlgorithm) {
    if (const auto algorithms = take_value(pairs, "CHAP_A")) result = challenge(*algorithms, text);
  } else if (result && expected_ == Expected::kResponse) {
    result = verify(pairs, text);
  }
  if (!result) return result;
  if (std::ranges::any_of(pairs, is_chap_key)) return fail("a CHAP key came out of turn");
  if (wants_to_leave && !passed() && expected_ == before) {
    return fail("host {} must use CHAP, but the initiator skipped it; give it the user and secret",
                host_);
  }
  return {};
}

Result<> Authentication::choose_method(std::string_view offered, TextExchange& text) {
  if (!chap_) {
    if (!list_has(offered, "None")) {
      return fail("the initiator insists on authentication, but host {} has no CHAP secret", host_);
    }
    text.answer("AuthMethod", "None");
    return {};
  }
  if (expected_ != Expected::kMethod) return fail("AuthMethod came a second time");
  if (!list_has(offered, "CHAP")) {
    return fail(
        "host {} must use CHAP, but the initiator does not offer it; give it the user and secret",
        host_);
  }
  text.answer("AuthMethod", "CHAP");
  expected_ = Expected::kAlgorithm;
  return {};
}

Result<> Authentication::challenge(std::string_view algorithms, TextExchange& text) {
  for (const std::string_view item : split_list(algorithms)) {
    const uint32_t number = parse_number(item).value_or(0);
    if (number < static_cast<uint32_t>(ChapAlgorithm::kMd5) ||
        number > static_cast<uint32_t>(ChapAlgorithm::kSha256)) {
      continue;
    }
    algorithm_ = static_cast<ChapAlgorithm>(number);
    challenge_ = chap_response(algorithm_, 0, {}, {});  // As long as a digest.
    if (challenge_.empty()) continue;
    fill_random(challenge_);
    fill_random({&identifier_, 1});
    text.answer("CHAP_A", std::to_string(number));
    text.answer("CHAP_I", std::to_string(identifier_));
    text.answer("CHAP_C", "0x" + to_hex(challenge_));
    expected_ = Expected::kResponse;
    return {};
  }
  return fail(
      "the initiator offers no CHAP algorithm that is available; use SHA-256, SHA-1 or MD5");
}

Result<> Authentication::verify(Pairs& pairs, TextExchange& text) {
  const auto user = take_value(pairs, "CHAP_N");
  const auto response_text = take_value(pairs, "CHAP_R");
  if (!user || !response_text) return fail("the challenge was not answered with CHAP_N and CHAP_R");
  const auto response = parse_binary(*response_text);
  if (!response) return fail("CHAP_R is neither hexadecimal nor base64");

  const bool right_secret = same_in_constant_time(
      *response, chap_response(algorithm_, identifier_, chap_->secret, challenge_));
  if (*user != chap_->user) return fail("the CHAP user is not that of host {}", host_);
  if (!right_secret) return fail("the CHAP secret is not that of host {}", host_);

  const auto identifier = take_value(pairs, "CHAP_I");
  const auto their_challenge = take_value(pairs, "CHAP_C");
  if (identifier || their_challenge) {
    Result<> proof = prove(identifier.value_or(""), their_challenge.value_or(""), text);
    if (!proof) return proof;
  }
  expected_ = Expected::kNothing;
  return {};
}

Result<> Authentication::prove(std::string_view identifier_text, std::string_view challenge_text,
                               TextExchange& text) {
  if (!mutual_chap_) {
    return fail("the initiator asks for mutual CHAP, but host {} has no secret for that", host_);
  }
  const auto identifier = parse_number(identifier_text);
  const auto theirs = parse_binary(challenge_text);
  if (!identifier || *identifier > UINT8_MAX || !theirs || theirs->size() > kChallengeBytesMax) {
    return fail("the initiator's CHAP_I or CHAP_C is missing or malformed");
  }
  // Either would let a peer have us compute the answer to our own challenge.
  if (*theirs == challenge_) return fail("the initiator sent our own CHAP challenge back");
  if (mutual_chap_->secret == chap_->secret) {
    return fail("host {} has one CHAP secret for both directions; they must differ", host_);
  }
  text.answer("CHAP_N", mutual_chap_->user);
  text.answer("CHAP_R", "0x" + to_hex(chap_response(algorithm_, static_cast<uint8_t>(*identifier),
                                                    mutual_chap_->secret, *theirs)));
  proved_ = true;
  return {};
}

}  // namespace rdmatgt::iscsi
