#include "cm/verbs.h"

#include <fcntl.h>

namespace rdmatgt::cm {

void make_nonblocking(int fd) { CHECK(::fcntl(fd, F_SETFL, O_NONBLOCK) == 0); }

Result<EventChannel> open_event_channel() {
  EventChannel channel(rdma_create_event_channel());
  if (channel) {
    make_nonblocking(channel->fd);
    return channel;
  }
  const int code = errno;
  if (code == EMFILE || code == ENFILE || code == ENOMEM || code == EACCES) {
    return fail_errno(code, "cannot open /dev/infiniband/rdma_cm");
  }
  return tl::unexpected(
      Error{"this machine has no usable RDMA device: see that `rdma link` shows one, and that the "
            "module rdma_ucm and the package ibverbs-providers are there",
            ENODEV});
}

Result<CmId> create_id(rdma_event_channel& channel, rdma_port_space space) {
  rdma_cm_id* id = nullptr;
  if (rdma_create_id(&channel, &id, nullptr, space) != 0) {
    return fail_errno(errno, "cannot create a connection manager ID");
  }
  return CmId(id);
}

bool bind_to_any_port(rdma_cm_id& id, const IpAddress& address) {
  sockaddr_storage any_port = Endpoint{address, 0}.to_sockaddr();
  return rdma_bind_addr(&id, reinterpret_cast<sockaddr*>(&any_port)) == 0;
}

std::optional<CmEvent> next_event(rdma_event_channel& channel) {
  rdma_cm_event* event = nullptr;
  if (rdma_get_cm_event(&channel, &event) != 0) return std::nullopt;
  CmEvent copy{event->event, event->status, event->id, event->param.conn};
  // The private data has the same place in both members of the union.
  if (const auto* data = static_cast<const uint8_t*>(copy.parameters.private_data)) {
    copy.private_data.assign(data, data + copy.parameters.private_data_len);
  }
  copy.parameters.private_data = nullptr;
  rdma_ack_cm_event(event);
  return copy;
}

std::string device_name(const rdma_cm_id& id) { return ibv_get_device_name(id.verbs->device); }

Fabric fabric_of(const rdma_cm_id& id) {
  if (id.verbs->device->transport_type == IBV_TRANSPORT_IWARP) return Fabric::kIwarp;
  ibv_port_attr port{};
  const bool known = ibv_query_port(id.verbs, id.port_num, &port) == 0;
  return known && port.link_layer == IBV_LINK_LAYER_INFINIBAND ? Fabric::kInfiniBand
                                                               : Fabric::kRoce;
}

std::string explain(ibv_wc_status status) {
  switch (status) {
    case IBV_WC_RETRY_EXC_ERR:
      return "the initiator does not answer: it is down, or the path to it drops packets";
    case IBV_WC_RNR_RETRY_EXC_ERR: return "the initiator has no receive buffer posted";
    case IBV_WC_REM_ACCESS_ERR: return "the initiator refused access to the memory that it named";
    case IBV_WC_REM_INV_REQ_ERR: return "the initiator refused a request as invalid or too long";
    case IBV_WC_LOC_LEN_ERR:
      return "the initiator sent a message that is longer than a receive buffer";
    case IBV_WC_WR_FLUSH_ERR: return "flushed: the queue pair is in the error state";
    default: return ibv_wc_status_str(status);
  }
}

}  // namespace rdmatgt::cm
