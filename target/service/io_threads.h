#pragma once

#include <memory>
#include <thread>
#include <vector>

#include "base/event_loop.h"
#include "cm/engine.h"
#include "target/access/roster.h"
#include "target/iscsi/engine.h"
#include "target/service/placement.h"
#include "target/srp/engine.h"

namespace rdmatgt::service {

// All that one I/O thread owns. Other threads may only post to its loop.
struct IoThread {
  IoThread(unsigned position, unsigned on_cpu, std::unique_ptr<EventLoop> event_loop,
           scsi::Core& core, iscsi::Shared& shared, uint64_t buffer_bytes_max,
           std::shared_ptr<cm::ReceiveBudget> receive_budget);

  const unsigned index;
  const unsigned cpu;
  const std::unique_ptr<EventLoop> loop;
  BufferPool buffers;
  scsi::Worker worker;
  access::Roster roster;
  cm::Engine rdma;
  srp::Engine srp;
  iscsi::Engine iscsi;
};

// The I/O threads, as the control thread reaches them.
class IoThreads {
 public:
  // They admit nobody until publish().
  static Result<std::unique_ptr<IoThreads>> start(Executor& here, const config::Daemon& settings,
                                                  EventSink& events);
  ~IoThreads();  // After shutdown(), if they have served anything.

  size_t size() const { return threads_.size(); }
  // Where a new connection should go. `device` is empty for TCP.
  IoThread& choose(config::Protocol protocol, const std::string& device);
  // Learns which connections have ended, for choose().
  Async<> recount();

  // Runs the job on every thread at once, and ends when all have.
  Async<> on_each(std::function<Async<>(IoThread&)> job);
  // The result of `read` on each thread. Keep it short: I/O waits meanwhile.
  template <class T>
  Async<std::vector<T>> collect(T (*read)(IoThread&));

  // Ends once nothing that the new exports forbid can still reach a disk.
  Async<> publish(std::shared_ptr<const access::Exports> exports);
  // Ends once every connection is gone.
  Async<> shutdown();

 private:
  IoThreads(Executor& here, EventSink& events, const std::vector<unsigned>& cpus);

  Executor& here_;
  scsi::Core core_;
  iscsi::Shared iscsi_shared_;
  std::vector<std::unique_ptr<IoThread>> threads_;
  Placement placement_;
  Timer recount_timer_;
  std::vector<std::jthread> runners_;
};

template <class T>
Async<std::vector<T>> IoThreads::collect(T (*read)(IoThread&)) {
  std::vector<T> results(size());
  const std::function<Async<>(IoThread&)> job = [&](IoThread& thread) {
    results[thread.index] = read(thread);
    return []() -> Async<> { co_return; }();
  };
  co_await on_each(job);
  co_return results;
}

}  // namespace rdmatgt::service
