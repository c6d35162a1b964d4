#include <gtest/gtest.h>

#include <filesystem>

#include "base/address.h"
#include "base/files.h"
#include "base/text.h"
#include "tests/support/scratch_dir.h"

namespace rdmatgt {
namespace {

namespace fs = std::filesystem;

bool in(const char* subnet, const char* address) {
  return Subnet::parse(subnet)->contains(*IpAddress::parse(address));
}

TEST(Subnets, MatchOnlyTheirOwnFamilyAndPrefix) {
  EXPECT_TRUE(in("192.0.2.0/25", "192.0.2.127"));
  EXPECT_FALSE(in("192.0.2.0/25", "192.0.2.128"));
  EXPECT_TRUE(in("192.0.2.7", "::ffff:192.0.2.7"));
  EXPECT_TRUE(in("fe80::/10", "fe80::1%eth0"));
  EXPECT_FALSE(in("::/0", "192.0.2.7"));
  EXPECT_FALSE(in("0.0.0.0/0", "2001:db8::1"));
}

TEST(Subnets, RefuseWhatIsAmbiguousOrMalformed) {
  for (const char* text :
       {"192.0.2.7/24", "192.0.2.0/33", "192.0.2.0/", "192.0.2", "010.0.0.1", "host"}) {
    EXPECT_FALSE(Subnet::parse(text)) << text;
  }
}

TEST(Endpoints, SurviveTheSocketApi) {
  for (const char* text : {"192.0.2.1", "2001:db8::1"}) {
    const Endpoint endpoint{*IpAddress::parse(text), 3260};
    const sockaddr_storage storage = endpoint.to_sockaddr();
    EXPECT_EQ(Endpoint::from_sockaddr(reinterpret_cast<const sockaddr*>(&storage)), endpoint);
  }
}

TEST(Text, FromAPeerStaysText) {
  EXPECT_EQ(printable("a\x1b[2J\n\xff\xc2\x9b é"), "a\\x1b[2J\\x0a\\xff\\xc2\\x9b é");
  EXPECT_EQ(shell_word("iqn.2027-01.test:a"), "iqn.2027-01.test:a");
  EXPECT_EQ(shell_word("a'; $(b)"), "'a'\\''; $(b)'");
  EXPECT_EQ(from_hex("0aFf"), (ByteVector{0x0a, 0xff}));
  EXPECT_FALSE(from_hex("0x"));
}

TEST(Files, AreReplacedThroughALinkWithTheirModeKept) {
  const testing::ScratchDir folder;
  ASSERT_TRUE(replace_file(folder / "real", "old", 0640));
  fs::create_symlink("real", folder / "link");
  ASSERT_TRUE(replace_file(folder / "link", "new"));
  EXPECT_EQ(read_file(folder / "real", 3).value(), "new");
  EXPECT_EQ(fs::status(folder / "real").permissions(), static_cast<fs::perms>(0640));
  EXPECT_EQ(read_file(folder / "real", 2).error().code, EFBIG);
}

}  // namespace
}  // namespace rdmatgt
