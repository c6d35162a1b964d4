#include "target/state/identities.h"

#include <gtest/gtest.h>

#include <random>
#include <set>

namespace rdmatgt::state {
namespace {

Sighting see(std::string name, std::string store, uint64_t size = 100, Claim claim = Claim::kNone) {
  return {
      .name = std::move(name), .fingerprint = std::move(store), .size_bytes = size, .claim = claim};
}

class Identity : public ::testing::Test {
 protected:
  Binding bind(const Sighting& sighting) { return known.bind_volumes({sighting})[0]; }

  Identities known;
  const std::string wwn = bind(see("db", "A")).identity.wwn;
};

TEST_F(Identity, FollowsItsStoreThroughRenamesAndSwaps) {
  EXPECT_EQ(bind(see("renamed", "A")).identity.wwn, wwn);
  const std::string other =
      known.bind_volumes({see("renamed", "A"), see("db", "B")})[1].identity.wwn;
  EXPECT_NE(other, wwn);
  const auto swapped = known.bind_volumes({see("renamed", "B"), see("db", "A")});
  EXPECT_EQ(swapped[0].identity.wwn, other);
  EXPECT_EQ(swapped[1].identity.wwn, wwn);
  EXPECT_EQ(swapped[1].verdict, Verdict::kMatches);
}

TEST_F(Identity, AnotherStoreUnderAKnownNameNeedsAClaim) {
  EXPECT_EQ(bind(see("db", "B")).verdict, Verdict::kDifferent);
  EXPECT_EQ(bind(see("db", "")).verdict, Verdict::kUnseen);
  EXPECT_EQ(bind(see("db", "A")).verdict, Verdict::kMatches);
  EXPECT_EQ(bind(see("db", "B", 50, Claim::kKeep)).identity.wwn, wwn);
  EXPECT_EQ(bind(see("db", "A")).verdict, Verdict::kDifferent);
  EXPECT_NE(bind(see("db", "B", 50, Claim::kRenew)).identity.wwn, wwn);
}

TEST_F(Identity, AShrunkenFileStaysSoEvenIfItGrowsBack) {
  EXPECT_EQ(bind(see("db", "A", 200)).identity.size_bytes, 200);
  EXPECT_EQ(bind(see("db", "A", 100)).verdict, Verdict::kShrunk);
  EXPECT_EQ(bind(see("db", "A", 200)).verdict, Verdict::kShrunk);
  EXPECT_EQ(bind(see("db", "A", 100, Claim::kKeep)).verdict, Verdict::kMatches);
}

TEST_F(Identity, OfTwoVolumesOnOneStoreTheOlderKeepsIt) {
  const auto both = known.bind_volumes({see("alias", "A"), see("db", "A")});
  EXPECT_EQ(both[0].verdict, Verdict::kDuplicate);
  EXPECT_EQ(both[0].twin, "db");
  EXPECT_EQ(both[1].identity.wwn, wwn);
}

TEST_F(Identity, WithoutAClaimNoWwnEverPassesToAnotherStore) {
  std::mt19937 random(1);
  std::map<std::string, std::string> store_of{{wwn, "A"}};
  const std::array<std::string, 5> stores{"", "A", "B", "C", "D"};
  for (int round = 0; round < 2000; ++round) {
    std::vector<Sighting> sightings;
    for (const char* name : {"db", "x", "y", "z"}) {
      if (random() % 3 != 0) sightings.push_back(see(name, stores[random() % stores.size()]));
    }
    const auto bindings = known.bind_volumes(sightings);
    std::set<std::string> wwns;
    for (size_t i = 0; i < bindings.size(); ++i) {
      const std::string& id = bindings[i].identity.wwn;
      ASSERT_TRUE(wwns.insert(id).second);
      if (bindings[i].verdict != Verdict::kMatches) continue;
      ASSERT_EQ(store_of.emplace(id, sightings[i].fingerprint).first->second,
                sightings[i].fingerprint);
    }
    const Identities settled = known;
    known.bind_volumes(sightings);
    ASSERT_TRUE(known == settled);
  }
  EXPECT_EQ(store_of.size(), stores.size() - 1);
  EXPECT_TRUE(Identities::parse(known.serialize()) == known);
}

TEST_F(Identity, PortIdsOutliveReorderingAndRenaming) {
  config::Config config;
  config.portals = {{config::Protocol::kIser}, {config::Protocol::kIscsi}};
  config.targets = {{.name = "a", .iqn = "iqn.2027-01.test:a"}, {.name = "B_b"}};
  const auto before = known.bind_targets(config).value();
  EXPECT_EQ(before[1].port_ids, std::vector<uint16_t>({3, 4}));
  EXPECT_TRUE(before[1].identity.iqn.starts_with("iqn.2027-01.local.rdmatgt:b-b."));
  std::swap(config.portals[0], config.portals[1]);
  config.targets[0].name = "renamed";
  const auto after = known.bind_targets(config).value();
  EXPECT_EQ(after[0].port_ids, std::vector<uint16_t>({2, 1}));
  EXPECT_TRUE(after[1].identity == before[1].identity);
  config.targets[0].srp_id = before[1].identity.srp_id;
  EXPECT_FALSE(known.bind_targets(config));
}

}  // namespace
}  // namespace rdmatgt::state
