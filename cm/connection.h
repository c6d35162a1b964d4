#pragma once

#include <memory>
#include <optional>
#include <string>

#include "cm/arrival.h"
#include "cm/lane.h"
#include "cm/send_queue.h"

namespace rdmatgt::cm {

// A Channel on a queue pair.
class Connection final : public Channel {
 public:
  // Takes the arrival's ID only if it succeeds.
  static Result<std::unique_ptr<Channel>> accept(Resources& resources, Arrival& arrival,
                                                 Bytes private_data, uint32_t receives,
                                                 Handler& handler);
  ~Connection() override;

  void send(Bytes message, std::optional<uint32_t> invalidate, Completion* completion) override;
  void write(BufferSlice source, RemoteMemory destination, Completion* completion) override;
  void read(BufferSlice destination, RemoteMemory source, Completion* completion) override;
  Result<> reserve_receives(uint32_t count) override;
  void close(std::string reason) override;
  const Handshake& handshake() const override { return handshake_; }
  uint64_t id() const override { return id_; }

  // For the lane and the device.
  void on_sent(const ibv_wc& completion);
  void on_received(const ibv_wc& completion, const ReceiveQueue* shared);
  void note_first_packet();
  void note_last_receive();
  void break_off(const std::string& error);  // close(), for a fault of the fabric.
  QpDump dump() const;

 private:
  enum class Phase : uint8_t { kAccepted, kEstablished, kClosing, kClosed };

  Connection(std::shared_ptr<Lane> lane, Handshake handshake, Handler& handler);
  Result<> answer(rdma_cm_id& id, uint32_t receives);
  bool is_open() const { return phase_ < Phase::kClosing; }

  Operation* queue(ibv_wr_opcode opcode, Completion* completion);
  void point_at(Operation& operation, BufferSlice memory);
  void ring_doorbell();
  void check_progress();
  void take_cm_events();

  void begin_teardown();
  void disconnect_and_wait();
  void end_teardown();
  void release();

  Resources& resources_;
  Handler& handler_;
  const uint64_t id_ = next_object_id();
  Handshake handshake_;
  Phase phase_ = Phase::kAccepted;
  std::string close_reason_;
  std::string last_error_;

  std::shared_ptr<Lane> lane_;
  EventChannel events_;
  CmId cm_id_;
  std::unique_ptr<Watch> watch_;
  SendQueue sends_;
  std::optional<ReceiveQueue> own_receives_;
  QueuePair qp_;
  uint32_t qpn_ = 0;
  uint32_t inline_bytes_ = 0;
  std::optional<QpAttributes> attributes_;

  uint32_t credits_ = 0;
  uint64_t messages_received_ = 0;
  uint64_t messages_at_last_check_ = 0;
  Instant last_progress_;
  bool rep_answered_ = false;
  bool disconnected_ = false;
  bool saw_last_receive_ = false;

  Deferred doorbell_;
  Deferred teardown_;
  Timer progress_check_;
  Timer flush_wait_;
};

}  // namespace rdmatgt::cm
