#pragma once

#include <string>
#include <vector>

#include "target/service/service.h"

namespace rdmatgt::service {

struct Snapshot {
  std::string volume;
  std::string path;
  int64_t time_ms = 0;
  uint64_t size_bytes = 0;
};

// The snapshots that were taken. They are plain files or snapshots of Ceph, which the administrator
// removes.
class SnapshotList {
 public:
  static Result<SnapshotList> load(Service& service);

  // Those that still exist, and those whose disk does not answer.
  Async<std::vector<Snapshot>> list();
  Async<Result<>> add(std::vector<Snapshot> taken);

 private:
  class Look;
  explicit SnapshotList(Service& service) : service_(service) {}

  Service& service_;
  std::vector<Snapshot> snapshots_;
  std::shared_ptr<Look> look_;
};

}  // namespace rdmatgt::service
