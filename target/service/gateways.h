#pragma once

#include <vector>

#include "target/access/exports.h"
#include "target/service/io_threads.h"
#include "target/service/volumes.h"

namespace rdmatgt::service {

// Joins the volumes' gateways to the I/O threads. It belongs to the control thread.
class Gateways {
 public:
  Gateways(Executor& here, IoThreads& threads);

  // Refuses ports that a shared unit cannot show.
  static Result<> check_ports(const ServedVolumes& volumes, const access::Exports& exports);
  // Starts the gateways that are new, and tells all of them their ports.
  void follow(const ServedVolumes& volumes, const access::Exports& exports);
  // Once the I/O threads have no more tasks. It spares the other gateways the wait for an
  // expulsion.
  Async<> leave();

 private:
  struct Served {
    std::weak_ptr<scsi::Unit> unit;
    std::shared_ptr<cluster::Gateway> gateway;
    std::shared_ptr<bool> is_dropping_claim = std::make_shared<bool>();
  };

  Async<> take_pulse();
  Async<> drop_idle_claim(std::shared_ptr<scsi::Unit> unit, std::shared_ptr<bool> running);
  Async<> interrupt(std::shared_ptr<scsi::Unit> unit, scsi::Interruption interruption,
                    std::function<void()> done);

  Executor& here_;
  IoThreads& threads_;
  std::vector<Served> served_;        // Also those of removed volumes, until they have left.
  std::vector<Instant> last_pulses_;  // Each I/O thread has its own.
  bool is_beating_ = false;
};

}  // namespace rdmatgt::service
