#pragma once

// GCC and Clang have different ways to say that AddressSanitizer is on.
#if defined(__SANITIZE_ADDRESS__)
#define RDMATGT_ADDRESS_SANITIZER 1
#elif defined(__has_feature)
#define RDMATGT_ADDRESS_SANITIZER __has_feature(address_sanitizer)
#else
#define RDMATGT_ADDRESS_SANITIZER 0
#endif
