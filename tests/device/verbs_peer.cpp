#include "tests/device/verbs_peer.h"

#include <poll.h>

#include <algorithm>

namespace rdmatgt::testing {
namespace {

constexpr uint32_t kSlots = 64;  // For receives, and as many for sends.
constexpr uint32_t kSlotBytes = 9 * kKiB;
constexpr int kTimeoutMs = 30'000;

}  // namespace

VerbsPeer::VerbsPeer(const Endpoint& target, const Options& options)
    : memory_(kMemoryBytes + 2 * kSlots * kSlotBytes),
      events_(cm::open_event_channel().value()),
      id_(cm::create_id(*events_, RDMA_PS_TCP).value()) {
  sockaddr_storage address = target.to_sockaddr();
  expect(rdma_resolve_addr(id_.get(), nullptr, reinterpret_cast<sockaddr*>(&address), kTimeoutMs),
         RDMA_CM_EVENT_ADDR_RESOLVED);
  expect(rdma_resolve_route(id_.get(), kTimeoutMs), RDMA_CM_EVENT_ROUTE_RESOLVED);

  region_.reset(
      ibv_reg_mr(id_->pd, memory_.data(), memory_.size(),
                 IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_READ | IBV_ACCESS_REMOTE_WRITE));
  cq_.reset(ibv_create_cq(id_->verbs, 2 * kSlots, nullptr, nullptr, 0));
  ibv_qp_init_attr shape{.send_cq = cq_.get(),
                         .recv_cq = cq_.get(),
                         .cap = {kSlots, kSlots, 1, 1, 0},
                         .qp_type = IBV_QPT_RC,
                         .sq_sig_all = 1};
  CHECK(region_ && cq_ && rdma_create_qp(id_.get(), id_->pd, &shape) == 0);
  qp_.reset(id_->qp);
  for (uint64_t i = 0; options.posts_receives && i < kSlots; ++i) post_receive(i);

  rdma_conn_param parameters{.private_data = options.private_data.data(),
                             .private_data_len = static_cast<uint8_t>(options.private_data.size()),
                             .responder_resources = options.responder_resources,
                             .initiator_depth = options.initiator_depth,
                             .flow_control = 1,
                             .retry_count = 2,
                             .rnr_retry_count = 7};
  CHECK(rdma_connect(id_.get(), &parameters) == 0);
}

void VerbsPeer::expect(int outcome, rdma_cm_event_type type) {
  pollfd ready{.fd = events_->fd, .events = POLLIN};
  CHECK(outcome == 0 && ::poll(&ready, 1, kTimeoutMs) == 1);
  CHECK(cm::next_event(*events_).value().type == type);
}

ibv_sge VerbsPeer::slot(uint64_t index, uint32_t bytes) const {
  return {reinterpret_cast<uintptr_t>(&memory_[kMemoryBytes + index * kSlotBytes]), bytes,
          region_->lkey};
}

void VerbsPeer::post_receive(uint64_t index) {
  ibv_sge piece = slot(index, kSlotBytes);
  ibv_recv_wr request{.wr_id = index, .sg_list = &piece, .num_sge = 1};
  ibv_recv_wr* refused = nullptr;
  CHECK(ibv_post_recv(qp_.get(), &request, &refused) == 0);
}

bool VerbsPeer::can_send() const { return sends_ - sends_done_ < kSlots / 2; }

void VerbsPeer::send(Bytes message) {
  const uint64_t index = kSlots + sends_++ % kSlots;
  std::ranges::copy(message, &memory_[kMemoryBytes + index * kSlotBytes]);
  ibv_sge piece = slot(index, message.size());
  ibv_send_wr request{.wr_id = index, .sg_list = &piece, .num_sge = 1, .opcode = IBV_WR_SEND};
  ibv_send_wr* refused = nullptr;
  CHECK(ibv_post_send(qp_.get(), &request, &refused) == 0);
}

void VerbsPeer::vanish() {
  ibv_qp_attr reset{.qp_state = IBV_QPS_RESET};
  CHECK(ibv_modify_qp(qp_.get(), &reset, IBV_QP_STATE) == 0);
}

cm::RemoteMemory VerbsPeer::remote(uint32_t offset) const {
  return {reinterpret_cast<uintptr_t>(memory_.data()) + offset, region_->rkey};
}

void VerbsPeer::pump() {
  for (ibv_wc done{}; ibv_poll_cq(cq_.get(), 1, &done) == 1;) {
    if (done.status != IBV_WC_SUCCESS) continue;
    if (done.wr_id >= kSlots) {
      ++sends_done_;
      continue;
    }
    const uint8_t* data = &memory_[kMemoryBytes + done.wr_id * kSlotBytes];
    inbox.emplace_back(data, data + done.byte_len);
    post_receive(done.wr_id);
  }
  while (auto event = cm::next_event(*events_)) {
    if (event->type == RDMA_CM_EVENT_ESTABLISHED) {
      reply = std::move(event);
    } else if (event->type == RDMA_CM_EVENT_REJECTED ||
               event->type == RDMA_CM_EVENT_CONNECT_ERROR) {
      rejection = std::move(event);
    } else if (event->type == RDMA_CM_EVENT_DEVICE_REMOVAL) {
      device_removed = true;
    } else if (event->type == RDMA_CM_EVENT_DISCONNECTED) {
      disconnected = true;
      disconnect();
    }
  }
}

}  // namespace rdmatgt::testing
