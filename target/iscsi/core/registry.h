#pragma once

#include <list>
#include <map>
#include <memory>

#include "target/access/roster.h"
#include "target/iscsi/core/connection.h"
#include "target/iscsi/core/shared.h"

namespace rdmatgt::iscsi {

// Owns one thread's connections, and limits those that have no normal session.
class Registry {
 public:
  Registry(access::Roster& roster, Shared& shared) : roster_(roster), shared_(shared) {}
  ~Registry() { CHECK(connections_.empty()); }

  access::Roster& roster() { return roster_; }
  Shared& shared() { return shared_; }
  size_t size() const { return connections_.size(); }

  void add(std::unique_ptr<Datamover> mover, Peer peer);
  // The connection counts against the limit no longer. Later calls do nothing.
  void leave_lobby(Connection& connection);
  void destroy(Connection& connection);
  Async<> shutdown();

 private:
  void evict();

  access::Roster& roster_;
  Shared& shared_;
  std::map<Connection*, std::unique_ptr<Connection>> connections_;
  // By address, oldest first.
  std::map<std::optional<IpAddress>, std::list<Connection*>> lobby_;
  size_t lobby_size_ = 0;
  bool stopping_ = false;
  Condition departure_;
};

}  // namespace rdmatgt::iscsi
