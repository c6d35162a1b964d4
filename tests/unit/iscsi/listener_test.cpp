#include "target/iscsi/tcp/listener.h"

#include <gtest/gtest.h>
#include <sys/resource.h>

#include "target/iscsi/tcp/socket_stream.h"

namespace rdmatgt::iscsi::tcp {
namespace {

// Real sockets, on loopback.
class Listening : public ::testing::Test {
 protected:
  std::unique_ptr<Listener> listen(uint16_t port) {
    return std::make_unique<Listener>(
        *loop, Endpoint{*IpAddress::parse("127.0.0.1"), port},
        [this](UniqueFd socket) {
          accepted = std::move(socket);
          loop->stop();
        },
        [this] { loop->stop(); });
  }

  static UniqueFd dial(const Listener& listener) {
    UniqueFd socket(::socket(AF_INET, SOCK_STREAM, 0));
    const sockaddr_storage address = listener.endpoint().to_sockaddr();
    EXPECT_EQ(::connect(socket.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address),
              0);
    return socket;
  }

  std::unique_ptr<EventLoop> loop = EventLoop::create({.use_io_uring = false}).value();
  UniqueFd accepted;
};

TEST_F(Listening, WaitsForItsPortAndSaysWhy) {
  auto first = listen(0);
  const auto second = listen(first->endpoint().port);
  EXPECT_FALSE(second->listening());
  EXPECT_EQ(second->problem_code(), EADDRINUSE);
  EXPECT_NE(second->problem().find(first->endpoint().to_string()), std::string::npos);
  first.reset();
  loop->run();
  EXPECT_TRUE(second->listening());
  EXPECT_EQ(second->problem(), "");
}

TEST_F(Listening, OutlastsALackOfDescriptors) {
  const auto listener = listen(0);
  const UniqueFd client = dial(*listener);
  // UBSan needs a pipe to check a type that it has not seen, so it sees a complaint made first.
  ASSERT_NE(listen(listener->endpoint().port)->problem(), "");
  rlimit usual{};
  ASSERT_EQ(::getrlimit(RLIMIT_NOFILE, &usual), 0);
  const rlimit none{0, usual.rlim_max};
  ASSERT_EQ(::setrlimit(RLIMIT_NOFILE, &none), 0);
  loop->run();
  ASSERT_EQ(::setrlimit(RLIMIT_NOFILE, &usual), 0);
  EXPECT_EQ(listener->problem_code(), EMFILE);
  loop->run();
  EXPECT_TRUE(accepted);
  EXPECT_EQ(listener->problem(), "");
}

TEST_F(Listening, ItsSocketsNeitherBlockNorRaiseSignals) {
  const auto listener = listen(0);
  UniqueFd client = dial(*listener);
  loop->run();
  const auto stream = make_socket_stream(*loop, std::move(accepted));
  EXPECT_EQ(stream->local(), listener->endpoint());
  EXPECT_TRUE(stream->peer().address.is_loopback());

  char byte = 0;
  const std::array parts = {iovec{&byte, 1}};
  EXPECT_EQ(stream->receive(parts), -EAGAIN);
  client.reset();
  while (stream->send(parts) != -EPIPE) {
  }
}

}  // namespace
}  // namespace rdmatgt::iscsi::tcp
