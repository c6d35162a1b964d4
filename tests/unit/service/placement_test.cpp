#include "target/service/placement.h"

#include <gtest/gtest.h>

#include <fstream>

#include "tests/support/scratch_dir.h"

namespace rdmatgt::service {
namespace {

using Rule = Placement::Rule;
using Threads = std::vector<size_t>;

// CPUs 0 and 1 are on node 0, and CPUs 2 and 3 on node 1.
class Placing : public ::testing::Test {
 protected:
  Placing() {
    for (const char* link : {"cpu0/node0", "cpu1/node0", "cpu2/node1", "cpu3/node1"}) {
      std::filesystem::create_directories(sysfs / "devices/system/cpu/" + link);
    }
    add_device("near1", "1\n");
    add_device("nowhere", "-1\n");
  }

  void add_device(const std::string& name, const char* node) const {
    const std::string folder = sysfs / "class/infiniband/" + name + "/device";
    std::filesystem::create_directories(folder);
    std::ofstream(folder + "/numa_node") << node;
  }

  static Threads choose_four(Placement& placement, Rule rule, const std::string& device) {
    Threads chosen(4);
    for (size_t& thread : chosen) thread = placement.choose(rule, device);
    return chosen;
  }

  const testing::ScratchDir sysfs;
};

TEST_F(Placing, ChannelsSpreadOverTheThreadsNearTheirAdapter) {
  Placement placement({0, 1, 2, 3}, sysfs.path());
  EXPECT_EQ(choose_four(placement, Rule::kInTurn, "near1"), (Threads{2, 3, 2, 3}));
  EXPECT_EQ(placement.neighbours_of(3), (Threads{2, 3}));
}

TEST_F(Placing, AllThreadsServeAnAdapterThatHasNoneNearIt) {
  Placement far({0, 1}, sysfs.path());
  EXPECT_EQ(choose_four(far, Rule::kInTurn, "near1"), (Threads{0, 1, 0, 1}));
  for (const char* device : {"nowhere", "rxe0", ""}) {
    Placement placement({0, 1, 2, 3}, sysfs.path());
    EXPECT_EQ(choose_four(placement, Rule::kInTurn, device), (Threads{0, 1, 2, 3})) << device;
  }
}

TEST_F(Placing, ASessionGoesWhereThereAreFewest) {
  Placement placement({0, 1, 2}, sysfs.path());
  placement.connections = {3, 0, 2};
  EXPECT_EQ(choose_four(placement, Rule::kLeastBusy, ""), (Threads{1, 1, 2, 1}));
}

}  // namespace
}  // namespace rdmatgt::service
