#include "cli/serve.h"

#include <gtest/gtest.h>

#include "config/diff.h"

namespace rdmatgt::cli {
namespace {

// Its portals and hosts, on a machine with an RDMA device.
std::string offered(const ServeOptions& options) {
  auto served = serve_config(options, "secret", true);
  if (!served) return served.error().message;
  std::string text;
  for (const auto& change :
       config::diff({}, {.portals = served->portals, .hosts = served->hosts})) {
    text += change.to_string().substr(4) + '\n';
  }
  return text;
}

TEST(Serve, ByDefaultAdmitsOnlyThisMachineWithChapAndNoSrp) {
  EXPECT_EQ(offered({}), R"(portal iscsi 127.0.0.1:3260
host iscsi: iqn ["*"], address ["127.0.0.0/8", "::1"], chap_user "rdmatgt", chap_secret (secret)
)");
}

TEST(Serve, ListeningMoreWidelyAdmitsNobodyElse) {
  EXPECT_EQ(offered({.addresses = {"192.0.2.1"}, .chap = false}), R"(portal iscsi 192.0.2.1:3260
portal iser 192.0.2.1:3260
host iscsi: iqn ["*"], address ["127.0.0.0/8", "::1", "192.0.2.1"]
)");
}

TEST(Serve, ANetworkKeepsChapAndGetsNoSrpUnasked) {
  EXPECT_EQ(offered({.allowed = {"192.0.2.0/24"}}), R"(portal iscsi 0.0.0.0:3260
portal iser 0.0.0.0:3260
host iscsi: iqn ["*"], address ["192.0.2.0/24"], chap_user "rdmatgt", chap_secret (secret)
)");
}

TEST(Serve, AnSrpIdOpensOnlySrp) {
  EXPECT_EQ(offered({.allowed = {"0x0002C90300000002"}, .chap = false}),
            R"(portal iscsi 0.0.0.0:3260
portal iser 0.0.0.0:3260
portal srp 0.0.0.0:5555
host iscsi: iqn ["*"], address ["127.0.0.0/8", "::1"]
host srp: srp_id ["0002c90300000002"]
)");
}

TEST(Serve, RefusesWhatWouldAdmitMoreThanWasSaid) {
  EXPECT_FALSE(serve_config({.srp = true}, "", true));
  EXPECT_FALSE(serve_config({.allowed = {"iqn.2027-01.test:a"}, .srp = true}, "", true));
  EXPECT_FALSE(serve_config({.allowed = {"node1"}}, "", true));
  EXPECT_FALSE(serve_config({.allowed = {"fe80:0000:0000:0000:0002:c903:0000:0002"}}, "", true));
}

}  // namespace
}  // namespace rdmatgt::cli
