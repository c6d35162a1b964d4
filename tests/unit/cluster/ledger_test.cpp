#include "target/cluster/ledger.h"

#include <gtest/gtest.h>

namespace rdmatgt::cluster {
namespace {

// Every later release must read this.
const std::string kFormat1 = R"({"format": 1, "revision": 7, "expulsions": 1, "shrunk_to_bytes": 0,
  "identity": {"wwn": "60252440000000000000000000000001", "serial": "s1", "block_bytes": 4096},
  "members": [{"id": "a", "host_name": "one", "number": 2, "instance": 41, "pausing": true,
               "address": "192.0.2.1:0/5",
               "ports": [{"relative_id": 1025, "protocol": 4, "target_name": "t", "group": 1025,
                          "state": 1}]}],
  "state": {"host_state": "", "notice": "", "notices": 3, "reserved_through": 2}})";

std::string complaint(const std::string& was, const std::string& is) {
  std::string text = kFormat1;
  return Ledger::parse(text.replace(text.find(was), was.size(), is)).error().message;
}

TEST(Ledger, ReadsFormat1) {
  const Ledger ledger = Ledger::parse(kFormat1).value();
  EXPECT_EQ(ledger.identity, (DiskIdentity{"60252440000000000000000000000001", "s1", 4096}));
  EXPECT_EQ(ledger.find("a")->ports.at(0), (scsi::TargetPort{1025, scsi::Protocol::kSrp, "t", 1025,
                                                             scsi::AccessState::kNonOptimized}));
  EXPECT_EQ(Ledger::parse(ledger.serialize()).value(), ledger);
}

TEST(Ledger, RefusesWhatIsDamagedOrNewer) {
  EXPECT_NE(complaint(R"("format": 1)", R"("format": 2)").find("newer"), std::string::npos);
  for (const auto& [was, is] :
       {std::pair{"4096", "100"}, {R"("number": 2)", R"("number": 128)"}, {"}}", ""}}) {
    EXPECT_NE(complaint(was, is).find("damaged"), std::string::npos) << was;
  }
}

TEST(Ledger, AGatewayThatGoesTakesItsPauseAndItsReserveAlong) {
  Ledger ledger = Ledger::parse(kFormat1).value();
  ledger.mark_absent(*ledger.find("a"));
  EXPECT_FALSE(ledger.is_paused());
  EXPECT_EQ(ledger.state.reserved_through, 0);
}

TEST(Ledger, ANumberIsReusedOnlyWhenAllAreTakenAndItsGatewayIsAway) {
  Ledger ledger;
  for (int i = 1; i <= scsi::kGatewaysMax; ++i) {
    ASSERT_TRUE(ledger.enrol(std::to_string(i), ""));
    EXPECT_EQ(ledger.members.back().number, i);
    ledger.members.back().instance = i;
  }
  EXPECT_FALSE(ledger.enrol("new", ""));
  ledger.mark_absent(*ledger.find("9"));
  ASSERT_TRUE(ledger.enrol("new", ""));
  EXPECT_EQ(ledger.find("new")->number, 9);
}

}  // namespace
}  // namespace rdmatgt::cluster
