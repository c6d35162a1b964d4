#pragma once

#include <deque>
#include <memory>

#include "tests/sim/request.h"
#include "tests/sim/server.h"
#include "tests/support/fake_channel.h"

namespace rdmatgt::sim {

// The initiator's end of one connection. It logs in by itself, and holds the target to the
// transport's rules.
class Link {
 public:
  struct Setting {
    World& world;
    Server& server;
    size_t host;
    size_t port;
  };

  virtual ~Link() = default;

  // Moves a little in one direction or the other. False if nothing waits to move.
  virtual bool progress() = 0;
  virtual bool has_room() const = 0;
  virtual void send(const std::shared_ptr<Request>& request) = 0;
  // The request is over, and the host takes its memory back.
  virtual void forget(uint32_t tag) = 0;
  virtual void log_out() = 0;
  // Tells the target that the connection is gone.
  virtual void cut() = 0;
  // Whether the target has refused or closed it.
  virtual bool ended() const = 0;
  // Whether the target has let go of it, so that it may be destroyed.
  virtual bool released() const = 0;
  // Whether the initiator has all the credits, or the whole window, that it began with.
  virtual bool has_full_allowance() const = 0;

  bool logged_in = false;
  std::deque<Answer> answers;
};

// `joins` adds a channel in place of replacing the others.
std::unique_ptr<Link> make_srp_link(const Link::Setting& setting, bool joins);
std::unique_ptr<Link> make_iser_link(const Link::Setting& setting);
std::unique_ptr<Link> make_tcp_link(const Link::Setting& setting);

ByteVector joined(Bytes first, Bytes second = {});
scsi::Sense sense_in(Bytes fixed_format);
// Cuts off the end of a host's buffer, which the target says that it has left as it was: zero.
void drop_residual(Answer& answer, size_t residual);

// An RDMA connection whose messages and operations take their time.
class RdmaWire {
 public:
  RdmaWire(const Link::Setting& setting, config::Protocol protocol, Bytes private_data);

  testing::FakePeer& peer() { return peer_; }
  void send(ByteVector message) { outgoing_.push_back(std::move(message)); }
  bool progress();
  bool ended() const { return peer_.rejected() || (peer_.accepted() && !peer_.connected()); }
  bool released() const { return ended() && !peer_.channel_exists(); }

 private:
  World& world_;
  size_t thread_;
  testing::FakePeer peer_;
  std::deque<ByteVector> outgoing_;
};

}  // namespace rdmatgt::sim
