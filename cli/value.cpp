#include "cli/value.h"

#include <nlohmann/json.hpp>

#include "base/text.h"

namespace rdmatgt::cli {

bool is_utf8(std::string_view text) {
  const Json string = text;
  return string.dump(-1, ' ', false, Json::error_handler_t::ignore) ==
         string.dump(-1, ' ', false, Json::error_handler_t::replace);
}

Value Value::operator[](std::string_view key) const {
  static const Json nothing;
  const auto found = json_->find(key);
  return Value(found == json_->end() ? nothing : *found);
}

std::vector<Value> Value::items() const {
  if (!json_->is_array()) return {};
  std::vector<Value> items;
  items.reserve(json_->size());
  for (const Json& item : *json_) items.emplace_back(item);
  return items;
}

bool Value::present() const { return !json_->is_null(); }
bool Value::flag() const { return json_->is_boolean() && json_->get<bool>(); }
double Value::number() const { return json_->is_number() ? json_->get<double>() : 0; }

uint64_t Value::integer() const {
  if (json_->is_number_unsigned()) return json_->get<uint64_t>();
  return static_cast<uint64_t>(std::clamp(number(), 0.0, 0x1p63));
}

std::string Value::text() const { return printable(raw_text()); }

std::string Value::raw_text() const {
  if (json_->is_string()) return json_->get<std::string>();
  if (!json_->is_array()) return present() ? json_->dump() : "";
  std::string joined;
  for (const Value& item : items()) joined += (joined.empty() ? "" : ", ") + item.raw_text();
  return joined;
}

}  // namespace rdmatgt::cli
