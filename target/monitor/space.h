#pragma once

#include <map>
#include <optional>
#include <string>

#include "base/events.h"
#include "target/service/volumes.h"

namespace rdmatgt::monitor {

// A warning where a sparse file could outgrow its file system and little is left; an error where
// next to nothing is. Nothing if all is well.
std::optional<Severity> space_severity(uint64_t free_bytes, uint64_t size_bytes,
                                       uint64_t allocated_bytes);
std::optional<Severity> space_severity(const service::ServedVolume& volume);
std::string describe_space(const service::ServedVolume& volume);

// Raises an event when a volume's space gets low or runs out, and when it is well clear again.
class SpaceWatch {
 public:
  SpaceWatch(Executor& here, const service::ServedVolumes& volumes, EventSink& events);

 private:
  void look();

  const service::ServedVolumes& volumes_;
  EventSink& events_;
  std::map<std::string, Severity> reported_;
  Timer timer_;
};

}  // namespace rdmatgt::monitor
