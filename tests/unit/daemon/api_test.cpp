// The control socket and the metrics, with good and bad clients.
#include <gtest/gtest.h>

#include <fcntl.h>
#include <grp.h>
#include <sys/socket.h>

#include "base/address.h"
#include "tests/unit/daemon/rig.h"

namespace rdmatgt::testing {
namespace {

using namespace std::chrono_literals;

// Sends the text, closes the sending side, and returns all that comes.
std::string converse(int fd, const std::string& text) {
  ::fcntl(fd, F_SETFL, 0);
  ::send(fd, text.data(), text.size(), MSG_NOSIGNAL);
  ::shutdown(fd, SHUT_WR);
  std::string answer;
  std::array<char, 4096> chunk{};
  for (ssize_t got = 0; (got = ::recv(fd, chunk.data(), chunk.size(), 0)) > 0;) {
    answer.append(chunk.data(), got);
  }
  return answer;
}

std::string request(const std::string& method) {
  return api::encode(api::make_request(1, method, {}));
}

class Api : public ::testing::Test, public DaemonRig {
 protected:
  std::string say(const std::string& text) const { return converse(connect().fd(), text); }

  std::string say_as(uid_t user, gid_t group, const std::string& text) const {
    CHECK(::setegid(group) == 0 && ::seteuid(user) == 0);
    const api::Client client = connect();
    CHECK(::seteuid(0) == 0 && ::setegid(0) == 0);
    return converse(client.fd(), text);
  }
};

TEST_F(Api, BadRequestsGetTheirErrorsAndTheRestGoesOn) {
  start();
  const std::string answers = say("nonsense\n[1]\n" + std::string(100'000, '[') + "\n" +
                                  request("statsu") + request("hello"));
  for (const char* part :
       {"-32700", "-32600", "-32601", R"(did you mean \"status\")", "administer"}) {
    EXPECT_TRUE(has(answers, part)) << part << " in " << answers;
  }
  for (const Json& params : {Json{{"name", "db"}, {"dryrun", true}}, Json{{"name", 5}},
                             Json{{"name", std::string("db\0x", 4)}}, Json::object()}) {
    EXPECT_EQ(ask("volume.remove", params)["code"], -32602) << params;
  }
  EXPECT_EQ(ask("volume.resize", {{"name", "db"}, {"size", -1}})["code"], -32602);
  EXPECT_EQ(ask("hello", {{"api", 2}})["code"], 1);
  EXPECT_EQ(read(config_path()), config());
}

TEST_F(Api, RolesComeFromThePeersGroups) {
  if (::geteuid() != 0) GTEST_SKIP() << "only root can connect as another user";
  const std::string observers = ::getgrgid(65534)->gr_name;
  const std::string admins = ::getgrgid(1)->gr_name;
  write(config_path(),
        config(fmt::format("observe_group = '{}'\nadmin_group = '{}'", observers, admins)));
  std::filesystem::permissions(dir.path(), std::filesystem::perms(0755));
  start();
  EXPECT_TRUE(has(say_as(65534, 65534, request("hello")), R"("role":"observe")"));
  EXPECT_TRUE(has(say_as(65534, 65534, request("config.reload")), "may only observe"));
  EXPECT_TRUE(has(say_as(65534, 65534, std::string(70'000, ' ') + request("hello")), "-32700"));
  EXPECT_TRUE(has(say_as(65534, 1, request("config.reload")), R"("applied":true)"));
  const std::string stranger = say_as(65534, 54321, request("hello"));
  EXPECT_TRUE(has(stranger, "may not use this daemon"));
  EXPECT_FALSE(has(stranger, "result"));
}

TEST_F(Api, AClientThatDoesNotReadIsNotReadEither) {
  start();
  api::Client slow = connect();
  slow.send("subscribe", {{"events", true}, {"statistics_ms", 100}});
  const std::string line = request("volumes");
  // The daemon stops taking requests, so the socket fills for good.
  size_t requests = 0;
  for (int refusals = 0; refusals < 20;) {
    ASSERT_LT(requests, 100'000);
    const bool taken = ::send(slow.fd(), line.data(), line.size(), MSG_NOSIGNAL) > 0;
    requests += taken ? 1 : 0;
    refusals = taken ? 0 : refusals + 1;
    if (!taken) call("hello");
  }
  EXPECT_TRUE(transfer(*log_in("one", 0), {0, 4096, true}));
  size_t answers = 0;
  bool saw_login = false;
  while (answers <= requests || !saw_login) {
    const auto message = slow.receive(40s);
    ASSERT_TRUE(message && !message->is_null());
    answers += message->count("result");
    saw_login |= message->contains("method") && message->at("params").value("kind", "") == "login";
  }
}

TEST_F(Api, StatisticsCountByHostAndVolume) {
  start();
  api::Client client = connect();
  ASSERT_TRUE(client.call("subscribe", {{"statistics_ms", 100}}, 40s));
  const auto session = log_in("two", 0);
  ASSERT_TRUE(transfer(*session, {0, 8192, true}));
  Json usage;
  ASSERT_TRUE(eventually([&] {
    usage = call("statistics")["usage"][0];
    return usage["traffic"]["write_bytes"] == 8192;
  }));
  EXPECT_EQ(usage["host"], "two");
  EXPECT_EQ(usage["volume"], "db");
  EXPECT_TRUE(eventually([&] {
    transfer(*session, {0, 8192});
    return client.receive(40s).value()["params"]["total"]["rates"]["read_iops"] > 0;
  }));
}

TEST_F(Api, MetricsStartLiveAndPassPromtool) {
  start();
  ASSERT_TRUE(transfer(*log_in("one", 0), {0, 4096, true}));
  const Endpoint endpoint{*IpAddress::parse("127.0.0.1"), free_port()};
  call("config.apply", {{"text", config("metrics = '" + endpoint.to_string() + "'")}});
  const UniqueFd socket(::socket(AF_INET, SOCK_STREAM, 0));
  const sockaddr_storage address = endpoint.to_sockaddr();
  ASSERT_EQ(::connect(socket.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address),
            0);
  const std::string page = converse(socket.get(), "GET /metrics HTTP/1.0\r\n\r\n");
  EXPECT_TRUE(
      has(page, R"(transferred_bytes_total{host="one",volume="db",operation="write"} 4096)"));
  EXPECT_TRUE(has(page, R"(stage="disk",le="+Inf")"));
  write(dir / "page", page.substr(page.find("\r\n\r\n") + 4));
  for (const std::string& command :
       {"promtool check metrics < " + dir / "page",
        std::string("promtool test rules " SOURCE_DIR "/tests/unit/daemon/alerts_test.yml")}) {
    const Output output = run_shell(command);
    EXPECT_EQ(output.status, 0) << output.text;
  }
}

TEST_F(Api, ASecondDaemonLeavesTheFirstsSocketAndStateAlone) {
  start();
  for (const std::string key : {"state", "control.sock"}) {
    DaemonRig second;
    std::string text = second.config();
    text.replace(text.find('"' + key), key.size() + 1, '"' + dir / key);
    write(second.config_path(), text);
    EXPECT_FALSE(second.try_start());
    EXPECT_TRUE(has(second.log(), "another ")) << second.log();
  }
  EXPECT_EQ(call("status")["health"], "ok");
  EXPECT_EQ(stop(), 0);
  EXPECT_FALSE(std::filesystem::exists(dir / "control.sock"));
}

}  // namespace
}  // namespace rdmatgt::testing
