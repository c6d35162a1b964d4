#pragma once

#include <deque>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "target/iscsi/core/tasks.h"
#include "target/iscsi/core/wire.h"
#include "target/iscsi/tcp/stream.h"
#include "tests/support/fake_channel.h"
#include "tests/support/manual_executor.h"

// A small initiator, over a stream in memory and over the fake RDMA channel.
namespace rdmatgt::iscsi {

constexpr uint32_t kBlock = 512;
constexpr uint8_t kToOperational = 0x81;
constexpr uint8_t kInSecurity = 0x00;
constexpr uint8_t kInOperational = 0x04;
constexpr uint8_t kToFullFeature = 0x87;

using Keys = std::vector<std::string>;  // Each is "key=value".
ByteVector join_keys(const Keys& keys);
// Bytes that differ from place to place, and with the seed.
ByteVector pattern(size_t bytes, uint32_t seed = 1);
// Bit by bit, so that it shares nothing with the target's.
uint32_t crc32c(Bytes bytes);

struct Pdu : Reply {
  uint16_t login_status() const { return data_sn.value() >> 16; }
  std::string key(const std::string& name) const;  // "(none)" if it is missing.
  scsi::Sense sense() const;

  ByteVector data;
  std::optional<uint32_t> invalidated;
};

// Each call runs the target's threads as far as they can go.
class Initiator {
 public:
  explicit Initiator(testing::ManualThreads& threads) : threads_(threads) {}
  virtual ~Initiator() = default;

  virtual void send(Request header, Bytes data = {}) = 0;
  virtual bool connected() const = 0;
  bool has_reply();
  Pdu take();  // Fails the test if there is none.
  Pdu ask(const Request& header, Bytes data = {});

  // These make headers with a new task tag, and use up a CmdSN unless they are immediate.
  Request request(Opcode opcode, bool immediate = false);
  Request login_request(uint8_t flags);
  Request test_unit_ready();
  Request read(uint32_t lba, uint32_t bytes);
  Request write(uint32_t lba, uint32_t bytes);
  Request manage(ManageFunction function, const Request* victim = nullptr);
  Request ping();
  Request text_request(uint32_t transfer_tag = kNoTag);

  Pdu login_step(uint8_t flags, const Keys& keys) {
    return ask(login_request(flags), join_keys(keys));
  }

  uint32_t cmd_sn = 0xfffffffe;  // It soon wraps.
  uint64_t isid = 0x800000000001;

 protected:
  virtual void collect() = 0;

  testing::ManualThreads& threads_;
  std::deque<Pdu> replies_;

 private:
  uint32_t last_tag_ = 0;
};

class TcpInitiator final : public Initiator {
 public:
  explicit TcpInitiator(testing::ManualThreads& threads) : Initiator(threads) {}
  std::unique_ptr<tcp::Stream> connect(Executor& executor, const Endpoint& from,
                                       const Endpoint& to);

  ByteVector encode(Request header, Bytes data = {}, Bytes extra_header = {}) const;
  void send(Request header, Bytes data = {}) override { send_bytes(encode(header, data)); }
  void send_bytes(Bytes bytes);
  // One sequence, for `bytes` of `data` from `offset`, in PDUs of `segment_bytes`.
  void send_data(const Request& command, uint32_t transfer_tag, Bytes data, uint32_t offset,
                 uint32_t bytes, uint32_t segment_bytes = 8192);
  void hang_up();
  bool connected() const override { return stream_ != nullptr; }
  // Lets the target send this many more bytes.
  void give_room(size_t bytes);
  size_t unread_bytes() const { return to_target_.size(); }

  bool digests = false;
  size_t bytes_per_call = SIZE_MAX;  // What the target can move at once, either way.
  unsigned receive_calls = 0;
  unsigned send_calls = 0;

 private:
  class Stream;
  void collect() override;
  void run();

  Stream* stream_ = nullptr;
  ByteVector to_target_;
  ByteVector from_target_;
  size_t room_ = SIZE_MAX;
  bool hung_up_ = false;
};

Request data_out(const Request& command, uint32_t transfer_tag, uint32_t data_sn, uint32_t offset,
                 bool last);

class IserInitiator final : public Initiator {
 public:
  IserInitiator(testing::ManualThreads& threads, Executor& executor)
      : Initiator(threads), peer(executor) {}

  static ByteVector encode(const Request& header, Bytes data,
                           std::optional<cm::RemoteMemory> buffer);
  void send(Request header, Bytes data = {}) override { send_with(header, std::nullopt, data); }
  void send_with(Request header, std::optional<cm::RemoteMemory> buffer, Bytes data = {});
  void send_bytes(Bytes message);
  bool connected() const override { return peer.connected(); }

  testing::FakePeer peer;

 private:
  void collect() override;
};

}  // namespace rdmatgt::iscsi
