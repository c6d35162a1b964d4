#pragma once

#include <sys/types.h>

#include <string>
#include <vector>

#include "base/result.h"
#include "base/unique_fd.h"

namespace rdmatgt::api {

constexpr std::string_view kDefaultSocket = "/run/rdmatgt/control.sock";

// Where a daemon is.
struct Address {
  std::string socket;  // Empty: the default.
  std::string host;    // A destination for ssh. Empty: this machine.
};

// The arguments of the ssh that runs `rdmatgt proxy` at the address.
std::vector<std::string> ssh_command(const Address& address);

// A stream of bytes to a daemon. Opening it does not wait for the daemon.
class Connection {
 public:
  static Result<Connection> open(const Address& address);
  // To the standard input and output of a command. Its errors go to ours.
  static Result<Connection> spawn(std::vector<std::string> command);

  Connection(Connection&& other) noexcept;
  // Ends the command, if there is one.
  ~Connection();

  // A non-blocking socket, in both cases.
  int fd() const { return fd_.get(); }

 private:
  Connection(UniqueFd fd, pid_t child) : fd_(std::move(fd)), child_(child) {}

  UniqueFd fd_;
  pid_t child_ = 0;
};

}  // namespace rdmatgt::api
