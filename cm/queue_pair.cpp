#include "cm/queue_pair.h"

#include <algorithm>

#include "cm/send_queue.h"

namespace rdmatgt::cm {
namespace {

// 0.64 ms. The connection manager's choice is 655 ms.
constexpr uint8_t kRnrTimer = 12;

// Applies the attributes that the connection manager has for a state, and returns them.
Result<ibv_qp_attr> enter(ibv_qp& qp, rdma_cm_id& id, ibv_qp_state state,
                          const Parameters& reply = {}) {
  ibv_qp_attr attributes{.qp_state = state};
  int mask = 0;
  if (rdma_init_qp_attr(&id, &attributes, &mask) != 0) {
    return fail_errno(errno, "the connection request is no longer valid");
  }
  if (state == IBV_QPS_RTR) {
    attributes.max_dest_rd_atomic = reply.responder_resources;
    attributes.min_rnr_timer = kRnrTimer;
  } else if (state == IBV_QPS_RTS) {
    attributes.max_rd_atomic = reply.initiator_depth;
  }
  if (const int code = ibv_modify_qp(&qp, &attributes, mask); code != 0) {
    return fail_errno(code, "cannot bring a queue pair to the state {}",
                      state == IBV_QPS_INIT  ? "INIT"
                      : state == IBV_QPS_RTR ? "RTR"
                                             : "RTS");
  }
  return attributes;
}

}  // namespace

Result<NewQueuePair> create_queue_pair(Lane& lane, rdma_cm_id& id, void* context) {
  Device& device = lane.device();
  NewQueuePair made;
  if (lane.srq() == nullptr) {
    made.receive_queue_size = std::min<uint32_t>(kReceivesMax, device.limits().max_qp_wr);
  }
  // No query tells how much a device can send inline.
  for (const uint32_t inline_bytes : {Operation::kInlineBytesMax, 80U, 48U, 0U}) {
    ibv_qp_init_attr shape{.qp_context = context,
                           .send_cq = &lane.cq(),
                           .recv_cq = &lane.cq(),
                           .srq = lane.srq(),
                           .cap = {.max_send_wr = lane.send_queue_size(),
                                   .max_recv_wr = made.receive_queue_size,
                                   .max_send_sge = 1,
                                   .max_recv_sge = 1,
                                   .max_inline_data = inline_bytes},
                           .qp_type = IBV_QPT_RC};
    made.qp.reset(ibv_create_qp(&device.domain(), &shape));
    made.inline_bytes = inline_bytes;
    if (made.qp) break;
  }
  if (!made.qp) return fail_errno(errno, "cannot create a queue pair on {}", device.name());
  if (const auto done = enter(*made.qp, id, IBV_QPS_INIT); !done) return pass_on(done);
  return made;
}

Result<QpAttributes> make_ready(ibv_qp& qp, rdma_cm_id& id, const Parameters& reply) {
  const auto receiving = enter(qp, id, IBV_QPS_RTR, reply);
  if (!receiving) return pass_on(receiving);
  const auto sending = enter(qp, id, IBV_QPS_RTS, reply);
  if (!sending) return pass_on(sending);
  return QpAttributes{.peer_qpn = receiving->dest_qp_num,
                      .first_send_psn = sending->sq_psn & 0xffffff,
                      .first_receive_psn = receiving->rq_psn & 0xffffff,
                      .mtu_bytes = 128U << receiving->path_mtu,
                      .ack_timeout = sending->timeout,
                      .retry_count = sending->retry_cnt,
                      .rnr_retry_count = sending->rnr_retry,
                      .min_rnr_timer = receiving->min_rnr_timer,
                      .reads_out_max = reply.initiator_depth,
                      .reads_in_max = reply.responder_resources};
}

}  // namespace rdmatgt::cm
