#include "api/framing.h"

#include <algorithm>
#include <nlohmann/json.hpp>

namespace rdmatgt::api {
namespace {

// Copying or writing a value recurses, so the depth is checked before any value exists.
bool nests_too_deeply(std::string_view line) {
  size_t depth = 0;
  bool in_string = false;
  for (size_t i = 0; i < line.size(); ++i) {
    const char c = line[i];
    if (c == '"') {
      in_string = !in_string;
    } else if (in_string) {
      if (c == '\\') ++i;
    } else if (c == '[' || c == '{') {
      if (++depth > kNestingMax) return true;
    } else if ((c == ']' || c == '}') && depth > 0) {
      --depth;
    }
  }
  return false;
}

Json envelope() { return {{"jsonrpc", "2.0"}}; }

}  // namespace

void LineReader::feed(std::string_view bytes) {
  buffer_.erase(0, start_);
  scanned_ -= start_;
  start_ = 0;
  buffer_.append(bytes);
}

Result<std::optional<std::string_view>> LineReader::next() {
  while (true) {
    scanned_ = std::min(buffer_.find('\n', scanned_), buffer_.size());
    const std::string_view line = std::string_view(buffer_).substr(start_, scanned_ - start_);
    if (line.size() > line_bytes_max_) {
      return fail("a message is longer than the limit of {} bytes", line_bytes_max_);
    }
    if (scanned_ == buffer_.size()) return std::optional<std::string_view>();
    start_ = ++scanned_;
    if (line.find_first_not_of(" \t\r") != std::string_view::npos) return std::optional(line);
  }
}

Result<Json> decode(std::string_view line) {
  if (nests_too_deeply(line)) return fail("a message is nested deeper than {} levels", kNestingMax);
  try {
    return Result<Json>(tl::in_place, Json::parse(line));
  } catch (const Json::parse_error& error) {
    return fail("a message is not valid JSON, at byte {}", error.byte);
  } catch (const Json::out_of_range&) {
    return fail("a message has a number that is too large");
  }
}

std::string encode(const Json& message) {
  return message.dump(-1, ' ', true, Json::error_handler_t::replace) + '\n';
}

Json make_request(uint64_t id, std::string_view method, Json params) {
  Json message = make_notification(method, std::move(params));
  message["id"] = id;
  return message;
}

Json make_notification(std::string_view method, Json params) {
  Json message = envelope();
  message["method"] = method;
  message["params"] = params.is_null() ? Json::object() : std::move(params);
  return message;
}

Json make_result(const Json& id, Json result) {
  Json message = envelope();
  message["id"] = id;
  message["result"] = std::move(result);
  return message;
}

Json make_error(const Json& id, int code, std::string_view message) {
  Json reply = envelope();
  reply["id"] = id;
  reply["error"] = {{"code", code}, {"message", message}};
  return reply;
}

}  // namespace rdmatgt::api
