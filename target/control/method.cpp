#include "target/control/method.h"

#include <nlohmann/json.hpp>

#include "base/text.h"
#include "config/rbd_path.h"
#include "config/spelling.h"

namespace rdmatgt::control {
namespace {

Result<> check_object(Json& values, const std::vector<Parameter>& accepted);

bool is_text(const Json& value) {
  return value.is_string() && value.get_ref<const std::string&>().find('\0') == std::string::npos;
}

Result<> check_number(Json& value, const Parameter& parameter) {
  if (parameter.type == Parameter::kSize && value.is_string()) {
    const auto bytes = config::parse_size(value.get<std::string>());
    if (!bytes) return fail("{}: {}", parameter.name, bytes.error().message);
    value = *bytes;
  }
  if (!value.is_number_unsigned() || value.get<uint64_t>() < parameter.min ||
      value.get<uint64_t>() > parameter.max) {
    return fail("{} must be a whole number from {} to {}", parameter.name, parameter.min,
                parameter.max);
  }
  return {};
}

Result<> check_value(Json& value, const Parameter& parameter) {
  const auto expect = [&](bool met, std::string_view what) {
    return met ? Result<>() : fail("{} must be {}", parameter.name, what);
  };
  switch (parameter.type) {
    case Parameter::kFlag: return expect(value.is_boolean(), "true or false");
    case Parameter::kNumber:
    case Parameter::kSize: return check_number(value, parameter);
    case Parameter::kText: return expect(is_text(value), "text with no NUL");
    case Parameter::kPath:
      return expect(is_text(value) && (value.get<std::string>().starts_with('/') ||
                                       config::is_rbd_path(value.get<std::string>())),
                    "an absolute path");
    case Parameter::kTexts:
      return expect(value.is_array() && std::all_of(value.begin(), value.end(), is_text),
                    "a list of texts");
    case Parameter::kObjects: break;
  }
  Result<> checked = expect(value.is_array() && !value.empty(), "a list of one or more objects");
  for (size_t i = 0; checked && i < value.size(); ++i) {
    checked = check_object(value[i], parameter.members);
  }
  return checked;
}

Result<> check_object(Json& values, const std::vector<Parameter>& accepted) {
  if (!values.is_object()) return fail("parameters must be an object");
  for (const auto& [name, value] : values.items()) {
    const auto parameter =
        config::require_named(accepted, "parameter", printable(name.substr(0, 80)));
    if (!parameter) return pass_on(parameter);
    if (value.is_null()) continue;
    if (auto checked = check_value(value, **parameter); !checked) return checked;
  }
  for (const Parameter& parameter : accepted) {
    if (parameter.need == Parameter::kRequired && values[parameter.name].is_null()) {
      return fail("the parameter {} is missing", parameter.name);
    }
  }
  return {};
}

}  // namespace

Json wrap(const char* key, Json value) {
  Json object;
  object[key] = std::move(value);
  return object;
}

Result<Params> Params::check(Json values, const std::vector<Parameter>& accepted) {
  if (values.is_null() || (values.is_array() && values.empty())) values = Json::object();
  if (const auto checked = check_object(values, accepted); !checked) return pass_on(checked);
  return Params(std::make_shared<const Json>(std::move(values)));
}

template <class T>
std::optional<T> Params::get(const std::string& name) const {
  const auto found = values_->find(name);
  if (found == values_->end() || found->is_null()) return std::nullopt;
  return found->get<T>();
}

std::optional<bool> Params::flag(const std::string& name) const { return get<bool>(name); }

std::optional<uint64_t> Params::number(const std::string& name) const {
  return get<uint64_t>(name);
}

std::optional<std::string> Params::text(const std::string& name) const {
  return get<std::string>(name);
}

std::optional<std::vector<std::string>> Params::texts(const std::string& name) const {
  return get<std::vector<std::string>>(name);
}

std::vector<Params> Params::objects(const std::string& name) const {
  std::vector<Params> objects;
  for (const Json& object : values_->at(name)) objects.push_back(Params({values_, &object}));
  return objects;
}

}  // namespace rdmatgt::control
