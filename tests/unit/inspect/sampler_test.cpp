#include "target/sampler/sampler.h"

#include "base/files.h"
#include "target/inspect/health/hfi1.h"
#include "tests/unit/inspect/rig.h"

namespace rdmatgt::inspect {
namespace {

using namespace std::chrono_literals;
using sampler::Sampler;

// It holds only the bytes that may be read: any other could be a latched alarm.
sampler::ModuleMemory module_with(std::map<std::pair<int, uint32_t>, ByteVector> fields) {
  return [fields = std::move(fields)](uint8_t address, uint32_t offset, uint32_t length) {
    const ByteVector& bytes = fields.at({address, offset});
    EXPECT_EQ(length, bytes.size());
    return Result<ByteVector>(bytes);
  };
}

sampler::ModuleMemory qsfp_with(const ByteVector& temperature) {
  return module_with({{{0x50, 0}, {0x11}}, {{0x50, 22}, temperature}});
}

TEST(CableModules, EachFormHasItsOwnPlace) {
  using sampler::read_module_celsius;
  EXPECT_EQ(read_module_celsius(qsfp_with({0x2a, 0x80})).value(), 42.5);
  EXPECT_EQ(
      read_module_celsius(module_with({{{0x50, 0}, {0x18}}, {{0x50, 14}, {0xfb, 0}}})).value(), -5);
  EXPECT_EQ(read_module_celsius(
                module_with({{{0x50, 0}, {3}}, {{0x50, 92}, {0x68}}, {{0x51, 96}, {30, 0}}}))
                .value(),
            30);
  EXPECT_FALSE(read_module_celsius(module_with({{{0x50, 0}, {3}}, {{0x50, 92}, {0}}})));
  EXPECT_FALSE(read_module_celsius(qsfp_with({0, 0})));
  EXPECT_FALSE(read_module_celsius(module_with({{{0x50, 0}, {0x7f}}})));
}

TEST(AsicFlags, EachBitNamesItsLockAndHolder) {
  const ChipResources resources = parse_asic_flags("Resource flags: 0x0000000000000a04").value();
  EXPECT_FALSE(resources.thermal_monitoring);
  std::string held;
  for (const auto& lock : resources.locks) {
    for (const auto& holder : lock.holders) held += lock.name + "=" + holder + ";";
  }
  EXPECT_EQ(held, "EPROM=HFI1;I2C chain 1=HFI0;I2C chain 2=HFI1;");
  EXPECT_FALSE(parse_asic_flags("Resource flags: 0x00000000000101"));
  EXPECT_FALSE(parse_asic_flags("Resource flags: 0x00000000000101zz"));
}

class Sampling : public TreeTest {
 protected:
  Snapshot take(const std::string& name) const {
    const auto module = [](const std::string&) { return qsfp_with({40, 0}); };
    return Sampler({sources.sysfs_root, scratch / "kmsg", module}, name).sample();
  }
};

// The tree's i2c and qsfp files hang whoever opens them.
TEST_F(Sampling, TheDaemonGetsHfi1sLocksAndLoggedVersions) {
  tree.add_hfi1("hfi1_0");
  ASSERT_TRUE(replace_file(
      scratch / "kmsg",
      "6,1,11,-;hfi1 0000:01:00.0: hfi1_0: SBus Master firmware version 0x10120001\n"
      " SUBSYSTEM=pci\n"
      "6,2,12,-;hfi1 0000:01:00.0: hfi1_0: SBus Master firmware version 0x10130001\n"
      "4,3,13,-;hfi1 0000:01:00.0: hfi1_0: PCIe SerDes do not have the same firmware version\n"
      "6,4,14,-;hfi1 0000:01:00.0: hfi1_0: PCIe SerDes lane 3 firmware version 0x4755\n"
      "6,5,15,-;hfi1 0000:02:00.0: hfi1_1: Fabric SerDes firmware version 0x1055\n"
      "14,6,16,-;hfi1 0000:01:00.0: hfi1_0: SBus Master firmware version from a program\n"));
  ASSERT_TRUE(write_snapshot(scratch.path(), "hfi1_0", take("hfi1_0")));
  std::filesystem::remove_all(sources.sysfs_root + "/kernel");

  const Adapter adapter = sample("hfi1_0");
  std::string versions;
  for (const auto& part : adapter.firmware_parts.value.value()) {
    versions += part.name + "=" + part.running + ";";
  }
  EXPECT_EQ(versions, "SBus Master=0x10130001;PCIe SerDes lane 3=0x4755;");
  EXPECT_TRUE(adapter.chip_resources.value().value.value().thermal_monitoring);
  EXPECT_TRUE(is_missing(adapter.ports.at(0).module_celsius, "hardware lock"));

  std::filesystem::remove(scratch / "kmsg");
  EXPECT_TRUE(is_missing(take("hfi1_0").logged_firmware, "cannot read the kernel log"));
  EXPECT_TRUE(is_missing(take("hfi1_0").asic_flags, "debugfs"));
}

TEST_F(Sampling, OnlyASoundAndRecentSnapshotIsBelieved) {
  tree.add_mlx5("mlx5_0");
  const auto module = [&] { return sample("mlx5_0").ports.at(0).module_celsius; };
  EXPECT_TRUE(is_missing(module(), "needs rdmatgt-sampler"));
  Snapshot snapshot = take("mlx5_0");
  ASSERT_TRUE(write_snapshot(scratch.path(), "mlx5_0", snapshot));
  EXPECT_EQ(module().value, 40);

  ASSERT_TRUE(write_snapshot(scratch.path(), "mlx5_0", snapshot, Clock::now() - 61s));
  EXPECT_TRUE(is_missing(module(), "last read this adapter"));
  snapshot.pci_address = "0000:09:00.0";
  ASSERT_TRUE(write_snapshot(scratch.path(), "mlx5_0", snapshot));
  EXPECT_TRUE(is_missing(module(), "another adapter"));
  for (const char* text : {"", "{\"format\": 1", "[]", R"({"format": 1, "time_ms": "now"})"}) {
    ASSERT_TRUE(replace_file(scratch / "mlx5_0.json", text));
    EXPECT_TRUE(is_missing(module(), "damaged"));
  }
}

}  // namespace
}  // namespace rdmatgt::inspect
