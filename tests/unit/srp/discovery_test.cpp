#include "target/srp/discovery.h"

#include <gtest/gtest.h>

#include "api/srp_discovery.h"

namespace rdmatgt::srp {
namespace {

using api::DiscoveredTarget;
using Targets = std::vector<DiscoveredTarget>;

Endpoint at(const char* address) { return {*IpAddress::parse(address), 5555}; }

class Discovery : public ::testing::Test {
 protected:
  // Target N has the ID 100 - N, and the relative ports 10N, 10N + 1 and 10N + 2.
  static std::vector<access::Target> make_targets() {
    std::vector<access::Target> targets;
    for (uint16_t n = 1; n <= 20; ++n) {
      std::vector<std::string> hosts = {"many"};
      if (n == 1) hosts.insert(hosts.end(), {"fixed", "narrow", "iscsi"});
      const uint16_t port = 10 * n;
      targets.push_back({fmt::format("t{}", n),
                         fmt::format("iqn.2027-01.test:t{}", n),
                         100U - n,
                         {{0, "db", hosts}},
                         {port, static_cast<uint16_t>(port + 1), static_cast<uint16_t>(port + 2)}});
    }
    return targets;
  }

  Targets discover(uint64_t guid, size_t portal = 0, const char* from = "192.0.2.9") const {
    Targets all;
    for (api::DiscoveryQuery query{guid};; query.first_srp_id = all.back().srp_id + 1) {
      const auto answer = answer_discovery(exports, exports.portals()[portal].name(),
                                           at(from).address, api::encode(query));
      EXPECT_LE(answer.value().size(), 136U);
      const api::DiscoveryPage page = api::decode_discovery_page(*answer, query).value();
      all.insert(all.end(), page.targets.begin(), page.targets.end());
      if (!page.more) return all;
    }
  }

  const access::Exports exports{
      {{config::Protocol::kSrp, at("192.0.2.1")},
       {config::Protocol::kIser, at("192.0.2.1")},
       {config::Protocol::kSrp, at("2001:db8::1")}},
      {{{"many", {}, {"000000000000000a"}}},
       {{"fixed", {}, {"00000000000000e1000000000000000b", "00000000000000e2000000000000000b"}}},
       {{"narrow", {}, {"000000000000000c"}, {*Subnet::parse("192.0.2.0/24")}}},
       {{"iscsi", {"*"}}}},
      make_targets(),
      {{"db", nullptr}}};
};

TEST_F(Discovery, ListsEveryTargetOfAHostOverSeveralPages) {
  const Targets found = discover(0xa);
  ASSERT_EQ(found.size(), 20U);
  EXPECT_EQ(found.front(), (DiscoveredTarget{80, 200}));
  EXPECT_EQ(found.back(), (DiscoveredTarget{99, 10}));
  EXPECT_EQ(discover(0xa, 2).back(), (DiscoveredTarget{99, 12}));
}

TEST_F(Discovery, AWholePortIdFixesTheExtension) {
  EXPECT_EQ(discover(0xb), (Targets{{99, 0xe1}}));
  EXPECT_EQ(discover(0xb, 2), (Targets{{99, 0xe2}}));
}

TEST_F(Discovery, AHostThatMayUseNothingLearnsNothing) {
  EXPECT_EQ(discover(0xd), Targets{});
  EXPECT_EQ(discover(0xc).size(), 1U);
  EXPECT_EQ(discover(0xc, 0, "198.51.100.1"), Targets{});
}

TEST_F(Discovery, OtherRequestsAreRefused) {
  const std::string portal = exports.portals()[0].name();
  EXPECT_FALSE(answer_discovery(exports, portal, {}, ByteVector(180)));
  EXPECT_FALSE(answer_discovery(exports, portal, {}, {}));
  EXPECT_FALSE(answer_discovery(exports, "srp gone", {}, api::encode(api::DiscoveryQuery{0xa})));
}

TEST_F(Discovery, AHostsPathsAgreeWithWhatItWouldDiscover) {
  std::vector<std::string> lines;
  for (const Path& path : paths_for(exports, exports.hosts()[1])) {
    lines.push_back(api::add_target_line(path.srp_id, path.initiator_ext, path.portal));
  }
  const std::string ids = "id_ext=0000000000000063,ioc_guid=0000000000000063,";
  EXPECT_EQ(lines, (std::vector{ids + "dest=192.0.2.1:5555,initiator_ext=00000000000000e1",
                                ids + "dest=[2001:db8::1]:5555,initiator_ext=00000000000000e2"}));
  EXPECT_EQ(paths_for(exports, exports.hosts()[0]).at(1).initiator_ext, 12U);
  EXPECT_TRUE(paths_for(exports, exports.hosts()[3]).empty());
}

TEST(DiscoveryPages, OneThatCouldKeepAClientAskingIsRefused) {
  const auto accepted = [](const api::DiscoveryPage& page) {
    return api::decode_discovery_page(api::encode(page), {.first_srp_id = 5}).has_value();
  };
  EXPECT_TRUE(accepted({{{5, 1}, {6, 1}}, true}));
  EXPECT_FALSE(accepted({{{4, 1}}, true}));
  EXPECT_FALSE(accepted({{{6, 1}, {6, 1}}, false}));
  EXPECT_FALSE(accepted({{}, true}));
  EXPECT_FALSE(accepted({{{UINT64_MAX, 1}}, true}));
}

}  // namespace
}  // namespace rdmatgt::srp
