#pragma once

#include <atomic>
#include <cstdint>

namespace rdmatgt::cm {

// The memory that connections may reserve for receives, over all threads.
class ReceiveBudget {
 public:
  explicit ReceiveBudget(uint64_t bytes_max) : bytes_max_(bytes_max) {}

  [[nodiscard]] bool take(uint64_t bytes) {
    if (taken_bytes_.fetch_add(bytes) + bytes <= bytes_max_) return true;
    give_back(bytes);
    return false;
  }
  void give_back(uint64_t bytes) { taken_bytes_ -= bytes; }

  // New connections then get small buffers, so that the rest serves twice as many.
  bool is_short() const { return taken_bytes_ >= bytes_max_ - bytes_max_ / 4; }
  uint64_t bytes_max() const { return bytes_max_; }

 private:
  const uint64_t bytes_max_;
  std::atomic<uint64_t> taken_bytes_ = 0;
};

}  // namespace rdmatgt::cm
