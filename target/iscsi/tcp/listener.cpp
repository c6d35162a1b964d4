#include "target/iscsi/tcp/listener.h"

#include <netinet/in.h>
#include <sys/socket.h>

namespace rdmatgt::iscsi::tcp {
namespace {

constexpr Duration kListenRetry = std::chrono::seconds(1);
constexpr Duration kAcceptRetry = std::chrono::milliseconds(100);
constexpr int kAcceptsPerPass = 64;

tl::unexpected<Error> cannot_listen(const Endpoint& endpoint, int code) {
  auto failure = fail_errno(code, "cannot listen on {}", endpoint.to_string());
  std::string& message = failure.value().message;
  if (code == EADDRNOTAVAIL) message += "; waiting for an interface to get this address";
  if (code == EADDRINUSE) message += "; stop the program that has the port, or choose another";
  if (code == EACCES) message += "; a port below 1024 needs CAP_NET_BIND_SERVICE";
  return failure;
}

bool is_shortage(int code) {
  return code == EMFILE || code == ENFILE || code == ENOBUFS || code == ENOMEM;
}

}  // namespace

Listener::Listener(EventLoop& loop, Endpoint endpoint, std::function<void(UniqueFd)> on_socket,
                   std::function<void()> on_change)
    : loop_(loop),
      endpoint_(std::move(endpoint)),
      on_socket_(std::move(on_socket)),
      retry_timer_(loop, [this] { retry(); }) {
  retry();
  on_change_ = std::move(on_change);
}

Result<> Listener::listen() {
  sockaddr_storage storage = endpoint_.to_sockaddr();
  auto* address = reinterpret_cast<sockaddr*>(&storage);
  socklen_t length = sizeof storage;
  UniqueFd socket(::socket(storage.ss_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
  if (!socket) return cannot_listen(endpoint_, errno);

  const int on = 1;
  ::setsockopt(socket.get(), SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
  // "::" and "0.0.0.0" are two portals.
  if (storage.ss_family == AF_INET6) {
    ::setsockopt(socket.get(), IPPROTO_IPV6, IPV6_V6ONLY, &on, sizeof on);
  }
  if (::bind(socket.get(), address, length) != 0 || ::listen(socket.get(), SOMAXCONN) != 0 ||
      ::getsockname(socket.get(), address, &length) != 0) {
    return cannot_listen(endpoint_, errno);
  }
  endpoint_.port = Endpoint::from_sockaddr(address)->port;
  socket_ = std::move(socket);
  watch_.emplace(loop_, socket_.get(), EPOLLIN, [this](uint32_t) { accept_waiting(); });
  return {};
}

void Listener::retry() {
  if (listening()) return watch_->set_events(EPOLLIN);
  const Result<> result = listen();
  if (!result) retry_timer_.arm(kListenRetry);
  set_problem(result ? Error{} : result.error());
}

void Listener::accept_waiting() {
  for (int count = 0; count < kAcceptsPerPass; ++count) {
    UniqueFd socket(::accept4(socket_.get(), nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC));
    if (socket) {
      on_socket_(std::move(socket));
    } else if (const int code = errno; is_shortage(code)) {
      // The connection stays in the backlog, and would wake the loop without end.
      watch_->set_events(0);
      retry_timer_.arm(kAcceptRetry);
      return set_problem({fmt::format("cannot accept on {}: {}; check the limit on open files",
                                      endpoint_.to_string(), errno_text(code)),
                          code});
    } else if (code == EAGAIN) {
      break;
    }
  }
  set_problem({});
}

void Listener::set_problem(Error problem) {
  if (problem.message == problem_.message) return;
  problem_ = std::move(problem);
  if (on_change_) on_change_();
}

}  // namespace rdmatgt::iscsi::tcp
