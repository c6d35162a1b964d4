#pragma once

#include <memory>

#include "base/object_pool.h"
#include "cm/channel.h"
#include "target/iscsi/core/connection.h"
#include "target/iscsi/iser/wire.h"

namespace rdmatgt::iscsi::iser {

class Mover;

class IserCommand final : public Command, public cm::Completion {
 public:
  void fetch(uint32_t end_bytes) override;
  void on_completion(bool ok) override;

 private:
  friend class Mover;
  Mover* mover_ = nullptr;
  // The initiator's buffer. For a write it starts after the immediate data.
  std::optional<cm::RemoteMemory> remote_;
  std::optional<uint32_t> fetch_end_;  // During an RDMA READ.
};

// What the iSER connections of one thread share.
struct Pools {
  ObjectPool<IserCommand> commands;
  ByteVector message;
};

// The datamover of iSER: PDUs travel in SENDs, and data by RDMA READ and RDMA WRITE.
class Mover final : public Datamover, private cm::Channel::Handler, private cm::Completion {
 public:
  Mover(Pools& pools, std::unique_ptr<cm::Request> request)
      : pools_(pools), request_(std::move(request)) {}

  Result<> start(Connection& connection) override;
  Result<> reserve() override;
  void enter_full_feature(const Parameters& parameters) override { parameters_ = &parameters; }
  uint32_t send_segment_bytes() const override;
  void describe(Description& lines) const override;
  std::optional<uint64_t> channel_id() const override { return channel_->id(); }
  void send(Reply header, Bytes data) override;
  void deliver(Command& command, const Reply& status, Bytes sense) override;
  void recycle(Command& command) override;
  void finish() override;
  void close(const std::string& reason) override;

 private:
  friend class IserCommand;

  void on_message(Bytes message) override;
  void on_closing(const std::string& reason) override;
  void on_closed() override;
  void on_completion(bool ok) override;

  void on_command(const Header& header, const Request& request, Bytes data);
  void fetch(IserCommand& command, uint32_t end_bytes);
  void on_command_completion(IserCommand& command, bool ok);
  void post(Reply header, Bytes data, std::optional<uint32_t> invalidate, cm::Completion& done);

  Pools& pools_;
  std::unique_ptr<cm::Request> request_;
  std::unique_ptr<cm::Channel> channel_;
  Connection* connection_ = nullptr;
  const Parameters* parameters_ = nullptr;  // After the login.
  bool invalidates_ = false;
  bool finishing_ = false;
  bool closing_ = false;
  uint32_t sends_under_way_ = 0;
};

}  // namespace rdmatgt::iscsi::iser
