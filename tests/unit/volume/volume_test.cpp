#include "target/volume/volume.h"

#include <gtest/gtest.h>

#include <list>
#include <random>

#include "tests/support/manual_executor.h"
#include "tests/support/memory_store.h"

namespace rdmatgt::volume {
namespace {

class Volumes : public ::testing::Test {
 protected:
  std::shared_ptr<Volume> open() { return std::make_shared<Volume>("db", store, latch, events); }

  testing::ManualThreads threads{2};
  testing::EventList events;
  std::shared_ptr<testing::MemoryStore> store = std::make_shared<testing::MemoryStore>();
  std::shared_ptr<testing::MemoryRecord> latch = std::make_shared<testing::MemoryRecord>();
  std::shared_ptr<Volume> volume = open();
  const ByteVector block = ByteVector(512, 1);
};

TEST_F(Volumes, FlushesThatWaitTogetherShareOneSync) {
  std::vector<Async<IoStatus>> flushes;
  flushes.reserve(32);
  for (size_t i = 0; i < 32; ++i) flushes.push_back(volume->flush(threads[i % 2]));
  threads.run();
  for (auto& flush : flushes) EXPECT_EQ(flush.result(), IoStatus::kOk);
  EXPECT_EQ(store->syncs, 1U);
}

TEST_F(Volumes, AFlushDoesNotRideOnASyncThatBeganBeforeItsWrite) {
  auto early = volume->flush(threads[0]);
  threads[0].step();
  ASSERT_EQ(store->syncs, 1U);
  store->put(0, block);
  threads.finish(volume->flush(threads[1]));
  store->cut_power();
  EXPECT_EQ(store->contents(0, 512), block);
}

TEST_F(Volumes, AFailedSyncIsLatchedAcrossRestartsUntilItIsCleared) {
  store->sync_error = EIO;
  EXPECT_EQ(threads.finish(volume->flush(threads[0])), IoStatus::kIoError);
  store->sync_error = 0;
  EXPECT_EQ(threads.finish(volume->flush(threads[0])), IoStatus::kIoError);
  EXPECT_NE(events.text("volume").find("Input/output error"), std::string::npos);

  volume = open();
  ByteVector data(512);
  EXPECT_EQ(threads.finish(volume->write(threads[0], 0, block)), IoStatus::kIoError);
  EXPECT_EQ(threads.finish(volume->flush(threads[0])), IoStatus::kIoError);
  EXPECT_EQ(threads.finish(volume->read(threads[0], 0, data)), IoStatus::kOk);
  ASSERT_TRUE(threads.finish(volume->clear_sync_failure(threads[0])));
  EXPECT_EQ(threads.finish(open()->flush(threads[0])), IoStatus::kOk);
}

TEST_F(Volumes, APauseWaitsForEarlierWritesAndHoldsLaterOnes) {
  store->hold_writes();
  auto earlier = volume->write(threads[0], 0, block);
  auto pause = volume->pause_writes(threads[1]);
  auto later = volume->write(threads[0], uint64_t{1} << 40, block);
  threads.run();
  EXPECT_FALSE(pause->wait().await_ready());
  store->release_writes();
  threads.run();
  EXPECT_TRUE(earlier.done() && pause->wait().await_ready());
  EXPECT_FALSE(later.done());
  pause.reset();
  threads.run();
  EXPECT_TRUE(later.done());
}

TEST_F(Volumes, TheGateAdmitsExactlyTheRangesThatNothingEarlierOverlaps) {
  struct Entry {
    Entry(RangeGate& gate, Executor& here, Range wanted)
        : range(wanted), hold(gate, here, wanted) {}
    bool admitted() { return hold.wait().await_ready(); }
    Range range;
    RangeGate::Hold hold;
  };
  RangeGate gate;
  std::list<Entry> line;
  std::mt19937_64 random(7);
  for (int step = 0; step < 3000 || !line.empty(); ++step) {
    if (step < 3000 && line.size() < 1 + random() % 24) {
      line.emplace_back(gate, threads[step % 2],
                        Range{random() % (600 * kMiB), 1 + random() % (kKiB << random() % 20)});
    } else {
      auto at = std::next(line.begin(), static_cast<long>(random() % line.size()));
      line.erase(at->admitted() ? at : line.begin());
    }
    threads.run();
    for (auto at = line.begin(); at != line.end(); ++at) {
      const auto blocks = [&](const Entry& earlier) { return earlier.range.overlaps(at->range); };
      ASSERT_EQ(at->admitted(), std::none_of(line.begin(), at, blocks)) << "step " << step;
    }
  }
}

}  // namespace
}  // namespace rdmatgt::volume
