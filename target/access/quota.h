#pragma once

#include <memory>
#include <mutex>
#include <set>

#include "target/access/exports.h"

namespace rdmatgt::access {

class Seat;

// Counts one host's connections on all threads and transports, so that it leaves room for others.
class Quota {
 public:
  explicit Quota(size_t connections_max = default_connections_max());
  // 4096, or a quarter of the descriptors that the process may open if that is less.
  static size_t default_connections_max();

  // The connection counts for as long as its seat exists. A login that `replaces` an older one of
  // its nexus gets a seat a little past the limit, so that a host can always recover a session.
  static Checked<std::unique_ptr<Seat>> take_seat(const Admission& admission, bool replaces);

 private:
  friend class Seat;
  const size_t connections_max_;
  std::mutex mutex_;
  std::multiset<scsi::NexusId> seats_;
};

class Seat {
 public:
  Seat(std::shared_ptr<Quota> quota, std::multiset<scsi::NexusId>::iterator place)
      : quota_(std::move(quota)), place_(place) {}
  Seat(const Seat&) = delete;
  ~Seat();

 private:
  std::shared_ptr<Quota> quota_;
  std::multiset<scsi::NexusId>::iterator place_;
};

}  // namespace rdmatgt::access
