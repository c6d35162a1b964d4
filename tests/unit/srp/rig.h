#pragma once

#include <gtest/gtest.h>

#include <deque>
#include <list>

#include "target/scsi/unit.h"
#include "target/srp/engine.h"
#include "tests/support/fake_channel.h"
#include "tests/support/manual_executor.h"
#include "tests/support/memory_store.h"

// SRP on two simulated threads, against fake channels. The IUs here are built and read by their
// offsets in the standard, so that they share no mistake with the target's structs.
namespace rdmatgt::srp {

using testing::FakePeer;

constexpr uint64_t kTargetId = 0x0002c90300000001;
constexpr uint64_t kHostGuid = 0x0002c903000000aa;
constexpr uint32_t kBlock = 512;

struct LoginFields {
  uint64_t extension = 0;
  uint64_t guid = kHostGuid;
  uint64_t target = kTargetId;
  uint32_t iu_bytes = 8260;
  uint16_t formats = 0x06;
  uint8_t flags = 0x80;
  uint16_t immediate_offset = 68;
  bool native = false;
};
ByteVector login_iu(const LoginFields& fields);

struct Descriptor {
  uint8_t format = 0;
  uint8_t count = 0;
  ByteVector bytes;
};
struct Range {
  cm::RemoteMemory memory;
  uint32_t bytes = 0;
};
ByteVector table_of(const std::vector<Range>& ranges);
Descriptor direct(Range range);
// The command holds the first `included` entries; the whole table is in the peer's memory.
Descriptor indirect(FakePeer& peer, const std::vector<Range>& ranges, size_t included);
Descriptor immediate(const ByteVector& data);

ByteVector read10(uint32_t lba, uint16_t blocks);
ByteVector write10(uint32_t lba, uint16_t blocks);
ByteVector command_iu(uint64_t tag, const ByteVector& cdb, const Descriptor& out = {},
                      const Descriptor& in = {});
ByteVector management_iu(uint64_t tag, uint8_t function, uint64_t victim = 0, uint8_t lun = 0);
ByteVector pattern(size_t bytes, uint8_t seed);

struct Response {
  uint32_t credits = 0;
  uint64_t tag = 0;
  uint8_t flags = 0;
  uint8_t status = 0;
  uint32_t out_residual = 0;
  uint32_t in_residual = 0;
  uint32_t sense = 0;  // Key, code and qualifier, as 0xKKCCQQ.
  uint8_t code = 0;
};
Response take_response(FakePeer& peer);

class Rig : public ::testing::Test {
 protected:
  Rig();
  ~Rig() override;

  // The host "node1" has those IDs, and LUN 0 of the target "store".
  std::shared_ptr<const access::Exports> exports_for(std::vector<std::string> srp_ids) const;
  FakePeer& new_peer(size_t thread = 0) { return peers.emplace_back(threads[thread]); }
  FakePeer& dial(const LoginFields& fields = {}, size_t thread = 0);
  // With its first unit attention cleared.
  FakePeer& login(const LoginFields& fields = {}, size_t thread = 0);
  void send(FakePeer& peer, const ByteVector& iu);
  Response ask(FakePeer& peer, const ByteVector& iu);

  const config::Portal portal;
  std::shared_ptr<access::Quota> quota;  // For exports_for().
  testing::ManualThreads threads{2};
  testing::EventList events;
  std::array<BufferPool, 2> pools;
  std::shared_ptr<testing::MemoryStore> store = std::make_shared<testing::MemoryStore>();
  std::shared_ptr<scsi::Unit> unit;
  scsi::Core core{events};
  std::deque<scsi::Worker> workers;
  std::deque<access::Roster> rosters;
  std::list<FakePeer> peers;
  std::deque<Engine> engines;
};

}  // namespace rdmatgt::srp
