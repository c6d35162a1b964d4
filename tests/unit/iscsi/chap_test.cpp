#include "target/iscsi/core/chap.h"

#include <set>

#include "base/text.h"
#include "tests/unit/iscsi/rig.h"

namespace rdmatgt::iscsi {
namespace {

const ByteVector kCounting = *from_hex("000102030405060708090a0b0c0d0e0f");

// The expected values are from coreutils' md5sum, sha1sum and sha256sum.
TEST(ChapResponse, MatchesKnownAnswers) {
  const auto response = [](ChapAlgorithm algorithm) {
    return to_hex(chap_response(algorithm, 0x2a, "the-hosts-secret", kCounting));
  };
  EXPECT_EQ(response(ChapAlgorithm::kMd5), "97301f1064e5e24aa8a7ea617a978180");
  EXPECT_EQ(response(ChapAlgorithm::kSha1), "31b12d6698563bb4815d8a93b43b02c881826653");
  EXPECT_EQ(response(ChapAlgorithm::kSha256),
            "b1984a954e9cea8ac7b536b817d288b7052f87f1cd490fb70e1f932574853ebe");
}

TEST(BinaryValues, AreHexadecimalOrBase64) {
  EXPECT_EQ(parse_binary("0X0aFf"), (ByteVector{0x0a, 0xff}));
  EXPECT_EQ(parse_binary("0xaff"), (ByteVector{0x0a, 0xff}));
  EXPECT_EQ(parse_binary("0bAAECAwQFBgcICQoLDA0ODw=="), kCounting);
  EXPECT_EQ(parse_binary("0BAAE"), (ByteVector{0, 1}));
  for (const char* bad :
       {"", "0x", "0b", "0b==", "0xg0", "0bA", "0bAA=A", "0b!!!!", "0b    ", "12"}) {
    EXPECT_FALSE(parse_binary(bad)) << bad;
  }
}

class Chap : public Rig {
 protected:
  void get_challenge(const std::string& algorithms = "5", const std::string& target = kStore) {
    host = &connect();
    first = host->login_step(kToOperational, names("secure", target, {"AuthMethod=None,CHAP"}));
    EXPECT_EQ(first.flags, kInSecurity);
    EXPECT_EQ(first.key("AuthMethod"), "CHAP");
    challenge = host->login_step(kInSecurity, {"CHAP_A=" + algorithms});
  }

  ChapAlgorithm algorithm() const {
    return static_cast<ChapAlgorithm>(std::stoi(challenge.key("CHAP_A")));
  }

  std::string response(const std::string& secret = kSecret) const {
    return "CHAP_R=0x" + to_hex(chap_response(algorithm(), std::stoi(challenge.key("CHAP_I")),
                                              secret, *parse_binary(challenge.key("CHAP_C"))));
  }

  void expect_refusal(const Keys& keys, const std::string& cause) {
    events.events.clear();
    const Pdu reply = host->login_step(kToOperational, keys);
    EXPECT_EQ(reply.login_status(), 0x0201);
    EXPECT_TRUE(reply.data.empty());
    EXPECT_FALSE(host->connected());
    EXPECT_TRUE(reported("refusal", "at security stage, by the chap rule"));
    EXPECT_TRUE(reported("refusal", cause));
  }

  TcpInitiator* host = nullptr;
  Pdu first{};
  Pdu challenge{};
};

TEST_F(Chap, WorksBothWaysWithEachAlgorithm) {
  for (const auto& [offer, chosen] : {std::pair{"5", 5}, {"6,5", 6}, {"8,7,6,5", 7}}) {
    get_challenge(offer);
    EXPECT_EQ(static_cast<int>(algorithm()), chosen);
    const Pdu proof = host->login_step(
        kToOperational, {"CHAP_N=alice", response(), "CHAP_I=9", "CHAP_C=0x" + to_hex(kCounting)});
    EXPECT_EQ(proof.flags, kToOperational);
    EXPECT_EQ(proof.key("CHAP_N"), "storage");
    EXPECT_EQ(parse_binary(proof.key("CHAP_R")),
              chap_response(algorithm(), 9, kTargetSecret, kCounting));
    EXPECT_EQ(host->login_step(kToFullFeature, {}).flags, kToFullFeature);
  }
  const Description shown = rosters[0].sessions().back().connection().parameters();
  EXPECT_EQ(std::ranges::count(
                shown, Description::value_type{"Authentication", "mutual CHAP with SHA-256"}),
            1);
}

TEST_F(Chap, WorksOneWay) {
  get_challenge();
  const Pdu reply = host->login_step(kToOperational, {"CHAP_N=alice", response()});
  EXPECT_EQ(reply.flags, kToOperational);
  EXPECT_TRUE(reply.data.empty());
}

TEST_F(Chap, ChallengesDoNotRepeat) {
  std::set<std::string> seen;
  for (int i = 0; i < 20; ++i) {
    get_challenge();
    EXPECT_TRUE(seen.insert(challenge.key("CHAP_C")).second);
  }
}

TEST_F(Chap, RefusesAWrongAnswer) {
  get_challenge();
  expect_refusal({"CHAP_N=alice", response("another-secret")}, "secret is not that of host secure");
  get_challenge();
  expect_refusal({"CHAP_N=" + kSecret, response()}, "user is not that of host secure");
  get_challenge();
  expect_refusal({"CHAP_N=alice", response().substr(0, 11)}, "secret is not");
  get_challenge();
  expect_refusal({"CHAP_N=alice", response() + "00"}, "secret is not");
  get_challenge();
  expect_refusal({"CHAP_N=alice", "CHAP_R=0x"}, "neither hexadecimal nor base64");
  get_challenge();
  expect_refusal({"CHAP_N=alice"}, "not answered");
  const std::string replayed = response();
  get_challenge();
  expect_refusal({"CHAP_N=alice", replayed}, "secret is not");
}

TEST_F(Chap, CannotBeSkipped) {
  host = &connect();
  expect_refusal(names("secure", kStore, {"AuthMethod=None"}), "does not offer it");
  host = &connect();
  expect_refusal(names("secure", kStore), "skipped it");
  host = &connect();
  expect_refusal(names("secure", "", {"AuthMethod=CHAP", "CHAP_N=alice", "CHAP_R=0x00"}),
                 "out of turn");
  get_challenge();
  expect_refusal({"AuthMethod=None"}, "a second time");
  EXPECT_EQ(connect().login_step(kToFullFeature, names("secure", kStore)).login_status(), 0x0201);

  host = &connect();
  host->login_step(kToOperational, names("secure", kStore, {"AuthMethod=CHAP"}));
  EXPECT_EQ(host->login_step(kToFullFeature, {}).login_status(), 0x0200);
  EXPECT_TRUE(rosters[0].sessions().empty());
}

TEST_F(Chap, NeedsACommonMethod) {
  get_challenge("8,261");
  EXPECT_EQ(challenge.login_status(), 0x0201);
  host = &connect();
  expect_refusal(names("plain", kStore, {"AuthMethod=CHAP"}), "host plain has no CHAP secret");
}

TEST_F(Chap, TheTargetAnswersOnlyASoundChallenge) {
  get_challenge();
  expect_refusal({"CHAP_N=alice", response(), "CHAP_I=1", "CHAP_C=" + challenge.key("CHAP_C")},
                 "our own CHAP challenge");
  get_challenge();
  expect_refusal({"CHAP_N=alice", response("wrong"), "CHAP_I=1", "CHAP_C=0x01"}, "secret is not");
  for (const Keys& bad :
       {Keys{"CHAP_I=256", "CHAP_C=0x01"}, Keys{"CHAP_I=1", "CHAP_C=0x"},
        Keys{"CHAP_I=1", "CHAP_C=0x" + std::string(2050, '1')}, Keys{"CHAP_I=1", "CHAP_I=1"}}) {
    get_challenge();
    expect_refusal({"CHAP_N=alice", response(), bad[0], bad[1]}, "missing or malformed");
  }
  hosts[1].rules.mutual_chap->secret = kSecret;
  reconfigure();
  get_challenge();
  expect_refusal({"CHAP_N=alice", response(), "CHAP_I=1", "CHAP_C=0x01"}, "must differ");
  hosts[1].rules.mutual_chap.reset();
  reconfigure();
  get_challenge();
  expect_refusal({"CHAP_N=alice", response(), "CHAP_I=1", "CHAP_C=0x01"}, "asks for mutual CHAP");
}

TEST_F(Chap, ASecretThatWasReplacedMeanwhileIsRefused) {
  get_challenge();
  hosts[1].rules.chap->secret = "a-newer-secret";
  reconfigure();
  expect_refusal({"CHAP_N=alice", response()}, "changed during the login");
}

TEST_F(Chap, AMissingTargetShowsOnlyAfterwards) {
  get_challenge("5", "iqn.2027-01.test:missing");
  const std::string tag = first.key("TargetPortalGroupTag");
  EXPECT_TRUE(tag == "11" || tag == "21");
  get_challenge("5", "iqn.2027-01.test:MISSING");
  EXPECT_EQ(first.key("TargetPortalGroupTag"), tag);
  EXPECT_EQ(host->login_step(kToOperational, {"CHAP_N=alice", response()}).login_status(), 0x0203);
}

}  // namespace
}  // namespace rdmatgt::iscsi
