#pragma once

#include <string>
#include <vector>

#include "target/service/service.h"

// What an administrator does to stores. The long steps hold up no other change. Each job takes its
// `dry_run` and `revision` from `change`, and keeps `progress` up to date.
namespace rdmatgt::service {

// An entry for a plan, for what is not in the configuration.
config::Change volume_change(const std::string& name, std::string key, std::string before,
                             std::string after);

// A cluster can take longer to answer than a change may hold up others. So this looks at a new
// volume's image beforehand.
Async<> look_ahead(Service& service, Change& change, std::string name, Place place);

// `change` must add the volume.
Async<Result<Plan>> create_volume(Service& service, Change change, config::Volume volume,
                                  uint64_t size_bytes, std::string& progress);

Async<Result<Plan>> resize_volume(Service& service, Change change, std::string name,
                                  uint64_t size_bytes, bool may_shrink, std::string& progress);

struct Copy {
  std::string volume;
  std::string path;
  std::string clone;  // The volume that serves the copy; empty for a snapshot.
};

// Copies all the volumes at one instant. If any fails, no copy is left.
Async<Result<Plan>> copy_volumes(Service& service, Change change, std::vector<Copy> copies,
                                 std::string& progress);

// Refuses a name that is malformed or taken.
Result<> add_volume(config::Config& config, config::Volume volume);

}  // namespace rdmatgt::service
