#include "api/client.h"

#include <gtest/gtest.h>

#include <nlohmann/json.hpp>

#include "tests/support/scratch_dir.h"

namespace rdmatgt::api {
namespace {

using namespace std::chrono_literals;

Client client_of(const std::string& script) {
  return Client(Connection::spawn({"sh", "-c", script}).value());
}

TEST(Client, HandsOnNotificationsUntilItsReplyComes) {
  Client client = client_of(R"(read -r _; echo '{"method":"progress","params":7}'
                               echo '{"id":99,"result":1}'; echo '{"id":1,"result":[2]}')");
  Json seen;
  const auto result =
      client.call("m", {}, std::nullopt,
                  [&](const std::string& method, const Json& params) { seen[method] = params; });
  EXPECT_EQ(result.value().dump(), "[2]");
  EXPECT_EQ(seen.dump(), R"({"progress":7})");
}

TEST(Client, ReportsARefusalThatCameBeforeTheConnectionClosed) {
  Client client = client_of(R"(echo '{"id":null,"error":{"code":-32001,"message":"no"}}')");
  const Error error = client.call("m", std::string(4 << 20, 'x'), std::nullopt).error();
  EXPECT_EQ(error.message, "no");
  EXPECT_EQ(error.code, -32001);
}

TEST(Client, SendsMoreThanTheSocketHolds) {
  Client client = client_of("cat");
  const std::string text(4 << 20, 'x');
  client.send("m", text);
  client.send("n", text);
  EXPECT_TRUE(client.receive(std::nullopt).value()["params"] == text);
  EXPECT_TRUE(client.receive(std::nullopt).value()["method"] == "n");
}

TEST(Client, TellsSilenceFromAClosedConnectionAndFromNoise) {
  EXPECT_EQ(client_of("exec sleep 60").call("m", {}, 10ms).error().code, ETIMEDOUT);
  EXPECT_EQ(client_of("true").call("m", {}, std::nullopt).error().code, ECONNRESET);
  EXPECT_NE(client_of("echo Welcome").call("m", {}, std::nullopt).error().message.find("JSON-RPC"),
            std::string::npos);
}

TEST(Connection, SaysHowToReachADaemonThatIsNotThere) {
  const testing::ScratchDir folder;
  const auto connection = Connection::open({.socket = folder / "none.sock"});
  EXPECT_NE(connection.error().message.find("start rdmatgtd"), std::string::npos);
}

TEST(Connection, KeepsTheHostAndTheSocketFromSshAndItsShell) {
  EXPECT_EQ(ssh_command({.socket = "/a b;c", .host = "-x"}),
            (std::vector<std::string>{"ssh", "-T", "--", "-x", "rdmatgt --socket '/a b;c' proxy"}));
}

}  // namespace
}  // namespace rdmatgt::api
