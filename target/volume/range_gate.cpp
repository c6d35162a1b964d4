#include "target/volume/range_gate.h"

#include <bit>

namespace rdmatgt::volume {
namespace {

// Nearly every write is smaller, and so touches at most two stripes.
constexpr uint64_t kStripeBytes = 8 * kMiB;

}  // namespace

template <class Action>
void RangeGate::Hold::for_each_stripe(Action action) {
  Place* place = many_places_.empty() ? few_places_.data() : many_places_.data();
  for (uint32_t rest = stripe_mask_; rest != 0; rest &= rest - 1) {
    action(gate_.stripes_[std::countr_zero(rest)], *place++);
  }
}

RangeGate::Hold::Hold(RangeGate& gate, Executor& here, Range range)
    : gate_(gate), here_(here), range_(range) {
  const size_t count = gate.stripes_.size();
  CHECK(range.length > 0 && count <= kStripesMax && std::has_single_bit(count));
  const uint64_t first = range.offset / kStripeBytes;
  const uint64_t last = std::min((range.end() - 1) / kStripeBytes, first + count - 1);
  for (uint64_t at = first; at <= last; ++at) stripe_mask_ |= 1U << (at & (count - 1));
  if (last - first >= few_places_.size()) many_places_.resize(last - first + 1);

  // All its stripes are locked together, in rising order, so every line has the same order.
  uint32_t blockers = 0;
  for_each_stripe([&](Stripe& stripe, Place& place) {
    stripe.mutex.lock();
    for (const Place& earlier : stripe.line)
      blockers += earlier.hold->range_.overlaps(range) ? 1 : 0;
    place.hold = this;
    stripe.line.push_back(place);
  });
  blockers_.store(blockers, std::memory_order_relaxed);
  for_each_stripe([](Stripe& stripe, Place&) { stripe.mutex.unlock(); });
  if (blockers == 0) admitted_.set(true);
}

RangeGate::Hold::~Hold() {
  for_each_stripe([this](Stripe& stripe, Place& place) {
    const std::lock_guard lock(stripe.mutex);
    auto later = stripe.line.erase(stripe.line.iterator_to(place));
    for (; later != stripe.line.end(); ++later) {
      Hold* other = later->hold;
      if (other->range_.overlaps(range_) && --other->blockers_ == 0) {
        other->here_.post([other] { other->admitted_.set(true); });
      }
    }
  });
}

}  // namespace rdmatgt::volume
