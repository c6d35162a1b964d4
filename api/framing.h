#pragma once

#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <string>
#include <string_view>

#include "base/result.h"

// JSON-RPC 2.0 with one message on each line, for the server and its clients.
namespace rdmatgt::api {

using Json = nlohmann::json;

constexpr size_t kMessageBytesMax = 32 << 20;
constexpr size_t kNestingMax = 32;

// JSON-RPC's own error codes.
constexpr int kParseError = -32700;
constexpr int kInvalidRequest = -32600;
constexpr int kMethodNotFound = -32601;
constexpr int kInvalidParams = -32602;
constexpr int kInternalError = -32603;

// Cuts a stream into lines.
class LineReader {
 public:
  explicit LineReader(size_t line_bytes_max = kMessageBytesMax) : line_bytes_max_(line_bytes_max) {}

  void feed(std::string_view bytes);
  // The next line that is not blank, valid until the next feed(); nothing if none is complete.
  // After an error, which means that a line is too long, close the stream.
  Result<std::optional<std::string_view>> next();

 private:
  size_t line_bytes_max_;
  std::string buffer_;
  size_t start_ = 0;    // Of the next line.
  size_t scanned_ = 0;  // There is no newline between start_ and here.
};

// Refuses what is not JSON or is nested too deeply. The error never quotes the line.
Result<Json> decode(std::string_view line);
// One line with its newline, in ASCII. Bytes that are not UTF-8 become U+FFFD.
std::string encode(const Json& message);

Json make_request(uint64_t id, std::string_view method, Json params);
Json make_notification(std::string_view method, Json params);
Json make_result(const Json& id, Json result);
Json make_error(const Json& id, int code, std::string_view message);

}  // namespace rdmatgt::api
