#pragma once

#include "cm/dump.h"
#include "cm/lane.h"

// The QP is in its thread's own context, so librdmacm cannot move it from state to state.
namespace rdmatgt::cm {

struct NewQueuePair {
  QueuePair qp;
  uint32_t inline_bytes = 0;
  uint32_t receive_queue_size = 0;  // 0 with an SRQ.
};

// In the state INIT, in which receives can be posted.
Result<NewQueuePair> create_queue_pair(Lane& lane, rdma_cm_id& id, void* context);
// Through RTR to RTS, with the depths of the REP.
Result<QpAttributes> make_ready(ibv_qp& qp, rdma_cm_id& id, const Parameters& reply);

}  // namespace rdmatgt::cm
