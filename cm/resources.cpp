#include "cm/resources.h"

#include <atomic>

#include "cm/device.h"
#include "cm/lane.h"

namespace rdmatgt::cm {

uint64_t next_object_id() {
  static std::atomic<uint64_t> last = 0;
  return ++last;
}

Resources::Resources(EventLoop& owner, BufferPool& pool, Engine::Options settings)
    : loop(owner), buffers(pool), options(std::move(settings)) {}

Resources::~Resources() { CHECK(devices_.empty()); }

Result<std::shared_ptr<Device>> Resources::open(ibv_device& adapter) {
  for (Device& device : devices_) {
    if (device.context().device == &adapter && !device.failed()) return device.shared_from_this();
  }
  auto device = Device::open(*this, adapter);
  if (device) devices_.push_back(**device);
  return device;
}

Result<std::shared_ptr<Lane>> Resources::lane_for(ibv_device& adapter, bool want_srq,
                                                  uint32_t message_bytes) {
  auto device = open(adapter);
  if (!device) return pass_on(device);
  const bool with_srq = want_srq && (*device)->has_srq();
  for (Lane& lane : (*device)->lanes()) {
    const bool alike = (lane.srq() != nullptr) == with_srq && lane.message_bytes() == message_bytes;
    if (alike && lane.has_room()) return lane.shared_from_this();
  }
  return Lane::create(std::move(*device), with_srq, message_bytes);
}

Dump Resources::dump() const {
  Dump dump{.counters = counters};
  for (const Device& device : devices_) {
    for (const Lane& lane : device.lanes()) lane.add_to(dump);
  }
  return dump;
}

}  // namespace rdmatgt::cm
