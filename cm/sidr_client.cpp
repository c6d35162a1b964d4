#include "cm/sidr_client.h"

#include <endian.h>
#include <poll.h>

#include "cm/listener.h"
#include "cm/verbs.h"

namespace rdmatgt::cm {
namespace {

// Waits for the event that ends a call which returned `outcome`.
Result<CmEvent> await(int outcome, rdma_event_channel& channel, rdma_cm_event_type wanted,
                      int timeout_ms) {
  if (outcome != 0) return tl::unexpected(Error{errno_text(errno), errno});
  pollfd ready{.fd = channel.fd, .events = POLLIN};
  ::poll(&ready, 1, timeout_ms);
  std::optional<CmEvent> event = next_event(channel);
  if (event && event->type == wanted) return std::move(*event);
  // A positive status is that of a SIDR REP.
  const int code = !event ? ETIMEDOUT : event->status < 0 ? -event->status : ECONNREFUSED;
  return tl::unexpected(Error{errno_text(code), code});
}

Result<LocalPort> find_route(rdma_cm_id& id, const Endpoint& peer, int timeout_ms) {
  sockaddr_storage address = peer.to_sockaddr();
  auto step =
      await(rdma_resolve_addr(&id, nullptr, reinterpret_cast<sockaddr*>(&address), timeout_ms),
            *id.channel, RDMA_CM_EVENT_ADDR_RESOLVED, timeout_ms);
  if (step) {
    step = await(rdma_resolve_route(&id, timeout_ms), *id.channel, RDMA_CM_EVENT_ROUTE_RESOLVED,
                 timeout_ms);
  }
  if (!step) {
    return fail_errno(step.error().code, "no RDMA device of this machine reaches {}",
                      peer.address.to_string());
  }
  if (fabric_of(id) == Fabric::kIwarp) {
    return fail("{} is an iWARP device, and iWARP has no service ID resolution", device_name(id));
  }
  ibv_gid gid{};
  if (ibv_query_gid(id.verbs, id.port_num, 0, &gid) != 0) {
    return fail_errno(errno, "cannot read the GID of {}", device_name(id));
  }
  const auto local = Endpoint::from_sockaddr(&id.route.addr.src_addr);
  return LocalPort{device_name(id), id.port_num, be64toh(gid.global.interface_id),
                   local.value_or(Endpoint{}).address};
}

}  // namespace

Result<SidrReply> resolve_service(const Endpoint& peer,
                                  const std::function<ByteVector(const LocalPort&)>& request,
                                  std::chrono::milliseconds timeout) {
  const auto timeout_ms = static_cast<int>(timeout.count());
  const auto channel = open_event_channel();
  if (!channel) return pass_on(channel);
  const auto id = create_id(**channel, RDMA_PS_UDP);
  if (!id) return pass_on(id);
  auto local = find_route(**id, peer, timeout_ms);
  if (!local) return pass_on(local);

  const ByteVector data = request(*local);
  CHECK(data.size() <= kSidrRequestBytesMax);
  rdma_conn_param parameters{.private_data = data.data(),
                             .private_data_len = static_cast<uint8_t>(data.size())};
  auto reply =
      await(rdma_connect(id->get(), &parameters), **channel, RDMA_CM_EVENT_ESTABLISHED, timeout_ms);
  if (!reply) return fail_errno(reply.error().code, "nothing answers at {}", peer.to_string());
  return SidrReply{std::move(*local), std::move(reply->private_data)};
}

}  // namespace rdmatgt::cm
