#pragma once

#include <infiniband/ib.h>

#include <functional>
#include <memory>
#include <variant>

#include "cm/address_monitor.h"
#include "cm/listener.h"
#include "cm/removal_watch.h"
#include "cm/verbs.h"

namespace rdmatgt::cm {

// Keeps one ID listening on one address, for as long as that is possible.
class Binding {
 public:
  using Address = std::variant<Endpoint, sockaddr_ib>;
  // Must destroy the ID, or move it to another event channel, before it returns.
  using OnRequest = std::function<void(CmId id, CmEvent event)>;

  Binding(EventLoop& loop, Address address, rdma_port_space space, OnRequest on_request,
          StateChanged changed);
  Binding(const Binding&) = delete;

  const ListenState& state() const { return state_; }
  const rdma_cm_id* id() const { return id_.get(); }  // Null unless it listens.

 private:
  ListenState listen();
  Result<> try_to_listen();
  bool can_bind_any_port();
  void listen_again();
  void stop();
  void take_events();
  void check_address();
  void set_state(ListenState state);

  EventLoop& loop_;
  const Address address_;
  const rdma_port_space space_;
  OnRequest on_request_;
  StateChanged changed_;
  ListenState state_;
  unsigned interface_ = 0;
  EventChannel events_;
  CmId id_;
  std::unique_ptr<Watch> watch_;
  std::unique_ptr<AddressMonitor> monitor_;
  RemovalWatch removals_;
  Timer retry_;
};

}  // namespace rdmatgt::cm
