#include "target/scsi/throttle.h"

#include <algorithm>

namespace rdmatgt::scsi {
namespace {

// Allowance that went unused is kept this long, which makes up for timers that fire late.
constexpr Duration kBurst = std::chrono::milliseconds(50);

Duration cost_of(uint64_t amount, uint64_t per_second) {
  return std::chrono::nanoseconds(amount * std::nano::den / per_second);
}

}  // namespace

void Throttle::set(uint64_t iops, uint64_t bytes_per_second) {
  const bool commands_changed = commands_.set(iops);
  if (bytes_.set(bytes_per_second) || commands_changed) ++version_;
}

Instant Throttle::book(Instant now, uint64_t bytes) {
  return std::max(commands_.book(now, 1), bytes_.book(now, bytes));
}

void Throttle::cancel(uint64_t bytes) {
  commands_.cancel(1);
  bytes_.cancel(bytes);
}

bool Throttle::Meter::set(uint64_t per_second) {
  if (per_second_.exchange(per_second) == per_second) return false;
  paid_until_ = Instant();
  return true;
}

Instant Throttle::Meter::book(Instant now, uint64_t amount) {
  const uint64_t per_second = rate();
  if (per_second == 0 || amount == 0) return now;
  Instant paid_until = paid_until_.load(std::memory_order_relaxed);
  for (;;) {
    const Instant start = std::max(paid_until, now - kBurst);
    if (paid_until_.compare_exchange_weak(paid_until, start + cost_of(amount, per_second))) {
      return start;
    }
  }
}

void Throttle::Meter::cancel(uint64_t amount) {
  const uint64_t per_second = rate();
  if (per_second == 0) return;
  Instant paid_until = paid_until_.load(std::memory_order_relaxed);
  while (!paid_until_.compare_exchange_weak(paid_until, paid_until - cost_of(amount, per_second))) {
  }
}

}  // namespace rdmatgt::scsi
