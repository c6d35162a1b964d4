#pragma once

#include <memory>
#include <set>
#include <string>

#include "base/async.h"
#include "cm/channel.h"
#include "target/access/quota.h"
#include "target/access/roster.h"

namespace rdmatgt::srp {

class Connection;

// One I/O thread's SRP connections.
class Engine {
 public:
  explicit Engine(access::Roster& roster);
  Engine(const Engine&) = delete;
  ~Engine();  // After shutdown() has ended, unless it never served.

  // Answers a login that came to the portal with that config::Portal::name().
  void serve(std::unique_ptr<cm::Request> request, const std::string& portal);
  // Closes every connection, rejects later logins, and ends when all connections are gone.
  Async<> shutdown();
  size_t connection_count() const { return connections_.size(); }

 private:
  Async<> run(std::unique_ptr<Connection> connection, std::unique_ptr<cm::Request> request,
              std::unique_ptr<access::Seat> seat);

  access::Roster& roster_;
  std::set<Connection*> connections_;
  bool stopping_ = false;
  Condition connection_ended_;
};

}  // namespace rdmatgt::srp
