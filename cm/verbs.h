#pragma once

#include <infiniband/verbs.h>
#include <rdma/rdma_cma.h>

#include <memory>
#include <optional>
#include <string>

#include "base/bytes.h"
#include "base/result.h"
#include "cm/channel.h"

// Owners for the objects of libibverbs and librdmacm. Only cm/ includes this.
namespace rdmatgt::cm {

// Destruction fails once a device is gone, and then the kernel has freed the object already.
template <auto Destroy>
struct Destroyer {
  template <class T>
  void operator()(T* object) const noexcept {
    Destroy(object);
  }
};

template <class T, auto Destroy>
using Owned = std::unique_ptr<T, Destroyer<Destroy>>;

using Context = Owned<ibv_context, ibv_close_device>;
using ProtectionDomain = Owned<ibv_pd, ibv_dealloc_pd>;
using MemoryRegion = Owned<ibv_mr, ibv_dereg_mr>;
using CompletionChannel = Owned<ibv_comp_channel, ibv_destroy_comp_channel>;
using CompletionQueue = Owned<ibv_cq, ibv_destroy_cq>;
using SharedReceiveQueue = Owned<ibv_srq, ibv_destroy_srq>;
using QueuePair = Owned<ibv_qp, ibv_destroy_qp>;
using EventChannel = Owned<rdma_event_channel, rdma_destroy_event_channel>;
using CmId = Owned<rdma_cm_id, rdma_destroy_id>;

// A copy of an event that has been acknowledged, so that its ID can be destroyed at any time.
struct CmEvent {
  rdma_cm_event_type type{};
  int status = 0;
  rdma_cm_id* id = nullptr;
  rdma_conn_param parameters{};  // Without the private data; not for SIDR.
  ByteVector private_data;
};

void make_nonblocking(int fd);
// It does not block.
Result<EventChannel> open_event_channel();
Result<CmId> create_id(rdma_event_channel& channel, rdma_port_space space);
bool bind_to_any_port(rdma_cm_id& id, const IpAddress& address);
std::optional<CmEvent> next_event(rdma_event_channel& channel);

// The ID must be bound to a device.
std::string device_name(const rdma_cm_id& id);
Fabric fabric_of(const rdma_cm_id& id);

// The status of a work completion, with its likely cause.
std::string explain(ibv_wc_status status);

}  // namespace rdmatgt::cm
