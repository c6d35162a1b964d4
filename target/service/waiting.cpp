#include "target/service/waiting.h"

#include <algorithm>

namespace rdmatgt::service {
namespace {

constexpr Duration kReinforceAfter = std::chrono::milliseconds(20);

Async<> announce_end(Async<> work, std::shared_ptr<Pending<bool>> ended) {
  co_await work;
  ended->set(true);
}

}  // namespace

Async<bool> ends_within(Executor& here, Duration patience, Async<> work) {
  const auto ended = std::make_shared<Pending<bool>>();
  announce_end(std::move(work), ended).detach();
  Timer deadline(here, [pending = ended.get()] { pending->set(false); });
  deadline.arm(patience);
  co_return co_await ended->wait();
}

Async<> all_of(std::vector<Async<>> works) {
  for (Async<>& work : works) co_await work;
}

Async<> Errands::run(std::vector<std::shared_ptr<Errand>> errands) {
  std::atomic<size_t> next = 0;
  const std::function<void()> work = [&] {
    for (size_t index = next++; index < errands.size(); index = next++) {
      const std::shared_ptr<Errand> errand = std::move(errands[index]);
      errand->run();
      errand->done_ = true;
    }
  };
  std::vector<Async<>> workers;
  Timer reinforce(here_, [&] {
    const size_t unstarted = errands.size() - std::min(errands.size(), next.load());
    for (size_t more = std::min(unstarted, workers.size()); more > 0; --more) {
      workers.push_back(pool_.run(here_, work));
    }
    if (unstarted > 0) reinforce.arm(kReinforceAfter);
  });
  if (!errands.empty()) workers.push_back(pool_.run(here_, work));
  reinforce.arm(kReinforceAfter);
  // NOLINTNEXTLINE(modernize-loop-convert): the timer adds workers meanwhile.
  for (size_t i = 0; i < workers.size(); ++i) {
    Async<> worker = std::move(workers[i]);
    co_await worker;
  }
}

Async<Turns::Turn> Turns::take() {
  while (taken_) co_await released_.wait();
  taken_ = true;
  co_return Turn(this);
}

void Turns::Release::operator()(Turns* turns) const {
  turns->taken_ = false;
  turns->released_.notify_all();
}

}  // namespace rdmatgt::service
