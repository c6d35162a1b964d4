#include "cli/proxy.h"

#include <poll.h>
#include <sys/socket.h>

#include <array>
#include <atomic>
#include <csignal>
#include <memory>
#include <thread>

#include "cli/command.h"

namespace rdmatgt::cli {
namespace {

// Whether a call that has just failed is worth another try, once its descriptor is ready.
bool wait_to_retry(int fd, short events) {
  if (errno != EAGAIN && errno != EINTR) return false;
  pollfd watch{.fd = fd, .events = events};
  ::poll(&watch, 1, -1);
  return true;
}

// Until either side ends.
void copy(int from, int to) {
  std::array<char, 64 << 10> buffer;
  while (true) {
    const ssize_t count = ::read(from, buffer.data(), buffer.size());
    if (count == 0 || (count < 0 && !wait_to_retry(from, POLLIN))) return;
    for (ssize_t done = 0; done < count;) {
      const ssize_t written = ::write(to, &buffer[done], count - done);
      if (written < 0 && !wait_to_retry(to, POLLOUT)) return;
      if (written > 0) done += written;
    }
  }
}

struct Link {
  explicit Link(api::Connection opened) : connection(std::move(opened)) {}
  api::Connection connection;
  std::atomic<bool> input_ended = false;
};

}  // namespace

Result<int> proxy(const api::Address& address) {
  auto connection = api::Connection::open(address);
  if (!connection) return pass_on(connection);
  std::signal(SIGPIPE, SIG_IGN);
  // A thread for each direction, so that a full pipe in one never holds up the other. The reader
  // of standard input cannot be woken, so it ends with the process.
  const auto link = std::make_shared<Link>(std::move(*connection));
  std::thread([link] {
    copy(STDIN_FILENO, link->connection.fd());
    link->input_ended = true;
    ::shutdown(link->connection.fd(), SHUT_WR);
  }).detach();
  copy(link->connection.fd(), STDOUT_FILENO);
  return link->input_ended ? kDone : kFailed;
}

}  // namespace rdmatgt::cli
