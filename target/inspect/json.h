#pragma once

#include <nlohmann/json.hpp>
#include <optional>
#include <string>

#include "api/framing.h"

// For the files that write reports.
namespace rdmatgt::inspect {

using api::Json;

template <class T>
Json or_null(const std::optional<T>& value) {
  return value ? Json(*value) : Json();
}

inline Json or_null(const std::string& text) { return text.empty() ? Json() : Json(text); }

}  // namespace rdmatgt::inspect
