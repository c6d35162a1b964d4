#include "target/access/quota.h"

#include <sys/resource.h>

#include <algorithm>

namespace rdmatgt::access {
namespace {

constexpr size_t kConnectionsMax = 4096;
// Each of these waits for the older session's writes, so a stuck disk would let them pile up.
constexpr size_t kReplacementsMax = 16;

}  // namespace

Quota::Quota(size_t connections_max) : connections_max_(connections_max) {}

size_t Quota::default_connections_max() {
  rlimit descriptors{};
  if (::getrlimit(RLIMIT_NOFILE, &descriptors) != 0) return kConnectionsMax;
  return std::min<size_t>(kConnectionsMax, descriptors.rlim_cur / 4);
}

Checked<std::unique_ptr<Seat>> Quota::take_seat(const Admission& admission, bool replaces) {
  if (!admission.quota) return nullptr;
  Quota& quota = *admission.quota;
  const size_t limit = quota.connections_max_;
  const std::lock_guard lock(quota.mutex_);
  const bool recovers = replaces && quota.seats_.contains(admission.nexus);
  if (quota.seats_.size() < limit + (recovers ? kReplacementsMax : 0)) {
    return std::make_unique<Seat>(admission.quota, quota.seats_.insert(admission.nexus));
  }
  return tl::unexpected(Refusal{
      Rule::kResources,
      fmt::format("host {} has reached its limit of {} connections; {}", admission.grant.host,
                  limit,
                  limit < kConnectionsMax ? "end some, or raise the daemon's limit on open files"
                                          : "end some, or divide its initiators among more hosts"),
      admission.grant.host});
}

Seat::~Seat() {
  const std::lock_guard lock(quota_->mutex_);
  quota_->seats_.erase(place_);
}

}  // namespace rdmatgt::access
