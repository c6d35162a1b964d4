// The control API's framing, and the check of a request's parameters.

#include <nlohmann/json.hpp>

#include "api/framing.h"
#include "target/control/method.h"
#include "tests/fuzz/entry.h"

namespace rdmatgt::fuzz {
namespace {

using control::Parameter;

// What has passed the check can be read without an exception.
void read_all(const control::Params& params) {
  params.flag("flag");
  CHECK(params.number("number").value_or(1) <= 100);
  params.number("size");
  CHECK(params.text("text").value_or("").find('\0') == std::string::npos);
  CHECK(params.text("path").value_or("/").starts_with('/'));
  params.texts("texts");
  for (const control::Params& object : params.objects("objects")) CHECK(object.number("size"));
}

void take_line(std::string_view line) {
  static const std::vector<Parameter> accepted = {
      {"flag", Parameter::kFlag},
      {"number", Parameter::kNumber, Parameter::kOptional, 1, 100},
      {"size", Parameter::kSize},
      {"text", Parameter::kText},
      {"path", Parameter::kPath},
      {"texts", Parameter::kTexts},
      {"objects",
       Parameter::kObjects,
       Parameter::kRequired,
       0,
       0,
       {{"size", Parameter::kSize, Parameter::kRequired}}}};
  const auto message = api::decode(line);
  if (!message) return;
  const std::string encoded = api::encode(*message);
  CHECK(encoded.find('\n') == encoded.size() - 1 && api::decode(encoded).has_value());
  const auto params = control::Params::check(*message, accepted);
  if (params) return read_all(*params);
  api::encode(api::make_error(1, api::kInvalidParams, params.error().message));
}

}  // namespace

void test(Bytes input) {
  constexpr size_t kPieceBytes = 50;
  api::LineReader reader(2 * kKiB);
  const std::string text = std::string(bytes_text(input)) + "\n";
  for (size_t at = 0; at < text.size(); at += kPieceBytes) {
    reader.feed(text.substr(at, kPieceBytes));
    auto line = reader.next();
    for (; line && *line; line = reader.next()) take_line(**line);
    if (!line) return;
  }
}

}  // namespace rdmatgt::fuzz
