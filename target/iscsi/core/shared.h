#pragma once

#include <atomic>
#include <bitset>
#include <cstdint>
#include <mutex>
#include <optional>
#include <string>

namespace rdmatgt::iscsi {

// What the engines of all I/O threads share. It outlives them.
class Shared {
 public:
  // Past `logins_max` connections that have no normal session, a new one evicts an old one.
  explicit Shared(size_t logins_max = default_logins_max());
  // 1024, or half of the descriptors that the process may open if that is less.
  static size_t default_logins_max();

  // A session's handle (TSIH): never 0, and unique among live sessions. Nothing if all are taken.
  std::optional<uint16_t> take_handle();
  void release_handle(uint16_t handle);
  bool handle_in_use(uint16_t handle);

  void note_arrival() { ++logins_; }
  void note_departure() { --logins_; }
  bool crowded() const { return logins_ >= logins_max_; }

  // The same for the life of the daemon, and not predictable from outside.
  size_t secret_hash(const std::string& text) const;

 private:
  std::string salt_;
  const size_t logins_max_;
  std::atomic<size_t> logins_ = 0;
  std::mutex mutex_;
  std::bitset<1 << 16> handles_;
  uint16_t last_handle_ = 0;
};

}  // namespace rdmatgt::iscsi
