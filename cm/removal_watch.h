#pragma once

#include <map>
#include <memory>

#include "base/event_loop.h"
#include "cm/verbs.h"

namespace rdmatgt::cm {

// librdmacm opens each device that an ID touches, and does not close it when it is removed. With
// drivers that cannot take a device from its users, Soft-RoCE among them, `rdma link delete` would
// then wait until the process ends. This lets go of such a device in librdmacm's place.
class RemovalWatch {
 public:
  explicit RemovalWatch(EventLoop& loop) : loop_(loop) {}

  // From now on, also after that ID is gone.
  void cover_device_of(const rdma_cm_id& id);

 private:
  void take_events();

  EventLoop& loop_;
  EventChannel events_;
  // An idle ID on each device. It gets the event, and keeps the context valid until then.
  std::map<const ibv_context*, CmId> sentinels_;
  std::unique_ptr<Watch> watch_;
};

}  // namespace rdmatgt::cm
