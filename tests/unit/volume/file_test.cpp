#include <gtest/gtest.h>

#include <filesystem>
#include <list>
#include <thread>

#include "base/files.h"
#include "target/volume/file_store.h"
#include "target/volume/volume.h"
#include "tests/support/memory_store.h"
#include "tests/support/run_loop.h"
#include "tests/support/scratch_dir.h"

namespace rdmatgt::volume {
namespace {

using testing::run_to_end;
constexpr uint64_t kSize = 16 * kMiB;

// The folder, and whether to use io_uring.
class Files : public ::testing::TestWithParam<std::tuple<const char*, bool>> {
 protected:
  void SetUp() override {
    ASSERT_TRUE(BackingFile::create(path, kSize));
    store = std::make_shared<FileStore>(BackingFile::open(path, {}).value());
    volume =
        std::make_shared<Volume>("db", store, std::make_shared<testing::MemoryRecord>(), events);
  }
  static std::unique_ptr<EventLoop> make_loop() {
    return EventLoop::create({.use_io_uring = std::get<1>(GetParam())}).value();
  }

  testing::ScratchDir folder{std::get<0>(GetParam())};
  std::string path = folder / "db.img";
  testing::EventList events;
  std::unique_ptr<EventLoop> loop = make_loop();
  std::shared_ptr<FileStore> store;
  std::shared_ptr<Volume> volume;
};

INSTANTIATE_TEST_SUITE_P(Routes, Files,
                         ::testing::Combine(::testing::Values("/var/tmp", "/dev/shm"),
                                            ::testing::Bool()));

TEST_P(Files, ReadsBackWhatWasWrittenAtEverySize) {
  for (const size_t bytes : {512U, 4096U, 3 * kMiB}) {
    const uint64_t offset = bytes == 512 ? 512 : 8192;
    ByteVector written(bytes);
    fill_random(written);
    ByteVector read(bytes);
    ASSERT_EQ(run_to_end(*loop, volume->write(*loop, offset, written)), IoStatus::kOk);
    ASSERT_EQ(run_to_end(*loop, volume->flush(*loop)), IoStatus::kOk);
    ASSERT_EQ(run_to_end(*loop, volume->read(*loop, offset, read)), IoStatus::kOk);
    EXPECT_TRUE(read == written);
  }
}

TEST_P(Files, ZeroingWithDeallocationReturnsTheSpace) {
  ByteVector data(kMiB, 1);
  ByteVector scratch(4096);
  ASSERT_EQ(run_to_end(*loop, volume->write(*loop, 0, data)), IoStatus::kOk);
  ASSERT_EQ(run_to_end(*loop, volume->zero(*loop, {0, kMiB / 2}, true, scratch)), IoStatus::kOk);
  ASSERT_EQ(run_to_end(*loop, volume->zero(*loop, {kMiB / 2, kMiB / 2}, false, scratch)),
            IoStatus::kOk);
  const Extent extent = run_to_end(*loop, volume->extent(*loop, {0, kMiB / 2}));
  EXPECT_FALSE(extent.mapped);
  EXPECT_EQ(extent.length, kMiB / 2);
  ASSERT_EQ(run_to_end(*loop, volume->read(*loop, 0, data)), IoStatus::kOk);
  EXPECT_TRUE(data == ByteVector(kMiB));
}

TEST_P(Files, AFileThatWasCutShortFailsInsteadOfReadingAsZeros) {
  std::filesystem::resize_file(path, 2048);
  ByteVector data(4096);
  EXPECT_EQ(run_to_end(*loop, volume->read(*loop, 0, data)), IoStatus::kIoError);
  EXPECT_EQ(run_to_end(*loop, volume->flush(*loop)), IoStatus::kIoError);
  EXPECT_NE(events.text("volume").find("cut short"), std::string::npos);
}

TEST_P(Files, WritesBeyondACutDoNotTurnWhatWasLostIntoZeros) {
  ByteVector data(4096, 1);
  ASSERT_EQ(run_to_end(*loop, volume->write(*loop, 0, data)), IoStatus::kOk);
  ASSERT_EQ(run_to_end(*loop, volume->read(*loop, 4096, data)), IoStatus::kOk);
  std::filesystem::resize_file(path, 0);
  run_to_end(*loop, volume->write(*loop, kMiB, data));
  EXPECT_EQ(run_to_end(*loop, volume->read(*loop, 0, data)), IoStatus::kIoError);
  EXPECT_EQ(run_to_end(*loop, volume->copy(*loop, *volume, {0, 4096}, kSize - 4096, data)),
            IoStatus::kIoError);
  EXPECT_EQ(run_to_end(*loop, volume->write(*loop, kSize - 4096, data)), IoStatus::kIoError);
  EXPECT_LT(std::filesystem::file_size(path), kSize);
  EXPECT_EQ(run_to_end(*loop, volume->flush(*loop)), IoStatus::kIoError);
}

Async<> count_up(Volume& volume, Executor& here, int times) {
  ByteVector block(4096);
  const std::function<bool()> increment = [&] {
    store_be<4>(block, 0, load_be<4>(block, 0) + 1);
    return true;
  };
  for (int i = 0; i < times; ++i) co_await volume.modify(here, 0, block, increment);
}

TEST_P(Files, ThreadsThatModifyOneBlockLoseNoUpdate) {
  const std::array loops = {make_loop(), make_loop(), make_loop()};
  std::list<std::jthread> threads;
  for (const auto& own : loops) {
    threads.emplace_back([&] { run_to_end(*own, count_up(*volume, *own, 500)); });
  }
  threads.clear();
  ByteVector block(4096);
  ASSERT_EQ(run_to_end(*loop, volume->read(*loop, 0, block)), IoStatus::kOk);
  EXPECT_EQ(load_be<4>(block, 0), 1500U);
}

TEST(BackingFiles, AreNeverCreatedByOpeningNorOverwrittenNorOpenedTwice) {
  const testing::ScratchDir folder;
  const std::string path = folder / "db.img";
  EXPECT_EQ(BackingFile::open(path, {}).error().code, ENOENT);
  ASSERT_TRUE(BackingFile::create(path, kSize));
  EXPECT_EQ(BackingFile::create(path, 1).error().code, EEXIST);
  const auto first = BackingFile::open(path, {});
  ASSERT_TRUE(first);
  EXPECT_EQ(BackingFile::open(path, {}).error().code, EBUSY);
  EXPECT_EQ(first->reflink_to(path).error().code, EEXIST);
  EXPECT_EQ(std::filesystem::file_size(path), kSize);
  EXPECT_FALSE(BackingFile::open("/dev/null", {}));
}

TEST(BackingFiles, KeepTheirFingerprintWhenRenamedButNotWhenCopied) {
  const testing::ScratchDir folder;
  ASSERT_TRUE(BackingFile::create(folder / "a", 4096));
  const std::string original = BackingFile::examine(folder / "a")->fingerprint;
  std::filesystem::rename(folder / "a", folder / "b");
  std::filesystem::copy(folder / "b", folder / "a");
  EXPECT_EQ(BackingFile::examine(folder / "b")->fingerprint, original);
  EXPECT_NE(BackingFile::examine(folder / "a")->fingerprint, original);
}

}  // namespace
}  // namespace rdmatgt::volume
