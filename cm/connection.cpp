#include "cm/connection.h"

#include <algorithm>

#include "cm/listener.h"
#include "cm/queue_pair.h"

namespace rdmatgt::cm {
namespace {

// Far more than any peer that keeps to its credits can cause.
constexpr uint64_t kOperationsMax = 32768;
constexpr int kChecksPerDeadline = 3;
// How long a QP in the error state may take to give back the buffers that it took from an SRQ.
// Soft-RoCE in Linux 6.1 and siw never say when it has.
constexpr Duration kHardwareFlushTime = std::chrono::milliseconds(500);
constexpr Duration kSoftwareFlushTime = std::chrono::milliseconds(10);
constexpr Duration kRtuTime = std::chrono::seconds(1);

Result<Parameters> settle_reply(const Handshake& handshake, const Lane& lane) {
  Parameters reply = handshake.reply;
  if (const Result<> valid = validate(reply); !valid) return pass_on(valid);
  reply.srq = lane.srq() != nullptr;
  reply.initiator_depth = std::min(reply.initiator_depth, handshake.request.responder_resources);
  const ibv_device_attr& limits = lane.device().limits();
  if (reply.initiator_depth > limits.max_qp_init_rd_atom) {
    return fail("initiator_depth is {}, but {} allows at most {}", reply.initiator_depth,
                handshake.device, limits.max_qp_init_rd_atom);
  }
  if (reply.responder_resources > limits.max_qp_rd_atom) {
    return fail("responder_resources is {}, but {} allows at most {}", reply.responder_resources,
                handshake.device, limits.max_qp_rd_atom);
  }
  return reply;
}

}  // namespace

Result<std::unique_ptr<Channel>> Connection::accept(Resources& resources, Arrival& arrival,
                                                    Bytes private_data, uint32_t receives,
                                                    Handler& handler) {
  if (private_data.size() > kReplyDataBytesMax) {
    return fail("a REP carries at most {} bytes of private data, not {}", kReplyDataBytesMax,
                private_data.size());
  }
  Handshake handshake = arrival.handshake;
  auto lane = resources.lane_for(*arrival.id->verbs->device, handshake.reply.srq,
                                 handshake.message_bytes_max);
  if (!lane) return pass_on(lane);
  const auto reply = settle_reply(handshake, **lane);
  if (!reply) return pass_on(reply);
  handshake.reply = *reply;
  handshake.reply_data.assign(private_data.begin(), private_data.end());

  std::unique_ptr<Connection> made(new Connection(std::move(*lane), std::move(handshake), handler));
  if (const Result<> done = made->answer(*arrival.id, receives); !done) return pass_on(done);
  made->events_ = std::move(arrival.events);
  made->cm_id_ = std::move(arrival.id);
  made->watch_ = std::make_unique<Watch>(resources.loop, made->events_->fd, EPOLLIN,
                                         [self = made.get()](uint32_t) { self->take_cm_events(); });
  made->progress_check_.arm(resources.options.progress_deadline / kChecksPerDeadline);
  ++resources.counters.connections;
  return made;
}

Connection::Connection(std::shared_ptr<Lane> lane, Handshake handshake, Handler& handler)
    : resources_(lane->device().resources()),
      handler_(handler),
      handshake_(std::move(handshake)),
      lane_(std::move(lane)),
      sends_(lane_->send_queue_size()),
      doorbell_(resources_.loop, [this] { ring_doorbell(); }),
      teardown_(resources_.loop, [this] { begin_teardown(); }),
      progress_check_(resources_.loop, [this] { check_progress(); }),
      flush_wait_(resources_.loop, [this] { end_teardown(); }) {}

Connection::~Connection() {
  if (!lane_) return;
  // Its completions may still be in the CQ, and must not meet a new QP with the same number.
  if (cm_id_) lane_->retire();
  release();
}

Result<> Connection::answer(rdma_cm_id& id, uint32_t receives) {
  auto made = create_queue_pair(*lane_, id, this);
  if (!made) return pass_on(made);
  qp_ = std::move(made->qp);
  qpn_ = qp_->qp_num;
  inline_bytes_ = made->inline_bytes;
  lane_->attach(qpn_, *this);
  if (lane_->srq() == nullptr) {
    own_receives_.emplace(lane_->device(), qp_.get(), made->receive_queue_size,
                          lane_->message_bytes());
  }
  // Data can arrive before the connection is known to be established.
  if (Result<> reserved = reserve_receives(receives); !reserved) return reserved;

  const Parameters& reply = handshake_.reply;
  const auto attributes = make_ready(*qp_, id, reply);
  if (!attributes) return pass_on(attributes);
  if (handshake_.fabric != Fabric::kIwarp) attributes_ = *attributes;
  rdma_conn_param parameters{.private_data = handshake_.reply_data.data(),
                             .private_data_len = static_cast<uint8_t>(handshake_.reply_data.size()),
                             .responder_resources = reply.responder_resources,
                             .initiator_depth = reply.initiator_depth,
                             .flow_control = reply.flow_control,
                             .rnr_retry_count = reply.rnr_retry_count,
                             .srq = reply.srq,
                             .qp_num = qpn_};
  if (rdma_accept(&id, &parameters) != 0) return fail_errno(errno, "cannot send the REP");
  return {};
}

Result<> Connection::reserve_receives(uint32_t count) {
  if (count > kReceivesMax) {
    return fail("a connection can have {} receives, not {}", kReceivesMax, count);
  }
  if (count <= credits_ || !is_open()) return {};
  ReceiveBudget& budget = *resources_.options.receive_budget;
  const uint64_t bytes = uint64_t{count - credits_} * lane_->message_bytes();
  if (!budget.take(bytes)) {
    return fail("other sessions hold all {} MiB of receive buffers; raise buffer_memory",
                budget.bytes_max() / kMiB);
  }
  Result<> done = own_receives_ ? own_receives_->grow_to(count) : lane_->promise(count - credits_);
  if (done) {
    credits_ = count;
  } else {
    budget.give_back(bytes);
  }
  return done;
}

// Null if the operation will fail without reaching the adapter.
Operation* Connection::queue(ibv_wr_opcode opcode, Completion* completion) {
  if (phase_ == Phase::kClosed) {
    CHECK(completion == nullptr);
    return nullptr;
  }
  if (sends_.length() >= kOperationsMax) break_off("the initiator does not take its replies");
  Operation& operation = sends_.push(opcode, completion, resources_.loop.now());
  if (!is_open()) return nullptr;
  doorbell_.schedule();
  return &operation;
}

void Connection::point_at(Operation& operation, BufferSlice memory) {
  if (memory.bytes.empty()) return;
  const Result<uint32_t> key = lane_->device().local_key(*memory.slab);
  if (!key) return break_off(key.error().message);
  operation.local = {reinterpret_cast<uintptr_t>(memory.bytes.data()),
                     static_cast<uint32_t>(memory.bytes.size()), *key};
}

void Connection::send(Bytes message, std::optional<uint32_t> invalidate, Completion* completion) {
  Operation* operation = queue(invalidate ? IBV_WR_SEND_WITH_INV : IBV_WR_SEND, completion);
  if (operation == nullptr) return;
  operation->remote.key = invalidate.value_or(0);
  const auto bytes = static_cast<uint32_t>(message.size());
  // siw cannot both invalidate and send inline.
  if (bytes <= inline_bytes_ && !(invalidate && handshake_.fabric == Fabric::kIwarp)) {
    std::copy_n(message.data(), message.size(), operation->inline_data.data());
    operation->is_inline = true;
    operation->local.length = bytes;
    return;
  }
  operation->copy = resources_.buffers.acquire(bytes);
  if (!operation->copy) return break_off("the daemon is out of memory");
  std::copy_n(message.data(), message.size(), operation->copy.data());
  point_at(*operation, operation->copy.slice(0, bytes));
}

void Connection::write(BufferSlice source, RemoteMemory destination, Completion* completion) {
  if (Operation* operation = queue(IBV_WR_RDMA_WRITE, completion)) {
    operation->remote = destination;
    point_at(*operation, source);
  }
}

void Connection::read(BufferSlice destination, RemoteMemory source, Completion* completion) {
  if (handshake_.reply.initiator_depth == 0) {
    break_off("the initiator's REQ allows no RDMA READ (responder_resources is 0)");
  }
  if (Operation* operation = queue(IBV_WR_RDMA_READ, completion)) {
    operation->remote = source;
    point_at(*operation, destination);
  }
}

void Connection::ring_doorbell() {
  if (!is_open()) return;
  if (own_receives_) {
    if (const Result<> done = own_receives_->repost(); !done) {
      return break_off(done.error().message);
    }
  }
  if (!sends_.awaits_adapter()) last_progress_ = resources_.loop.now();
  if (const int code = sends_.post(*qp_, resources_.counters); code != 0) {
    break_off("cannot post to the send queue: " + errno_text(code));
  }
}

void Connection::on_sent(const ibv_wc& completion) {
  if (completion.status != IBV_WC_SUCCESS) return break_off(explain(completion.status));
  // Once the QP is in the error state, not every driver's status can be trusted.
  if (!is_open()) return;
  last_progress_ = resources_.loop.now();
  sends_.retire_through(completion.wr_id);
  if (sends_.has_backlog()) doorbell_.schedule();
}

void Connection::on_received(const ibv_wc& completion, const ReceiveQueue* shared) {
  if (completion.status != IBV_WC_SUCCESS) return break_off(explain(completion.status));
  if (completion.opcode != IBV_WC_RECV) return break_off("the initiator sent an RDMA WRITE");
  if (!is_open()) return;
  ++messages_received_;
  ++resources_.counters.messages_received;
  if (shared != nullptr) return handler_.on_message(shared->message(completion));
  handler_.on_message(own_receives_->message(completion));
  own_receives_->release(completion);
  doorbell_.schedule();
}

void Connection::check_progress() {
  if (saw_last_receive_) return break_off("the queue pair has entered the error state");
  const Duration deadline = resources_.options.progress_deadline;
  const bool idle =
      std::exchange(messages_at_last_check_, messages_received_) == messages_received_;
  if (sends_.awaits_adapter()) {
    if (resources_.loop.now() - last_progress_ >= deadline) {
      return break_off(fmt::format("the initiator has taken nothing for {:g} s",
                                   std::chrono::duration<double>(deadline).count()));
    }
  } else if (idle && phase_ == Phase::kEstablished && handshake_.fabric != Fabric::kIwarp) {
    // A host that loses power says nothing. An empty write finds that out, and only its adapter
    // sees it.
    if (Operation* probe = queue(IBV_WR_RDMA_WRITE, nullptr)) probe->signalled = true;
  }
  progress_check_.arm(deadline / kChecksPerDeadline);
}

void Connection::take_cm_events() {
  while (const std::optional<CmEvent> event = next_event(*events_)) {
    switch (event->type) {
      case RDMA_CM_EVENT_ESTABLISHED:
        if (phase_ == Phase::kAccepted) phase_ = Phase::kEstablished;
        break;
      case RDMA_CM_EVENT_DISCONNECTED: close(std::string(kPeerDisconnected)); break;
      case RDMA_CM_EVENT_REJECTED:
        break_off(fmt::format("the initiator rejected the REP, for reason {}", event->status));
        break;
      case RDMA_CM_EVENT_UNREACHABLE:
      case RDMA_CM_EVENT_CONNECT_ERROR: break_off("the initiator did not answer the REP"); break;
      case RDMA_CM_EVENT_ADDR_CHANGE: break_off("the address has moved to another port"); break;
      case RDMA_CM_EVENT_DEVICE_REMOVAL:
        lane_->device().abandon(fmt::format("the RDMA device {} was removed", handshake_.device));
        break;
      default: break;
    }
    rep_answered_ = true;
    if (flush_wait_.armed()) disconnect_and_wait();
  }
}

void Connection::note_first_packet() {
  if (phase_ == Phase::kAccepted) rdma_notify(cm_id_.get(), IBV_EVENT_COMM_EST);
}

void Connection::note_last_receive() {
  saw_last_receive_ = true;
  if (flush_wait_.armed()) disconnect_and_wait();
  // If the QP has failed by itself, the completion that names the cause should be seen first.
  if (is_open()) progress_check_.arm(kSoftwareFlushTime);
}

void Connection::break_off(const std::string& error) {
  if (is_open()) last_error_ = error;
  close(error);
}

void Connection::close(std::string reason) {
  if (!is_open()) return;
  phase_ = Phase::kClosing;
  close_reason_ = std::move(reason);
  progress_check_.cancel();
  teardown_.schedule();
}

void Connection::begin_teardown() {
  ibv_qp_attr error{.qp_state = IBV_QPS_ERR};
  ibv_modify_qp(qp_.get(), &error, IBV_QP_STATE);
  disconnect_and_wait();
  handler_.on_closing(close_reason_);
}

// Called again for each event that can shorten the wait.
void Connection::disconnect_and_wait() {
  // Also answers the peer's DREQ, for which it would wait over a minute.
  if (rep_answered_ && !std::exchange(disconnected_, true)) rdma_disconnect(cm_id_.get());
  const Device& device = lane_->device();
  Duration wait = device.is_software() ? kSoftwareFlushTime : kHardwareFlushTime;
  if (saw_last_receive_ || own_receives_) wait = {};
  // A REJ that overtakes the REP is lost on the peer, whereas a DREQ after its RTU is not.
  if (!rep_answered_) wait = kRtuTime;
  flush_wait_.arm(device.failed() ? Duration{} : wait);
}

// Destroying the QP is what proves that the adapter has let go of all memory, so nothing here
// depends on flushed completions, which not every driver gives.
void Connection::end_teardown() {
  // Some drivers drop a QP's completions as they destroy it, and others leave them.
  lane_->drain();
  qp_.reset();
  lane_->drain();
  release();
  sends_.fail_all();
  phase_ = Phase::kClosed;
  handler_.on_closed();
}

void Connection::release() {
  resources_.options.receive_budget->give_back(uint64_t{credits_} * lane_->message_bytes());
  if (!own_receives_) {
    const bool at_most_one = saw_last_receive_ || lane_->device().is_software();
    lane_->withdraw(credits_, !cm_id_ ? 0 : at_most_one ? 1 : credits_);
  }
  if (qpn_ != 0) lane_->detach(qpn_);
  qp_.reset();
  own_receives_.reset();
  watch_.reset();
  lane_.reset();
  cm_id_.reset();
  events_.reset();
}

QpDump Connection::dump() const {
  QpDump dump{.channel_id = id_,
              .qpn = qpn_,
              .state = is_open() ? "RTS" : "ERR",
              .phase = phase_ == Phase::kAccepted      ? "accepted"
                       : phase_ == Phase::kEstablished ? "established"
                                                       : "closing",
              .cq_id = lane_->id(),
              .srq_id = own_receives_ ? std::nullopt : std::optional(lane_->id()),
              .attributes = attributes_,
              .credits = credits_,
              .messages_received = messages_received_,
              .last_error = last_error_,
              .handshake = handshake_};
  sends_.add_to(dump, resources_.loop.now());
  return dump;
}

}  // namespace rdmatgt::cm
