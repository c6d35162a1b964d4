#pragma once

#include <deque>
#include <optional>

#include "cm/verbs.h"

namespace rdmatgt::testing {

// A plain librdmacm client. After its constructor it never blocks: pump() collects what has come.
class VerbsPeer {
 public:
  static constexpr uint32_t kMemoryBytes = kMiB;

  struct Options {
    ByteVector private_data;
    // What ib_srp asks.
    uint8_t responder_resources = 4;
    uint8_t initiator_depth = 0;
    bool posts_receives = true;
  };

  // Sends the REQ.
  VerbsPeer(const Endpoint& target, const Options& options);

  void pump();
  bool can_send() const;
  void send(Bytes message);
  void disconnect() { rdma_disconnect(id_.get()); }
  // Stops answering without a word, as after a loss of power.
  void vanish();
  uint32_t qpn() const { return qp_->qp_num; }

  // The target may read and write it.
  MutableBytes memory() { return MutableBytes(memory_).first(kMemoryBytes); }
  cm::RemoteMemory remote(uint32_t offset) const;

  // Its depths are mirrored: initiator_depth is the REP's responder_resources.
  std::optional<cm::CmEvent> reply;
  std::optional<cm::CmEvent> rejection;
  bool disconnected = false;
  bool device_removed = false;
  std::deque<ByteVector> inbox;

 private:
  void expect(int outcome, rdma_cm_event_type type);
  ibv_sge slot(uint64_t index, uint32_t bytes) const;
  void post_receive(uint64_t index);

  ByteVector memory_;
  cm::EventChannel events_;
  cm::CmId id_;
  cm::MemoryRegion region_;
  cm::CompletionQueue cq_;
  cm::QueuePair qp_;
  uint64_t sends_ = 0;
  uint64_t sends_done_ = 0;
};

}  // namespace rdmatgt::testing
