#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "base/events.h"
#include "cm/listener.h"
#include "target/service/io_threads.h"

namespace rdmatgt::service {

struct PortalStatus {
  config::Portal config;
  cm::ListenState state;
};

// The listeners of the configured portals. Like Volumes, it changes by a draft and a commit.
class Portals {
 public:
  class Listening;
  using Draft = std::map<std::string, std::shared_ptr<Listening>>;

  Portals(EventLoop& loop, IoThreads& threads, EventSink& events)
      : loop_(loop), threads_(threads), events_(events) {}

  // Opens the portals that are new.
  Draft draft(const std::vector<config::Portal>& portals);
  // Those of a draft that cannot listen, unless only because of a portal that it removes.
  std::vector<PortalStatus> new_problems(const Draft& draft) const;
  void commit(Draft draft, std::shared_ptr<const access::Exports> exports);
  void close() { open_.clear(); }

  std::vector<PortalStatus> status() const;

 private:
  bool makes_room_for(const Listening& portal, const Draft& draft) const;

  EventLoop& loop_;
  IoThreads& threads_;
  EventSink& events_;
  std::shared_ptr<const access::Exports> exports_;
  Draft open_;
};

}  // namespace rdmatgt::service
