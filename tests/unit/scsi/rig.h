#pragma once

#include <gtest/gtest.h>

#include <deque>
#include <list>

#include "target/scsi/session.h"
#include "target/scsi/unit.h"
#include "tests/support/manual_executor.h"
#include "tests/support/memory_store.h"

// The SCSI layer on two simulated threads and two disks in memory, with the plainest transport.
namespace rdmatgt::scsi {

constexpr uint32_t kBlock = 512;

void PrintTo(const Sense& sense, std::ostream* out);

class TestTask final : public Task {
 public:
  TestTask(Session& session, ByteVector data) : session_(session), data_out_(std::move(data)) {}

  void fetch(uint32_t end_bytes) override;
  void cancel_fetch() override { fetched(sense::kDataPhaseError); }
  void respond() override;
  void deliver_data();
  // From either format.
  Sense cause() const;
  bool good() const { return ended && !was_silent && status == Status::kGood; }

  bool withholds_data = false;
  bool ended = false;
  bool was_silent = false;
  ByteVector data_in;

 private:
  Session& session_;
  ByteVector data_out_;
  uint32_t fetch_end_ = 0;
};

struct Request {
  ByteVector cdb;
  ByteVector data;
  uint16_t lun = 0;
  Attribute attribute = Attribute::kSimple;
  uint32_t in_bytes = kTransferBytesMax;
  bool withholds_data = false;
};

Request block16(uint8_t opcode, uint64_t lba, uint32_t blocks, ByteVector data = {},
                uint8_t flags = 0);
Request read16(uint64_t lba, uint32_t blocks);
Request write16(uint64_t lba, uint32_t blocks, uint8_t value, uint8_t flags = 0);
Request flush10();
Request reserve_out(ReservationRequest::Action action, ReservationType type, uint64_t key,
                    uint64_t action_key, uint8_t flags = 0);

class Host final : public Link {
 public:
  Host(testing::ManualThreads& threads, Worker& worker, NexusId id, Grant grant);
  void disconnect(const std::string& reason) override;

  // Submits it, and runs the threads as far as they can go.
  TestTask& send(const Request& request);
  // Only submits it.
  TestTask& start(const Request& request);
  void clear_attentions(uint16_t lun = 0);

  Session session;
  std::optional<Async<>> opening;
  std::optional<Async<>> closing;
  std::string disconnect_reason;

 private:
  testing::ManualThreads& threads_;
  std::list<TestTask> tasks_;
};

class Rig : public ::testing::Test {
 protected:
  struct Disk {
    std::shared_ptr<testing::MemoryStore> store = std::make_shared<testing::MemoryStore>();
    std::shared_ptr<testing::MemoryRecord> record = std::make_shared<testing::MemoryRecord>();
    std::shared_ptr<testing::MemoryRecord> latch = std::make_shared<testing::MemoryRecord>();
    std::shared_ptr<Unit> unit;
  };
  static constexpr uint64_t kBlocks = 65536;

  Rig();
  ~Rig() override;

  // Makes the disk's unit anew from its store and records, as a restart does.
  void open_disk(size_t index, uint64_t blocks = kBlocks, uint32_t block_bytes = kBlock);
  // Both disks, as LUNs 0 and 1. Ports 1 and 2 are iSCSI, and 3 is SRP.
  Grant grant(uint16_t port = 1) const;
  Host& connect(const std::string& name, size_t thread, Grant granted,
                Session::Opening opening = Session::Opening::kReplace);
  // With its first unit attentions cleared.
  Host& login(const std::string& name, size_t thread = 0, uint16_t port = 1);
  uint8_t byte_at(uint64_t lba, size_t disk = 0) const;

  testing::ManualThreads threads{2};
  testing::EventList events;
  std::array<BufferPool, 2> pools;
  Core core{events};
  std::deque<Worker> workers;
  std::array<Disk, 2> disks;
  std::list<Host> hosts;
};

}  // namespace rdmatgt::scsi
