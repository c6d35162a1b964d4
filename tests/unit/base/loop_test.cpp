#include <gtest/gtest.h>

#include <future>
#include <thread>

#include "base/blocking_pool.h"
#include "base/buffer_pool.h"
#include "base/relay.h"
#include "tests/support/run_loop.h"

namespace rdmatgt {
namespace {

using namespace std::chrono_literals;

Async<> note_thread(std::thread::id& id) {
  id = std::this_thread::get_id();
  co_return;
}

TEST(EventLoops, RunAJobOnAnotherLoopsThread) {
  const auto here = EventLoop::create({}).value();
  const auto there = EventLoop::create({}).value();
  std::jthread thread([&] { there->run(); });
  std::thread::id seen;
  const std::function<Async<>()> job = [&] { return note_thread(seen); };
  testing::run_to_end(*here, run_on(*here, *there, job));
  there->stop();
  EXPECT_EQ(seen, thread.get_id());
}

TEST(EventLoops, FireTimersInOrderUnlessCancelled) {
  const auto loop = EventLoop::create({}).value();
  std::string fired;
  Timer late(*loop, [&] { fired += "late"; });
  Timer early(*loop, [&] { fired += "early "; });
  Timer cancelled(*loop, [&] { fired += "cancelled"; });
  late.arm(2ms);
  early.arm(1ms);
  cancelled.arm(1ms);
  cancelled.cancel();
  testing::run_to_end(*loop, loop->sleep(3ms));
  EXPECT_EQ(fired, "early late");
}

TEST(Relays, HandTheLoopToAnotherThreadWhenACallBlocks) {
  Relay relay;
  std::promise<void> taken_over;
  std::atomic<int> drivers = 0;
  bool first_kept_the_loop = true;
  relay.run([&] {
    if (++drivers > 1) {
      taken_over.set_value();
      return true;
    }
    const uint64_t ticket = relay.enter();
    taken_over.get_future().wait();
    first_kept_the_loop = relay.leave(ticket);
    return first_kept_the_loop;
  });
  EXPECT_FALSE(first_kept_the_loop);
}

TEST(Relays, LeaveTheLoopWithAThreadThatIsOnlyBusy) {
  Relay relay;
  std::atomic<int> drivers = 0;
  relay.run([&] {
    if (++drivers > 1) return true;
    const uint64_t ticket = relay.enter();
    for (const Instant end = Clock::now() + 6 * Relay::kTick; Clock::now() < end;) {
    }
    return relay.leave(ticket);
  });
  EXPECT_EQ(drivers, 1);
}

TEST(BlockingPools, RunOneCallWhileAnotherIsStuck) {
  const auto loop = EventLoop::create({}).value();
  BlockingPool pool(2);
  std::promise<void> release;
  pool.start([stuck = release.get_future().share()] { stuck.wait(); });
  bool ran = false;
  const std::function<void()> call = [&] { ran = true; };
  testing::run_to_end(*loop, pool.run(*loop, call));
  release.set_value();
  EXPECT_TRUE(ran);
}

TEST(BufferPools, ReuseBuffersAndUnmapOnlyWhatIsIdle) {
  BufferPool pool;
  const uint8_t* first = pool.acquire(100).data();
  const Buffer small = pool.acquire(4096);
  EXPECT_EQ(small.data(), first);
  auto registration = std::make_shared<int>();
  pool.acquire(kMiB).slice(0, 1).slab->attach(&pool, registration);
  pool.trim();
  EXPECT_EQ(registration.use_count(), 2);
  pool.trim();
  EXPECT_EQ(registration.use_count(), 1);
  EXPECT_EQ(pool.mapped_bytes(), 256 * kKiB);
}

}  // namespace
}  // namespace rdmatgt
