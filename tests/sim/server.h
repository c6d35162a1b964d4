#pragma once

#include <array>
#include <deque>
#include <memory>
#include <vector>

#include "target/access/roster.h"
#include "target/iscsi/engine.h"
#include "target/scsi/core.h"
#include "target/scsi/unit.h"
#include "target/srp/engine.h"
#include "tests/support/manual_executor.h"

namespace rdmatgt::sim {

constexpr size_t kVolumes = 2;  // Each is the LUN of its number.
// The configuration lists two hosts. The third is a stranger.
constexpr size_t kStranger = 2;
// One more host may use every volume, but only after CHAP.
constexpr std::string_view kChapHost = "guarded";
constexpr std::string_view kTargetIqn = "iqn.2027-01.test:target";
constexpr uint64_t kTargetSrpId = 0x0002c90300000001;

enum class Access : uint8_t { kNone, kRead, kWrite };
using AccessTable = std::array<std::array<Access, kVolumes>, kStranger + 1>;  // By host and volume.
constexpr AccessTable kFullAccess = {
    {{Access::kWrite, Access::kWrite}, {Access::kWrite, Access::kWrite}}};

std::string iqn_of(size_t host);
inline uint64_t guid_of(size_t host) { return 0x100 + host; }
inline ByteVector naa_of(size_t volume) {
  ByteVector naa(16, static_cast<uint8_t>(0x60 + volume));
  return naa;
}

// The daemon's data path, from the protocol engines down to the volumes, on manual threads.
class Server {
 public:
  // What outlives the daemon.
  struct Backing {
    std::shared_ptr<volume::Store> store;
    std::shared_ptr<state::Record> latch;
    std::shared_ptr<state::Record> host_state;
    uint64_t size_bytes = 0;
    bool write_cache = true;
    uint64_t iops_max = 0;
  };
  using Backings = std::array<Backing, kVolumes>;

  Server(testing::ManualThreads& threads, EventSink& events, const Backings& backings,
         const AccessTable& access, uint64_t buffer_bytes_max);

  void serve(size_t thread, config::Protocol protocol, std::unique_ptr<cm::Request> request);
  void serve(size_t thread, std::unique_ptr<iscsi::tcp::Stream> stream);

  // Ends once no write that has lost its right can land.
  Async<> reconfigure(AccessTable access);
  // It must have ended before the server is destroyed.
  Async<> shutdown();

  volume::Volume& volume(size_t index) { return *units_[index]->volume(); }
  BufferPool& buffers(size_t thread) { return threads_[thread].buffers; }
  const access::Exports& exports() const { return threads_[0].roster.exports(); }
  access::Roster& roster(size_t thread) { return threads_[thread].roster; }

 private:
  struct Thread {
    Thread(Server& server, Executor& executor, std::shared_ptr<const access::Exports> exports,
           uint64_t buffer_bytes_max)
        : worker(server.core_, executor, buffers, buffer_bytes_max),
          roster(worker, std::move(exports)),
          srp(roster),
          iscsi(roster, server.shared_) {}

    BufferPool buffers;
    scsi::Worker worker;
    access::Roster roster;
    srp::Engine srp;
    iscsi::Engine iscsi;
  };

  std::shared_ptr<const access::Exports> exports_for(const AccessTable& access) const;

  scsi::Core core_;
  iscsi::Shared shared_{64};
  std::array<std::shared_ptr<scsi::Unit>, kVolumes> units_;
  std::deque<Thread> threads_;
};

}  // namespace rdmatgt::sim
