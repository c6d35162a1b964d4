#include "target/volume/lost_writes.h"

#include <fcntl.h>

#include "base/blocking_pool.h"
#include "base/unique_fd.h"

namespace rdmatgt::volume {
namespace {

// The answer takes as long as writing out the whole file system, and hosts give up on a flush.
constexpr Duration kPatience = std::chrono::seconds(5);

std::future<bool> take_report(int fd) {
  const auto task = std::make_shared<std::packaged_task<bool()>>(
      [own = UniqueFd(::fcntl(fd, F_DUPFD_CLOEXEC, 0))]() mutable {
        const UniqueFd held = std::move(own);  // It keeps the volume locked.
        return held && ::syncfs(held.get()) != 0;
      });
  std::future<bool> lost = task->get_future();
  BlockingPool(1).start([task] { (*task)(); });
  return lost;
}

class AccountingLatch final : public state::Record {
 public:
  AccountingLatch(std::shared_ptr<state::Record> latch, int fd)
      : latch_(std::move(latch)), fd_(fd) {}

  const Loaded& loaded() const override { return latch_->loaded(); }

  Async<Result<>> save(Executor& here, std::string contents) override {
    Result<> saved = co_await latch_->save(here, contents);
    if (saved) take_report(fd_);
    co_return saved;
  }

 private:
  const std::shared_ptr<state::Record> latch_;
  const int fd_;
};

}  // namespace

int LostWriteCheck::verdict(int fd) {
  const std::lock_guard lock(mutex_);
  const bool first = !std::exchange(asked_, true);
  if (first) lost_ = take_report(fd);
  const bool answered =
      lost_.valid() && lost_.wait_for(first ? kPatience : Duration{}) == std::future_status::ready;
  return answered && lost_.get() ? ENOTRECOVERABLE : 0;
}

std::shared_ptr<state::Record> accounting_for_lost_writes(std::shared_ptr<state::Record> latch,
                                                          int fd) {
  return std::make_shared<AccountingLatch>(std::move(latch), fd);
}

}  // namespace rdmatgt::volume
