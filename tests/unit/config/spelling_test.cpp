#include "config/spelling.h"

#include <gtest/gtest.h>

namespace rdmatgt::config {
namespace {

TEST(Spelling, SizesCountInPowersOf1024) {
  for (const char* text : {"10G", "10g", "10GiB", "10 GiB", " 10 gib ", "10Gi", "10\u00a0GiB",
                           "10240M", "10737418240", "10737418240 B", "0.009765625T"}) {
    EXPECT_EQ(parse_size(text).value_or(0), uint64_t{10} << 30) << text;
  }
}

TEST(Spelling, AFractionOfAByteGrowsToWholeBlocks) {
  EXPECT_EQ(parse_size("1.3M").value(), 333 * 4096);
}

TEST(Spelling, DoubtfulSizesAreRefused) {
  for (const char* text : {"", "G", "10GB", "1,000M", "1,5G", "1.024", "1.2.3G", "-1G", "10X",
                           "1e3", "8E", "99999999999999999999", "10G/s", "1 000"}) {
    EXPECT_FALSE(parse_size(text)) << text;
  }
}

TEST(Spelling, BandwidthIsInBytes) {
  EXPECT_EQ(parse_bandwidth("100M").value(), 100 << 20);
  EXPECT_EQ(parse_bandwidth("100 MiB/s").value(), 100 << 20);
  EXPECT_EQ(parse_bandwidth("1.5 GB/s").value(), 1'500'000'000);
  for (const char* text : {"100Mb/s", "100Mbit", "10Gbps", "1 Gib/s"})
    EXPECT_FALSE(parse_bandwidth(text)) << text;
}

TEST(Spelling, AFormattedSizeReadsBackExactly) {
  for (const uint64_t bytes : {0UL, 1UL, 1536UL, 4096UL, 3UL << 40, 7UL << 60}) {
    EXPECT_EQ(parse_size(format_size(bytes)).value(), bytes);
  }
}

TEST(Spelling, IdsHaveOneNormalForm) {
  for (const char* text : {"0002c903000000ab", "0X0002C903000000AB", "0002:c903:0000:00ab",
                           "00-02-C9-03-00-00-00-AB"}) {
    EXPECT_EQ(parse_hex_id(text).value_or(""), "0002c903000000ab") << text;
  }
  EXPECT_FALSE(parse_hex_id("fe80::2:c903:0:ab"));
}

TEST(Spelling, EndpointsTakeTheDefaultPort) {
  EXPECT_EQ(parse_endpoint("::1", 5).value().to_string(), "[::1]:5");
  EXPECT_EQ(parse_endpoint("[::1]:6", 5).value().to_string(), "[::1]:6");
  for (const char* text : {"192.0.2.1:", "192.0.2.1:0", "192.0.2.1:65536", "name"}) {
    EXPECT_FALSE(parse_endpoint(text, 5)) << text;
  }
}

TEST(Spelling, SuggestsOnlyWhatIsClose) {
  const std::vector<std::string_view> names = {"path", "max_iops", "read_only"};
  EXPECT_EQ(suggest("Read-Only", names), "did you mean \"read_only\"?");
  EXPECT_EQ(suggest("iops", names), "did you mean \"max_iops\"?");
  EXPECT_EQ(suggest("colour", names), "");
}

}  // namespace
}  // namespace rdmatgt::config
