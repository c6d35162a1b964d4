#include "cm/lane.h"

#include <algorithm>

#include "cm/connection.h"

namespace rdmatgt::cm {
namespace {

// Drivers add one entry and round up to a power of two.
constexpr int kCqSize = 16383;
constexpr int kSrqSize = 8191;

const char* opcode_name(ibv_wc_opcode opcode) {
  switch (opcode) {
    case IBV_WC_SEND: return "SEND";
    case IBV_WC_RDMA_WRITE: return "RDMA_WRITE";
    case IBV_WC_RDMA_READ: return "RDMA_READ";
    case IBV_WC_RECV: return "RECV";
    default: return "";
  }
}

}  // namespace

Result<std::shared_ptr<Lane>> Lane::create(std::shared_ptr<Device> device, bool with_srq,
                                           uint32_t message_bytes) {
  std::shared_ptr<Lane> lane(new Lane(std::move(device), message_bytes));
  if (const Result<> done = lane->set_up(with_srq); !done) return pass_on(done);
  lane->device().lanes().push_back(*lane);
  lane->device().resources().loop.add(*lane);
  return lane;
}

Lane::Lane(std::shared_ptr<Device> device, uint32_t message_bytes)
    : device_(std::move(device)),
      counters_(device_->resources().counters),
      message_bytes_(message_bytes) {}

Result<> Lane::set_up(bool with_srq) {
  const ibv_device_attr& limits = device_->limits();
  const Engine::Options& options = device_->resources().options;
  send_queue_size_ = std::clamp<uint32_t>(options.send_queue_size, 1, limits.max_qp_wr);
  const int cq_size = std::min(kCqSize, limits.max_cqe);
  // With an SRQ, one peer that overruns its credits can fill every buffer of it.
  const int srq_size = with_srq ? std::min({kSrqSize, limits.max_srq_wr, cq_size / 2}) : 0;
  connections_max_ = with_srq ? std::min((cq_size - srq_size) / send_queue_size_,
                                         (srq_size - kSpareReceives) / kReceivesMax)
                              : cq_size / (send_queue_size_ + kReceivesMax);
  if (connections_max_ == 0) {
    return fail("the completion queues of {} are too small for a connection", device_->name());
  }

  vector_ = options.index % std::max(device_->context().num_comp_vectors, 1);
  cq_.reset(ibv_create_cq(&device_->context(), cq_size, this, &device_->completion_channel(),
                          static_cast<int>(vector_)));
  if (!cq_) return fail_errno(errno, "cannot create a completion queue on {}", device_->name());
  if (!with_srq) return {};

  ibv_srq_init_attr shape{.srq_context = this,
                          .attr = {.max_wr = static_cast<uint32_t>(srq_size), .max_sge = 1}};
  srq_.reset(ibv_create_srq(&device_->domain(), &shape));
  if (!srq_) {
    return fail_errno(errno, "cannot create an SRQ on {} (a portal with srq = false needs none)",
                      device_->name());
  }
  receives_.emplace(*device_, srq_.get(), srq_size, message_bytes_);
  return {};
}

bool Lane::has_room() const {
  return !retired_ && maybe_lost_ < kSpareReceives && connections_.size() < connections_max_;
}

Result<> Lane::promise(uint32_t count) {
  Result<> grown = receives_->grow_to(promised_ + count + std::max(maybe_lost_, kSpareReceives));
  if (grown) promised_ += count;
  return grown;
}

void Lane::withdraw(uint32_t count, uint32_t maybe_lost) {
  promised_ -= count;
  maybe_lost_ += maybe_lost;
}

void Lane::abandon(const std::string& reason) {
  retire();
  for (const auto& [qpn, connection] : connections_) connection->break_off(reason);
}

void Lane::note_wake_up() {
  armed_ = false;
  ++wake_ups_;
  ++counters_.wake_ups;
}

void Lane::arm() {
  if (std::exchange(armed_, true)) return;
  if (const int code = ibv_req_notify_cq(cq_.get(), 0); code != 0) {
    abandon(fmt::format("cannot arm a CQ of {}: {}", device_->name(), errno_text(code)));
  }
}

void Lane::drain() {
  // Other connections may keep the queue from ever being empty.
  for (int left = cq_->cqe; left > 0 && poll_batch() == kBatch;) left -= kBatch;
}

int Lane::poll_batch() {
  std::array<ibv_wc, kBatch> batch;
  const int count = ibv_poll_cq(cq_.get(), kBatch, batch.data());
  ++polls_;
  ++counters_.polls;
  if (count < 0) abandon(fmt::format("cannot poll a CQ of {}", device_->name()));
  if (count <= 0) return 0;

  counters_.completions += count;
  const Instant now = device_->resources().loop.now();
  for (const ibv_wc& completion : std::span(batch).first(count)) {
    recent_[completions_++ % recent_.size()] = {completion.qp_num, completion.byte_len,
                                                completion.status, completion.opcode, now};
    dispatch(completion);
  }
  // Doorbells ring later in the pass, so a buffer is back before the reply that returns its credit.
  if (receives_) {
    if (const Result<> done = receives_->repost(); !done) abandon(done.error().message);
  }
  return count;
}

void Lane::dispatch(const ibv_wc& completion) {
  const auto found = connections_.find(completion.qp_num);
  Connection* connection = found != connections_.end() ? found->second : nullptr;
  if ((completion.wr_id & ReceiveQueue::kIdBit) == 0) {
    if (connection != nullptr) connection->on_sent(completion);
    return;
  }
  if (connection != nullptr) connection->on_received(completion, receives_ ? &*receives_ : nullptr);
  if (receives_) receives_->release(completion);
}

CqDump Lane::dump_cq() const {
  const auto count = static_cast<uint32_t>(connections_.size());
  CqDump dump{.id = id_,
              .creator = creator_,
              .device = device_->name(),
              .size = static_cast<uint32_t>(cq_->cqe),
              .reserved = count * send_queue_size_ +
                          (receives_ ? receives_->buffers() : count * kReceivesMax),
              .vector = vector_,
              .polls = polls_,
              .completions = completions_,
              .wake_ups = wake_ups_};
  for (const auto& [qpn, connection] : connections_) dump.qpns.push_back(qpn);
  std::ranges::sort(dump.qpns);
  const Instant now = device_->resources().loop.now();
  for (uint64_t i = completions_ - std::min(completions_, recent_.size()); i < completions_; ++i) {
    const Recent& each = recent_[i % recent_.size()];
    const bool ok = each.status == IBV_WC_SUCCESS;
    dump.latest.push_back({each.qpn, ok ? opcode_name(each.opcode) : "", explain(each.status),
                           ok && each.opcode == IBV_WC_RECV ? each.bytes : 0, now - each.time});
  }
  return dump;
}

void Lane::add_to(Dump& dump) const {
  for (const uint32_t qpn : dump.cqs.emplace_back(dump_cq()).qpns) {
    dump.qps.push_back(connections_.at(qpn)->dump());
  }
  if (!receives_) return;
  dump.srqs.push_back({.id = id_,
                       .creator = creator_,
                       .device = device_->name(),
                       .size = receives_->size(),
                       .buffer_bytes = message_bytes_,
                       .buffers = receives_->buffers(),
                       .posted = receives_->posted(),
                       .free = receives_->buffers() - promised_});
}

}  // namespace rdmatgt::cm
