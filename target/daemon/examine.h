#pragma once

#include "target/daemon/daemon.h"

namespace rdmatgt::daemon {

// `rdmatgtd --doctor`. Prints one line of JSON, and gives the exit status.
int examine(const Options& options);

}  // namespace rdmatgt::daemon
