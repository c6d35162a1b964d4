#include "target/iscsi/tcp/socket_stream.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>

#include <optional>

namespace rdmatgt::iscsi::tcp {
namespace {

Endpoint name_of(int socket, decltype(::getsockname) ask) {
  sockaddr_storage storage{};
  socklen_t length = sizeof storage;
  auto* address = reinterpret_cast<sockaddr*>(&storage);
  // A peer that has already gone has no name, and the first receive() says so.
  if (ask(socket, address, &length) != 0) return {};
  return Endpoint::from_sockaddr(address).value_or(Endpoint{});
}

ssize_t count_or_error(ssize_t result) {
  if (result >= 0) return result;
  return errno == EINTR ? -EAGAIN : -errno;
}

msghdr message_of(std::span<const iovec> parts) {
  return {.msg_iov = const_cast<iovec*>(parts.data()), .msg_iovlen = parts.size()};
}

class SocketStream final : public Stream {
 public:
  SocketStream(EventLoop& loop, UniqueFd socket)
      : loop_(loop),
        socket_(std::move(socket)),
        local_(name_of(socket_.get(), ::getsockname)),
        peer_(name_of(socket_.get(), ::getpeername)) {
    const int on = 1;  // Replies are batched before they reach the socket.
    ::setsockopt(socket_.get(), IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
  }

  void start(Handler& handler) override {
    watch_.emplace(loop_, socket_.get(), EPOLLIN, [&handler](uint32_t events) {
      if ((events & EPOLLOUT) != 0) handler.on_writable();
      if ((events & (EPOLLIN | EPOLLERR | EPOLLHUP)) != 0) handler.on_readable();
    });
  }

  void want(bool readable, bool writable) override {
    watch_->set_events((readable ? uint32_t{EPOLLIN} : 0) | (writable ? uint32_t{EPOLLOUT} : 0));
  }

  ssize_t receive(std::span<const iovec> parts) override {
    if (parts.size() == 1) {
      return count_or_error(::recv(socket_.get(), parts[0].iov_base, parts[0].iov_len, 0));
    }
    msghdr message = message_of(parts);
    return count_or_error(::recvmsg(socket_.get(), &message, 0));
  }

  ssize_t send(std::span<const iovec> parts) override {
    const msghdr message = message_of(parts);
    return count_or_error(::sendmsg(socket_.get(), &message, MSG_NOSIGNAL));
  }

  const Endpoint& local() const override { return local_; }
  const Endpoint& peer() const override { return peer_; }

 private:
  EventLoop& loop_;
  UniqueFd socket_;
  Endpoint local_;
  Endpoint peer_;
  std::optional<Watch> watch_;
};

}  // namespace

std::unique_ptr<Stream> make_socket_stream(EventLoop& loop, UniqueFd socket) {
  return std::make_unique<SocketStream>(loop, std::move(socket));
}

}  // namespace rdmatgt::iscsi::tcp
