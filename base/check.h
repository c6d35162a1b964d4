#pragma once

namespace rdmatgt {

[[noreturn]] void check_failed(const char* condition, const char* file, int line);

}  // namespace rdmatgt

// For our own bugs, never for a peer's input. It stays on in release builds, because going on
// with a broken invariant could corrupt a volume.
#define CHECK(condition)                       \
  (__builtin_expect(!!(condition), 1) ? void() \
                                      : ::rdmatgt::check_failed(#condition, __FILE__, __LINE__))
