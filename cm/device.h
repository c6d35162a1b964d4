#pragma once

#include <memory>
#include <string>

#include "cm/resources.h"

namespace rdmatgt::cm {

// One I/O thread's own context on an adapter. librdmacm's context is shared by all threads; with
// its own, a thread gets the asynchronous events of its own queues only, and its own doorbells.
class Device : public ListHook<>, public std::enable_shared_from_this<Device> {
 public:
  static Result<std::shared_ptr<Device>> open(Resources& resources, ibv_device& adapter);
  Device(const Device&) = delete;
  ~Device();

  Resources& resources() const { return resources_; }
  const std::string& name() const { return name_; }
  ibv_context& context() const { return *context_; }
  ibv_pd& domain() const { return *domain_; }
  ibv_comp_channel& completion_channel() const { return *completion_channel_; }
  const ibv_device_attr& limits() const { return limits_; }
  bool has_srq() const;
  bool is_iwarp() const { return context_->device->transport_type == IBV_TRANSPORT_IWARP; }
  // Soft-RoCE or siw, whose work is done by the CPUs.
  bool is_software() const { return software_; }
  bool failed() const { return failed_; }
  List<Lane, Device>& lanes() { return lanes_; }
  const List<Lane, Device>& lanes() const { return lanes_; }

  Result<MemoryRegion> register_memory(MutableBytes memory, int access);
  // Registers a slab at its first use.
  Result<uint32_t> local_key(Slab& slab) {
    if (const void* region = slab.registration(this)) {
      return static_cast<const ibv_mr*>(region)->lkey;
    }
    return register_slab(slab);
  }

  // Closes every connection, and takes no more.
  void abandon(const std::string& reason);

 private:
  Device(Resources& resources, Context context);
  Result<> set_up();
  Result<uint32_t> register_slab(Slab& slab);
  void take_completion_event();
  void take_async_event();
  void dispatch(const ibv_async_event& event);

  Resources& resources_;
  Context context_;
  const std::string name_;
  ibv_device_attr limits_{};
  bool software_ = false;
  bool failed_ = false;
  ProtectionDomain domain_;
  CompletionChannel completion_channel_;
  std::unique_ptr<Watch> completion_watch_;
  std::unique_ptr<Watch> async_watch_;
  List<Lane, Device> lanes_;
};

}  // namespace rdmatgt::cm
