#pragma once

#include "base/bytes.h"

namespace rdmatgt::fuzz {

// Each fuzzer defines this, and includes this header once.
void test(Bytes input);

}  // namespace rdmatgt::fuzz

// NOLINTNEXTLINE(readability-identifier-naming,misc-definitions-in-headers): libFuzzer's hook.
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  rdmatgt::fuzz::test({data, size});
  return 0;
}
