#pragma once

#include "api/connection.h"

namespace rdmatgt::cli {

// Copies standard input to the daemon and its answers to standard output, until the daemon closes.
// Gives the exit status.
Result<int> proxy(const api::Address& address);

}  // namespace rdmatgt::cli
