#include "target/inspect/dispatch.h"

#include <mutex>

namespace rdmatgt::inspect {

struct Dispatch::Home {
  std::mutex mutex;
  Executor* executor = nullptr;  // Null once the owner has died. Only its own thread changes it.
};

Dispatch::Dispatch(Executor& here) : home_(std::make_shared<Home>()) { home_->executor = &here; }

Dispatch::~Dispatch() {
  const std::lock_guard lock(home_->mutex);
  home_->executor = nullptr;
}

void Dispatch::start(std::function<void()> call, std::function<void()> done) {
  auto arrive = [this, home = home_, done = std::move(done)] {
    if (home->executor == nullptr) return;
    done();
    changed_.notify_all();
  };
  pool_.start([home = home_, call = std::move(call), arrive = std::move(arrive)] {
    call();
    const std::lock_guard lock(home->mutex);
    if (home->executor != nullptr) home->executor->post(arrive);
  });
}

Async<> Dispatch::wait(Duration patience, std::function<bool()> ready) {
  bool late = false;
  Timer deadline(*home_->executor, [this, &late] {
    late = true;
    changed_.notify_all();
  });
  deadline.arm(patience);
  while (!late && !ready()) co_await changed_.wait();
}

}  // namespace rdmatgt::inspect
