#pragma once

#include <memory>

#include "base/list.h"
#include "cm/engine.h"
#include "cm/verbs.h"

namespace rdmatgt::cm {

class Device;
class Lane;

// What the connections of one I/O thread share. Connections own their lane, and lanes their
// device, so each goes with its last user.
class Resources {
 public:
  Resources(EventLoop& owner, BufferPool& pool, Engine::Options settings);
  ~Resources();

  // A lane with room for one more connection. It has an SRQ if one is wanted and can be had.
  Result<std::shared_ptr<Lane>> lane_for(ibv_device& adapter, bool want_srq,
                                         uint32_t message_bytes);
  Dump dump() const;

  EventLoop& loop;
  BufferPool& buffers;
  const Engine::Options options;
  Counters counters;

 private:
  Result<std::shared_ptr<Device>> open(ibv_device& adapter);

  List<Device> devices_;
};

// Unique in the process.
uint64_t next_object_id();

}  // namespace rdmatgt::cm
