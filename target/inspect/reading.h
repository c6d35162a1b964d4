#pragma once

#include <optional>
#include <string>
#include <type_traits>

#include "base/executor.h"
#include "base/result.h"

namespace rdmatgt::inspect {

// A value with the time at which it was read, or the reason why there is none.
template <class T>
struct Reading {
  std::optional<T> value;
  Instant time;
  std::string reason = "not read yet";

  static Reading of(T value, Instant time = Clock::now()) { return {std::move(value), time, ""}; }
  static Reading missing(std::string reason) { return {std::nullopt, {}, std::move(reason)}; }
  static Reading from(Result<T> result, Instant time = Clock::now()) {
    return result ? of(std::move(*result), time) : missing(result.error().message);
  }

  // `convert` takes the value and returns a Result.
  template <class Convert>
  auto then(Convert convert) const {
    using Next = Reading<typename std::invoke_result_t<Convert, const T&>::value_type>;
    return value ? Next::from(convert(*value), time) : Next::missing(reason);
  }
};

template <class Unit>
int64_t count_in(Duration duration) {
  return std::chrono::duration_cast<Unit>(std::max(duration, Duration{})).count();
}

inline int64_t age_ms(Instant time, Instant now) {
  return count_in<std::chrono::milliseconds>(now - time);
}

}  // namespace rdmatgt::inspect
