#pragma once

#include <memory>

#include "base/object_pool.h"
#include "target/iscsi/core/connection.h"
#include "target/iscsi/tcp/outbox.h"
#include "target/iscsi/tcp/reader.h"

namespace rdmatgt::iscsi::tcp {

class Mover;
struct Owing;

class TcpCommand final : public Command, public ListHook<Owing> {
 public:
  void fetch(uint32_t end_bytes) override;
  void cancel_fetch() override;

 private:
  friend class Mover;
  Mover* mover_ = nullptr;
  uint32_t fetch_end_ = 0;
  uint32_t r2t_count_ = 0;
  // The sequence of Data-Out PDUs that is due.
  uint32_t transfer_tag_ = kNoTag;  // Unsolicited data has none.
  uint32_t data_sn_ = 0;
  uint32_t offset_ = 0;
  uint32_t burst_end_ = 0;
  scsi::Sense problem_;
};

// What the TCP connections of one thread share.
struct Pools {
  ObjectPool<TcpCommand> commands;
  ObjectPool<Outbox::Pdu> pdus;
  ByteVector scratch;
};

// The datamover of plain iSCSI: data travels in Data-In PDUs, and in Data-Out PDUs after an R2T.
class Mover final : public Datamover, private Stream::Handler, private Reader::Handler {
 public:
  Mover(Executor& executor, Pools& pools, std::unique_ptr<Stream> stream);

  Result<> start(Connection& connection) override;
  void enter_full_feature(const Parameters& parameters) override;
  uint32_t send_segment_bytes() const override { return parameters_->send_segment_bytes; }
  void send(Reply header, Bytes data) override;
  void deliver(Command& command, const Reply& status, Bytes sense) override;
  void recycle(Command& command) override;
  const char* stall() const override;
  void finish() override;
  void close(const std::string& reason) override;

 private:
  friend class TcpCommand;

  bool on_readable() override;
  void on_writable() override;
  uint8_t* on_header(const Request& header) override;
  void on_pdu(const Request& header) override;
  void on_bad_header_digest() override;
  void on_bad_data_digest(const Request& header) override;

  uint8_t* begin_command(const Request& header);
  uint8_t* begin_data_out(const Request& header);
  void end_data_out(TcpCommand& command, const Request& header);
  void fetch(TcpCommand& command, uint32_t end_bytes);
  void ask_for_burst(TcpCommand& command);
  void expect_data(TcpCommand& command, uint32_t transfer_tag, uint32_t end_bytes);
  void forget(TcpCommand& command);
  uint32_t queue_data_in(Command& command, const Reply& status, bool with_status);

  void end_of_pass();
  void flush();

  Executor& executor_;
  Pools& pools_;
  std::unique_ptr<Stream> stream_;
  Connection* connection_ = nullptr;
  const Parameters* parameters_ = nullptr;

  Reader reader_;
  Connection::Route route_ = Connection::Route::kDiscard;  // Of the PDU that is being read.
  TcpCommand* receiving_ = nullptr;                        // The command that it belongs to.
  ByteVector control_data_;
  List<TcpCommand, Owing> owing_;  // Commands whose data the initiator owes, oldest first.
  Instant owed_since_;             // When the first of owing_ last got anywhere.
  uint32_t last_transfer_tag_ = 0;

  Outbox outbox_;
  std::optional<Instant> blocked_since_;
  Deferred end_of_pass_;
  bool finishing_ = false;
  bool closing_ = false;
};

}  // namespace rdmatgt::iscsi::tcp
