#include "target/iscsi/core/shared.h"

#include <sys/resource.h>

#include <algorithm>
#include <array>

#include "base/files.h"

namespace rdmatgt::iscsi {

Shared::Shared(size_t logins_max) : logins_max_(logins_max) {
  std::array<uint8_t, 16> salt{};
  fill_random(salt);
  salt_ = bytes_text(salt);
}

size_t Shared::secret_hash(const std::string& text) const {
  return std::hash<std::string>()(salt_ + text);
}

size_t Shared::default_logins_max() {
  constexpr rlim_t kLoginsMax = 1024;
  rlimit descriptors{};
  if (::getrlimit(RLIMIT_NOFILE, &descriptors) != 0) return kLoginsMax;
  return std::min(kLoginsMax, descriptors.rlim_cur / 2);
}

std::optional<uint16_t> Shared::take_handle() {
  const std::lock_guard lock(mutex_);
  for (size_t tried = 0; tried < handles_.size(); ++tried) {
    if (++last_handle_ == 0 || handles_[last_handle_]) continue;
    handles_[last_handle_] = true;
    return last_handle_;
  }
  return std::nullopt;
}

void Shared::release_handle(uint16_t handle) {
  const std::lock_guard lock(mutex_);
  handles_[handle] = false;
}

bool Shared::handle_in_use(uint16_t handle) {
  const std::lock_guard lock(mutex_);
  return handles_[handle];
}

}  // namespace rdmatgt::iscsi
