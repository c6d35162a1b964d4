#include "target/monitor/space.h"

namespace rdmatgt::monitor {
namespace {

constexpr Duration kInterval = std::chrono::seconds(5);
constexpr uint64_t kLowBytes = uint64_t{1024} * kMiB;
constexpr uint64_t kExhaustedBytes = uint64_t{4} * kMiB;

// As if only a `part`th of the free space were there.
std::optional<Severity> severity_with(const service::ServedVolume& volume, uint64_t part) {
  if (!volume.online() || volume.config.read_only || !volume.facts()->free_bytes) return {};
  return space_severity(*volume.facts()->free_bytes / part, volume.identity.size_bytes,
                        volume.sight.allocated_bytes);
}

}  // namespace

std::optional<Severity> space_severity(uint64_t free_bytes, uint64_t size_bytes,
                                       uint64_t allocated_bytes) {
  const uint64_t growth = size_bytes - std::min(size_bytes, allocated_bytes);
  if (free_bytes < std::min(growth, kExhaustedBytes)) return Severity::kError;
  if (free_bytes < std::min(growth, std::max(kLowBytes, size_bytes / 20)))
    return Severity::kWarning;
  // Even a file with no holes needs room, if it shares extents with a snapshot.
  if (free_bytes < kExhaustedBytes) return Severity::kWarning;
  return std::nullopt;
}

std::optional<Severity> space_severity(const service::ServedVolume& volume) {
  return severity_with(volume, 1);
}

std::string describe_space(const service::ServedVolume& volume) {
  return fmt::format("the file system of volume {} has {} MiB free", volume.config.name,
                     volume.facts()->free_bytes.value_or(0) / kMiB);
}

SpaceWatch::SpaceWatch(Executor& here, const service::ServedVolumes& volumes, EventSink& events)
    : volumes_(volumes), events_(events), timer_(here, [this] { look(); }) {
  timer_.arm(std::chrono::seconds(1));
}

void SpaceWatch::look() {
  timer_.arm(kInterval);
  std::erase_if(reported_, [this](const auto& entry) { return !volumes_.contains(entry.first); });
  for (const auto& [name, volume] : volumes_) {
    const auto severity = space_severity(volume);
    const auto was = reported_.find(name);
    if (severity && (was == reported_.end() || was->second < *severity)) {
      reported_[name] = *severity;
      events_.report({.severity = *severity,
                      .kind = "space",
                      .message = "low space: " + describe_space(volume),
                      .volume = name});
    } else if (was != reported_.end() && volume.online() && !severity_with(volume, 2)) {
      reported_.erase(was);
      events_.report({.kind = "space", .message = describe_space(volume), .volume = name});
    }
  }
}

}  // namespace rdmatgt::monitor
