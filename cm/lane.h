#pragma once

#include <unistd.h>

#include <array>
#include <memory>
#include <optional>
#include <unordered_map>

#include "cm/device.h"
#include "cm/receive_queue.h"

namespace rdmatgt::cm {

class Connection;

// One CQ, usually with one SRQ, and as many connections as cannot overflow either.
class Lane final : public Poller,
                   public ListHook<Device>,
                   public std::enable_shared_from_this<Lane> {
 public:
  // A QP that is destroyed can take a half-filled buffer of the SRQ with it.
  static constexpr uint32_t kSpareReceives = 16;
  static constexpr uint32_t kSrqSizeMin = kReceivesMax + kSpareReceives;

  static Result<std::shared_ptr<Lane>> create(std::shared_ptr<Device> device, bool with_srq,
                                              uint32_t message_bytes);

  uint64_t id() const { return id_; }
  Device& device() const { return *device_; }
  ibv_cq& cq() const { return *cq_; }
  ibv_srq* srq() const { return srq_.get(); }
  uint32_t send_queue_size() const { return send_queue_size_; }
  uint32_t message_bytes() const { return message_bytes_; }
  bool has_room() const;

  void attach(uint32_t qpn, Connection& connection) { connections_[qpn] = &connection; }
  void detach(uint32_t qpn) { connections_.erase(qpn); }
  // Sees that the SRQ has a buffer for each of `count` more credits.
  Result<> promise(uint32_t count);
  // A connection has gone, and up to `maybe_lost` buffers with it.
  void withdraw(uint32_t count, uint32_t maybe_lost);

  // Handles every completion that is in the CQ now.
  void drain();
  // Takes no more connections.
  void retire() { retired_ = true; }
  void abandon(const std::string& reason);
  void note_wake_up();
  void add_to(Dump& dump) const;

  bool poll() override { return poll_batch() > 0; }
  void arm() override;
  bool worth_spinning() const override { return !device_->is_software(); }

 private:
  static constexpr int kBatch = 64;
  struct Recent {
    uint32_t qpn = 0;
    uint32_t bytes = 0;
    ibv_wc_status status{};
    ibv_wc_opcode opcode{};
    Instant time;
  };

  Lane(std::shared_ptr<Device> device, uint32_t message_bytes);
  Result<> set_up(bool with_srq);
  int poll_batch();
  void dispatch(const ibv_wc& completion);
  CqDump dump_cq() const;

  const std::shared_ptr<Device> device_;
  Counters& counters_;
  const uint32_t message_bytes_;
  const uint64_t id_ = next_object_id();
  const uint32_t creator_ = ::gettid();
  uint32_t send_queue_size_ = 0;
  uint32_t vector_ = 0;
  size_t connections_max_ = 0;
  CompletionQueue cq_;
  std::optional<ReceiveQueue> receives_;
  SharedReceiveQueue srq_;
  std::unordered_map<uint32_t, Connection*> connections_;
  uint32_t promised_ = 0;
  uint32_t maybe_lost_ = 0;
  bool armed_ = false;
  bool retired_ = false;
  uint64_t polls_ = 0;
  uint64_t completions_ = 0;
  uint64_t wake_ups_ = 0;
  std::array<Recent, 16> recent_{};
};

}  // namespace rdmatgt::cm
