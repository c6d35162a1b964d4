#include "target/state/directory.h"

#include <gtest/gtest.h>

#include <fstream>

#include "base/files.h"
#include "tests/support/run_loop.h"
#include "tests/support/scratch_dir.h"

namespace rdmatgt::state {
namespace {

class StateDirectory : public ::testing::Test {
 protected:
  Result<Directory> open(const std::string& boot_id = "first") const {
    return Directory::open(dir / "state", {.boot_id = boot_id});
  }
  void save(const std::string& contents) const {
    const auto record = open().value().record("r");
    ASSERT_TRUE(testing::run_to_end(*loop, record->save(*loop, contents)));
  }

  testing::ScratchDir dir;
  std::unique_ptr<EventLoop> loop = EventLoop::create({}).value();
};

TEST_F(StateDirectory, ARecordKnowsWhetherTheMachineHasRestarted) {
  EXPECT_EQ(open()->record("r")->loaded().contents, "");
  const std::string contents("a\n\0b", 4);
  save(contents);
  EXPECT_TRUE(open()->record("r")->loaded().same_boot);
  const Record::Loaded later = open("second")->record("r")->loaded();
  EXPECT_FALSE(later.same_boot);
  EXPECT_EQ(later.contents, contents);
}

TEST_F(StateDirectory, TheLastSaveWins) {
  const Directory directory = open().value();
  const auto record = directory.record("r");
  for (int i = 0; i < 5; ++i) record->save(*loop, std::to_string(i)).detach();
  ASSERT_TRUE(testing::run_to_end(*loop, record->save(*loop, "last")));
  EXPECT_EQ(directory.record("r")->loaded().contents, "last");
}

TEST_F(StateDirectory, AnyChangedByteOrCutIsRefusedByName) {
  save("contents");
  const std::string path = dir / "state/r.state";
  const std::string good = read_file(path, 1000).value();
  for (size_t at = 0; at < good.size(); ++at) {
    std::string flipped = good;
    flipped[at] ^= 1;
    for (const std::string& bad : {flipped, good.substr(0, at)}) {
      std::ofstream(path) << bad;
      const auto opened = open();
      ASSERT_FALSE(opened) << bad;
      EXPECT_TRUE(opened.error().message.starts_with(path));
    }
  }
}

TEST_F(StateDirectory, KnowsWhetherItsLastUserStoppedCleanly) {
  EXPECT_FALSE(open()->follows_unclean_stop());
  save("contents");
  EXPECT_TRUE(open()->follows_unclean_stop());
  open()->note_clean_stop();
  EXPECT_FALSE(open()->follows_unclean_stop());
  EXPECT_TRUE(open()->follows_unclean_stop());
}

TEST_F(StateDirectory, AHalfWrittenSaveIsClearedAwayAndTheOldContentsHold) {
  save("contents");
  const std::string leftover = dir / "state/r.state.new-Ab12Cd";
  std::ofstream(leftover) << "rdmatgt-state form";
  EXPECT_EQ(open()->record("r")->loaded().contents, "contents");
  EXPECT_FALSE(std::filesystem::exists(leftover));
}

TEST_F(StateDirectory, ASecondUserIsRefusedWithTheFirstsProcessId) {
  const auto first = open();
  const auto second = Directory::open(dir / "state", {.lock_wait = {}});
  ASSERT_FALSE(second);
  EXPECT_NE(second.error().message.find(std::to_string(::getpid())), std::string::npos);
}

}  // namespace
}  // namespace rdmatgt::state
