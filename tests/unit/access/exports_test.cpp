#include "target/access/exports.h"

#include <gtest/gtest.h>

namespace rdmatgt::access {
namespace {

using config::Protocol;
constexpr const char* kTargetIqn = "iqn.2027-01.test:store";

class Access : public ::testing::Test {
 protected:
  // The host that is admitted, or the rule that refuses the login.
  std::string verdict(Protocol transport, const std::string& initiator, const char* address,
                      std::string target = "") const {
    if (target.empty())
      target = transport == Protocol::kSrp ? fmt::format("{0:016x}{0:016x}", 7) : kTargetIqn;
    Login login{transport, portals[transport == Protocol::kSrp ? 0 : 1].name(), {}, initiator, "01",
                target};
    if (address != nullptr) login.address = *IpAddress::parse(address);
    const auto admission = exports.admit(login);
    return admission ? admission->grant.host
                     : fmt::format("rule {}", to_string(admission.error().rule));
  }

  const std::vector<Subnet> lab = {*Subnet::parse("192.0.2.0/24")};
  const std::string guid = "0002c90300000001";
  const std::vector<config::Portal> portals = {{Protocol::kSrp}, {Protocol::kIscsi}};
  const Exports exports{
      portals,
      {{{"exact", {"iqn.2027-01.test:exact"}, {"00000000000000aa" + guid}, lab}},
       {{"by-guid", {}, {guid}}},
       {{"any-iqn", {"*"}}},
       {{"no-luns", {"iqn.2027-01.test:no-luns"}}}},
      {{"store", kTargetIqn, 7, {{0, "db", {"exact", "by-guid"}, {"any-iqn"}}}, {1, 2}}},
      {{"db", nullptr}}};
};

TEST_F(Access, TheMostExactNameWinsInAnyCase) {
  EXPECT_EQ(verdict(Protocol::kIscsi, "IQN.2027-01.Test:Exact", "192.0.2.9"), "exact");
  EXPECT_EQ(verdict(Protocol::kIscsi, "iqn.2027-01.test:other", "192.0.2.9"), "any-iqn");
  EXPECT_EQ(verdict(Protocol::kSrp, "00000000000000aa" + guid, "192.0.2.9"), "exact");
  EXPECT_EQ(verdict(Protocol::kSrp, "00000000000000bb" + guid, nullptr), "by-guid");
}

TEST_F(Access, AFailedAddressCheckNeverFallsThrough) {
  EXPECT_EQ(verdict(Protocol::kIscsi, "iqn.2027-01.test:exact", "198.51.100.1"), "rule address");
  EXPECT_EQ(verdict(Protocol::kSrp, "00000000000000aa" + guid, nullptr), "rule address");
}

TEST_F(Access, EverythingElseIsClosed) {
  EXPECT_EQ(verdict(Protocol::kSrp, std::string(32, '1'), "192.0.2.9"), "rule name");
  EXPECT_EQ(verdict(Protocol::kIscsi, "iqn.2027-01.test:no-luns", "192.0.2.9"), "rule export");
  EXPECT_EQ(verdict(Protocol::kIscsi, "iqn.a", "192.0.2.9", "iqn.2027-01.test:none"),
            "rule target");
  EXPECT_TRUE(exports.targets_for(exports.hosts().back()).empty());
}

}  // namespace
}  // namespace rdmatgt::access
