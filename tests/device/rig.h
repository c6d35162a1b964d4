#pragma once

#include <gtest/gtest.h>

#include <deque>
#include <list>

#include "cm/listener.h"
#include "tests/device/verbs_peer.h"

// A listener, an engine and their clients on one thread, at the address in $LAB_ADDR.
namespace rdmatgt::cm {

using testing::VerbsPeer;

// The target's end of a connection.
struct Served final : Channel::Handler, Completion {
  void on_message(Bytes message) override { inbox.emplace_back(message.begin(), message.end()); }
  void on_closing(const std::string& why) override { reason = why; }
  void on_closed() override { channel.reset(); }
  void on_completion(bool ok) override { ++(ok ? succeeded : failed); }

  std::unique_ptr<Channel> channel;
  VerbsPeer* peer = nullptr;
  std::deque<ByteVector> inbox;
  std::string reason;
  unsigned succeeded = 0;
  unsigned failed = 0;
};

class Rig : public ::testing::Test {
 protected:
  Rig();
  ~Rig() override;

  // Uses the two sets of options below.
  void start();
  // Runs the loop and the peers. False if the condition has not held after a long time.
  [[nodiscard]] bool until(const std::function<bool()>& condition);
  VerbsPeer& dial(const VerbsPeer::Options& options = {});
  std::unique_ptr<Request> next_request();
  Served& accept(Request& request, VerbsPeer& peer, uint32_t receives = 32);
  // Ends once the connection is established.
  Served& connect(const VerbsPeer::Options& options = {});
  Buffer filled(uint32_t bytes);

  Engine::Options engine_options;
  Listener::Options listener_options;
  std::unique_ptr<EventLoop> loop = EventLoop::create({.use_io_uring = false}).value();
  BufferPool pool;
  std::optional<Engine> engine;
  std::optional<Listener> listener;
  std::deque<std::unique_ptr<Request>> requests;
  std::list<Served> served;
  std::list<VerbsPeer> peers;
};

}  // namespace rdmatgt::cm
