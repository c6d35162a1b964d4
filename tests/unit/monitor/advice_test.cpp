#include <gtest/gtest.h>

#include "target/monitor/doctor.h"
#include "target/monitor/space.h"
#include "target/monitor/why.h"

namespace rdmatgt::monitor {
namespace {

class Why : public ::testing::Test {
 protected:
  // For the same refusal, twice.
  Incident explain(const std::string& asked, Event refusal) const {
    refusal.kind = "refusal";
    const auto incidents = find_incidents(Suspect::named(asked, exports), true,
                                          {{refusal, 1}, {refusal, 2}}, exports, config);
    EXPECT_EQ(incidents.size(), 1);
    return incidents.at(0);
  }

  const config::Host host{.name = "node",
                          .iqns = {"iqn.2027-01.test:node"},
                          .addresses = {*Subnet::parse("192.0.2.0/24")}};
  const config::Config config{.volumes = {{.name = "db"}}, .hosts = {host}};
  const access::Exports exports{{}, {{host}}, {}, {}};
};

TEST_F(Why, AWrongAddressGetsThatAddressAllowed) {
  const Incident incident = explain("node", {.host = "node",
                                             .transport = "iser",
                                             .initiator = host.iqns[0],
                                             .address = "198.51.100.7",
                                             .rule = "address"});
  EXPECT_EQ(incident.count, 2);
  EXPECT_EQ(incident.command, "rdmatgt host allow node --address 198.51.100.7 --volume db");
}

TEST_F(Why, AnSrpHostIsAllowedByItsPortGuid) {
  const Event refusal{
      .transport = "srp", .initiator = "00000000000000070002c90300abcdef", .rule = "name"};
  EXPECT_EQ(explain("0x0002:C903:00ab:cdef", refusal).command,
            "rdmatgt host allow srp-abcdef --srp-id 0002c90300abcdef --volume db");
}

TEST_F(Why, ANameThatAPeerMadeUpReachesNoCommand) {
  for (const char* name : {"*", "", "iqn.2027-01.test:x; reboot", "--force"}) {
    const Incident incident =
        explain("node", {.transport = "iscsi", .initiator = name, .rule = "name"});
    EXPECT_EQ(incident.command, "") << name;
    EXPECT_FALSE(incident.permission);
  }
}

TEST(Doctor, FindsALowMemlockLimitAMissingDeviceADownLinkAndASmallMtu) {
  const IpAddress address = *IpAddress::parse("192.0.2.1");
  const config::Config config{.portals = {{config::Protocol::kSrp, {address, 5555}}}};
  const Machine machine{.interfaces = {{"eth0", address, false, 1500}},
                        .memlock_bytes = 8 << 20,
                        .descriptors_max = 65536};
  std::map<std::string, Finding::Level> levels;
  for (const Finding& finding : check_machine(config, machine)) {
    levels[finding.check] = finding.level;
    EXPECT_EQ(finding.fix.empty(), finding.level == Finding::kOk);
  }
  const decltype(levels) expected{{"memlock", Finding::kWarning},
                                  {"descriptors", Finding::kOk},
                                  {"devices", Finding::kError},
                                  {"link", Finding::kError},
                                  {"mtu", Finding::kInfo}};
  EXPECT_EQ(levels, expected);
}

TEST(Space, IsLowOnlyWhereTheFileCouldOutgrowIt) {
  constexpr uint64_t kGiB = 1 << 30;
  EXPECT_EQ(space_severity(kGiB / 2, 10 * kGiB, 10 * kGiB), std::nullopt);
  EXPECT_EQ(space_severity(2 * kGiB, 10 * kGiB, 0), std::nullopt);
  EXPECT_EQ(space_severity(kGiB / 2, 10 * kGiB, 0), Severity::kWarning);
  EXPECT_EQ(space_severity(20 * kGiB, 1000 * kGiB, 0), Severity::kWarning);
  EXPECT_EQ(space_severity(0, 10 * kGiB, 0), Severity::kError);
}

}  // namespace
}  // namespace rdmatgt::monitor
