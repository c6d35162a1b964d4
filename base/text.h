#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/bytes.h"

namespace rdmatgt {

// Makes text from a peer or a user safe for one line of a log or a terminal. Control characters,
// invisible reordering marks and bytes that are not UTF-8 become \xNN. The result is valid UTF-8,
// and a second pass leaves it as it is.
std::string printable(std::string_view text);

// One word for a POSIX shell, quoted only where needed.
std::string shell_word(std::string_view text);

std::string ascii_lower(std::string_view text);

std::string to_hex(Bytes bytes);
std::optional<ByteVector> from_hex(std::string_view digits);

}  // namespace rdmatgt
