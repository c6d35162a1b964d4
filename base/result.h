#pragma once

#include <fmt/core.h>

#include <string>
#include <system_error>
#include <tl/expected.hpp>
#include <utility>

namespace rdmatgt {

struct Error {
  std::string message;  // What failed and, where known, how to fix it.
  int code = 0;         // An errno value, or 0.
};

template <class T = void>
using Result = tl::expected<T, Error>;

inline std::string errno_text(int code) { return std::generic_category().message(code); }

template <class... Args>
tl::unexpected<Error> fail(fmt::format_string<Args...> format, Args&&... args) {
  return tl::unexpected(Error{fmt::format(format, std::forward<Args>(args)...)});
}

// Appends ": " and the text of the errno value.
template <class... Args>
tl::unexpected<Error> fail_errno(int code, fmt::format_string<Args...> format, Args&&... args) {
  return tl::unexpected(
      Error{fmt::format(format, std::forward<Args>(args)...) + ": " + errno_text(code), code});
}

// Passes a failed result on to a caller that returns another type.
template <class T>
tl::unexpected<Error> pass_on(const Result<T>& failed) {
  return tl::unexpected(failed.error());
}

}  // namespace rdmatgt
