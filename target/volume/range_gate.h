#pragma once

#include <atomic>
#include <mutex>
#include <vector>

#include "base/executor.h"
#include "base/list.h"
#include "target/volume/store.h"

namespace rdmatgt::volume {

// Lets overlapping ranges through one at a time, in order of arrival, across all threads. It is
// striped by offset, so that threads that work apart share no lock.
class RangeGate {
 public:
  static constexpr unsigned kStripesMax = 32;
  explicit RangeGate(unsigned stripes = kStripesMax) : stripes_(stripes) {}

  // Takes its place in line when it is made, and leaves when it dies:
  //   RangeGate::Hold hold(gate, here, range);
  //   co_await hold.wait();
  // It must be awaited.
  class Hold {
   public:
    Hold(RangeGate& gate, Executor& here, Range range);
    Hold(const Hold&) = delete;
    ~Hold();
    auto wait() { return admitted_.wait(); }

   private:
    friend class RangeGate;
    struct Place : ListHook<> {
      Hold* hold = nullptr;
    };
    template <class Action>
    void for_each_stripe(Action action);

    RangeGate& gate_;
    Executor& here_;
    Range range_;
    uint32_t stripe_mask_ = 0;
    std::atomic<uint32_t> blockers_ = 0;
    std::array<Place, 2> few_places_;
    std::vector<Place> many_places_;  // Only for a range over more than two stripes.
    Pending<bool> admitted_;
  };

 private:
  struct alignas(64) Stripe {
    std::mutex mutex;
    List<Hold::Place> line;
  };
  std::vector<Stripe> stripes_;
};

}  // namespace rdmatgt::volume
