#pragma once

#include <string>

namespace rdmatgt::cli {

struct DiscoverOptions {
  std::string address;  // "192.0.2.1", "192.0.2.1:5555", "2001:db8::1" or "[2001:db8::1]:5555"
  bool connect = false;
  bool json = false;
};

// `rdmatgt discover`. It needs no daemon on this machine. Prints its results and its errors, and
// returns the exit status.
int discover(const DiscoverOptions& options);

}  // namespace rdmatgt::cli
