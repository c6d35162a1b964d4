#include "config/load.h"

#include <gtest/gtest.h>

#include <filesystem>
#include <random>

#include "base/files.h"
#include "config/edit.h"
#include "tests/support/scratch_dir.h"

namespace rdmatgt::config {
namespace {

Config loaded(const std::string& text) {
  auto document = load_text(text, "/etc/t/a.toml");
  EXPECT_TRUE(document) << to_error(document.error()).message;
  return document ? document->config : Config{};
}

std::string complaint(const std::string& text) {
  const auto document = load_text(text, "a.toml");
  return document ? "(loaded)" : to_error(document.error()).message;
}

std::string repeated(std::string_view piece, size_t times) {
  std::string text;
  while (times-- > 0) text += piece;
  return text;
}

std::string example(const std::string& name) {
  return read_file(EXAMPLES_DIR "/" + name, kFileBytesMax).value();
}

TEST(Load, AnEmptyFileOffersNothing) { EXPECT_EQ(loaded(""), Config{}); }

TEST(Load, AnImageIsNamedByItsPoolAndTakesCephsKeys) {
  const Volume volume =
      loaded(
          R"(volume.a = { path = "rbd:pool/space/a", ceph_user = "client.gw", ceph_conf = "c" })")
          .volumes.at(0);
  EXPECT_EQ(volume.path, "rbd:pool/space/a");
  EXPECT_EQ(volume.ceph_user, "gw");
  EXPECT_EQ(volume.ceph_conf, "/etc/t/c");
  for (const auto& [keys, advice] : {std::pair{R"(path = "rbd:a")", "rbd:POOL/IMAGE"},
                                     {R"(path = "rbd://pool/a")", "rbd:POOL/IMAGE"},
                                     {R"(path = "rbd:pool/a:id=gw")", "ceph_user"},
                                     {R"(path = "rbd:pool/a@monday")", "rbd clone"},
                                     {R"(path = "pool/a", ceph_user = "gw")", "remove the key"}}) {
    EXPECT_NE(complaint(fmt::format("volume.a = {{ {} }}", keys)).find(advice), std::string::npos)
        << keys;
  }
}

TEST(Load, EveryExampleLoadsAndSurvivesBeingWrittenOut) {
  size_t count = 0;
  for (const auto& file : std::filesystem::directory_iterator(EXAMPLES_DIR)) {
    const Config config = loaded(example(file.path().filename()));
    EXPECT_FALSE(config.targets.empty()) << file;
    EXPECT_EQ(rewrite(load_text("", "/a.toml").value(), config).value().config, config) << file;
    ++count;
  }
  EXPECT_EQ(count, 3);
}

TEST(Load, ReadsEveryKey) {
  const Config config = loaded(R"(
    daemon = { state_dir = "state", control_socket = "./s", cpus = [1, 0], io_uring = false, buffer_memory = "1.5G", metrics = "[::1]:9", admin_group = "a", observe_group = "o" }
    [[portal]]
    protocol = "SRP"
    address = "2001:db8::1"
    flow_control = 0
    initiator_depth = 16
    responder_resources = 0
    rnr_retry_count = "6"
    srq = "no"
    alua_group = 3
    alua_state = "standby"
    [volume."db.1"]
    path = "../db.img"
    block_size = "4K"
    write_cache = false
    thin = false
    read_only = true
    wwn = "naa.5000C500A1B2C3D4"
    serial = "S1"
    max_iops = 1_000
    max_bandwidth = "100 MB/s"
    [host.h]
    iqn = "IQN.2027-01.Test:H"
    srp_id = [0x0002C90300000002, "*"]
    address = ["192.0.2.0/24"]
    [target.t]
    srp_id = "00:02:C9:03:00:00:00:01"
    luns = [{ lun = 16383, volume = "db.1", read_only_hosts = "h" }, { lun = 0, volume = "db.1" }]
  )");
  const IpAddress portal = *IpAddress::parse("2001:db8::1");
  EXPECT_EQ(config.daemon, (Daemon{"/etc/t/state",
                                   "/etc/t/s",
                                   {1, 0},
                                   false,
                                   1536 << 20,
                                   Endpoint{*IpAddress::parse("::1"), 9},
                                   "a",
                                   "o"}));
  EXPECT_EQ(
      config.portals.at(0),
      (Portal{Protocol::kSrp, {portal, 5555}, {false, 16, 0, 6, false}, 3, AluaState::kStandby}));
  EXPECT_EQ(config.volumes.at(0), (Volume{"db.1",
                                          "/etc/t/../db.img",
                                          4096,
                                          false,
                                          false,
                                          true,
                                          "5000c500a1b2c3d4",
                                          "S1",
                                          {},
                                          {},
                                          {},
                                          {1000, 100'000'000}}));
  EXPECT_EQ(config.hosts.at(0), (Host{"h",
                                      {"iqn.2027-01.test:h"},
                                      {"0002c90300000002", "*"},
                                      {*Subnet::parse("192.0.2.0/24")}}));
  EXPECT_EQ(config.targets.at(0),
            (Target{"t", {}, 0x0002c90300000001, {{0, "db.1"}, {16383, "db.1", {}, {"h"}}}}));
}

TEST(Load, AFileSavedOnWindowsMeansTheSame) {
  const std::string text = example("iser-chap.toml");
  std::string windows = "\xef\xbb\xbf";
  for (const char c : text) windows += c == '\n' ? "\r\n" : std::string(1, c);
  EXPECT_EQ(loaded(windows), loaded(text));
}

TEST(Load, EachFaultGetsItsLineItsCauseAndASuggestion) {
  const std::string portal = "[[portal]]\nprotocol = 'iser'\naddress = '192.0.2.1'\n";
  const std::string pair = "volume.db.path = '/a'\nhost.node1.iqn = '*'\n";
  const std::string chap = "[host.a]\nchap_user = 'u'\nchap_secret = 's'\n";
  const std::vector<std::tuple<std::string, int, std::string>> cases = {
      {"[volume.a]\npth = '/a'", 2, "did you mean \"path\"?"},
      {"[volumes.a]", 1, "did you mean \"volume\"?"},
      {"state_dir = '/a'", 1, "belongs in [daemon]"},
      {"[volume.a]\npath = '/a'\nsize = '1G'", 3, "volume resize"},
      {"\n[volume.a]", 2, "has no \"path\""},
      {"[volume]\npath = '/a'", 1, "[volume.NAME]"},
      {"[[volume]]\nname = 'a'", 1, "[volume.NAME]"},
      {"[portal]", 1, "[[portal]]"},
      {"[volume.'a b']\npath = '/a'", 1, "cannot be a name"},
      {"[volume.a]\npath = '~/a'", 2, "whole path"},
      {"[volume.a]\npath = /a", 2, "double quotes"},
      {"[volume.a]\npath = “/a”", 2, "straight quotes"},
      {"[volume.a]\npath = \"C:\\data\"", 2, "single quotes"},
      {"\n\n# caf\xe9\n", 3, "UTF-8"},
      {"```toml\n[daemon]\n```", 1, "remove the ```"},
      {"[host.büro]", 1, "[volume.NAME]"},
      {"[daemon]\nж = 1", 2, "key = value"},
      {"[daemon]\n[daemon]", 2, "once"},
      {"daemon.buffer_memory = '10GB'", 1, "\"10GiB\""},
      {"daemon.cpus = [1, 1]", 1, "twice"},
      {"daemon.metrics = '127.0.0.1'", 1, "no port"},
      {"daemon.control_socket = '/" + repeated("x", 107) + "'", 1, "107"},
      {"volume.a = { path = '/a', max_bandwidth = 100 }", 1, "give a unit"},
      {"volume.a = { path = '/a', block_size = 1024 }", 1, "512 or 4096"},
      {"volume.a = { path = '/a', wwn = '1000000000000000' }", 1, "NAA"},
      {"volume.b.path = '/a'\nvolume.a.path = '/x/../a'", 2, "same path as volume b on line 1"},
      {"volume.a = { path = '/a', serial = 'S' }\nvolume.b = { path = '/b', serial = 'S' }", 2,
       "same serial"},
      {"volume.a = { path = '/a', wwn = '5a00000000000000' }\n"
       "volume.b = { path = '/b', wwn = '0x5A00000000000000' }",
       2, "same wwn"},
      {portal + "rnr_retry_count = 8", 4, "0 to 7"},
      {portal + "initiator_depth = 0", 4, "1 to 254"},
      {portal + "port = 65536", 4, "1 to 65535"},
      {portal + portal, 4, "collides"},
      {portal + "[[portal]]\nprotocol = 'srp'\naddress = '0.0.0.0'\nport = 3260", 4, "collides"},
      {portal + portal + "port = 1\nalua_state = 'standby'", 8, "another alua_group"},
      {"portal = [{ protocol = 'iscsi', address = '::1', srq = true }]", 1, "is for RDMA"},
      {"portal = [{ protocol = 'iscsi', address = '192.0.2.1:1' }]", 1, "port = 1"},
      {"host.a.address = []", 1, "none or any"},
      {"host.a.address = [\n'192.0.2.7/24']", 2, "ambiguous"},
      {"host.a.iqn = 'iqn.2027-01.test:*'", 1, "pattern"},
      {"host.a.srp_id = '2c90300000001'", 1, "leading zeros"},
      {"host.a.srp_id = 1002390300000001", 1, "double quotes"},
      {"host.a.iqn = 'iqn.x'\nhost.b = { iqn = 'IQN.X', address = '::1' }", 2,
       "both host b and host a"},
      {"host.a = { srp_id = '*', address = ['10.0.0.0/8', '10.1.0.0/16'] }\n"
       "host.b = { srp_id = '*', address = '10.2.0.1' }",
       2, "both host b and host a"},
      {"host.a = { iqn = '*', address = ['::/0', '10.0.0.1'] }\n"
       "host.b = { iqn = '*', address = '2001:db8::1' }",
       2, "both host b and host a"},
      {chap + "srp_id = '*'", 4, "both CHAP and an srp_id"},
      {chap + "mutual_chap_user = 't'\nmutual_chap_secret = 's'", 4, "different secret"},
      {chap + "chap_secret_file = 'f'", 4, "keep one"},
      {"host.a.chap_user = 'u'", 1, "add chap_secret"},
      {"host.a.chap_secret = 's'", 1, "add chap_user"},
      {"host.a = { mutual_chap_user = 't', mutual_chap_secret = 's' }", 1, "one-way CHAP too"},
      {"target.a.iqn = 'iqn.x'\ntarget.b.iqn = 'iqn.X'", 2, "same iqn"},
      {"target.a.srp_id = 0x0000000000000001\ntarget.b.srp_id = '0000000000000001'", 2,
       "same srp_id"},
      {pair + "target.t.luns = [{ lun = 0, volume = 'bd' }]", 3, "did you mean \"db\"?"},
      {pair + "target.t.luns = [{ lun = 0, volume = 'db', hosts = ['node2'] }]", 3,
       "did you mean \"node1\"?"},
      {pair + "target.t.luns = [{ lun = 16384, volume = 'db' }]", 3, "0 to 16383"},
      {pair + "target.t.luns = [{ lun = 0, volume = 'db' },\n{ lun = 0, volume = 'db' }]", 4,
       "on line 3 too"},
      {pair + "target.t.luns = [{ lun = 0, volume = 'db', hosts = 'node1', read_only_hosts = "
              "'node1' }]",
       3, "keep it in one"},
  };
  for (const auto& [text, line, words] : cases) {
    const auto document = load_text(text, "a.toml");
    ASSERT_FALSE(document) << text;
    ASSERT_EQ(document.error().size(), 1) << complaint(text);
    const Problem& problem = document.error()[0];
    EXPECT_TRUE(problem.to_string().starts_with(fmt::format("a.toml:{}: ", line)))
        << complaint(text);
    EXPECT_NE(problem.to_string().find(words), std::string::npos) << complaint(text);
    EXPECT_FALSE(problem.suggestion.empty()) << complaint(text);
  }
}

TEST(Load, HostsMayShareANameOnSeparateAddresses) {
  EXPECT_EQ(complaint("host.a = { iqn = '*', address = ['10.0.0.0/24', '10.0.0.1'] }\n"
                      "host.b = { iqn = '*', address = ['10.0.1.0/24', '::/0'] }\n"
                      "host.c.iqn = 'iqn.exact'"),
            "(loaded)");
}

TEST(Load, ReportsSeveralProblemsInTheOrderOfTheirLines) {
  const auto problems = load_text("[volume.b]\n[volume.a]\n[daemon]\nx = 1", "a").error();
  ASSERT_EQ(problems.size(), 3);
  EXPECT_EQ(std::vector({problems[0].line, problems[1].line, problems[2].line}),
            (std::vector<size_t>{1, 2, 4}));
}

TEST(Load, NoMessageShowsASecret) {
  for (const char* value :
       {"7777777777777777777777", "77777777", "tr7777", "7777.77.77", "'7777", "\"77\\777\"",
        "['7777']", "' 7777'", "'7777' 7777", "0x7777z", "7777-77-77"}) {
    const std::string message =
        complaint(std::string("[host.a]\nchap_user = 'u'\nchap_secret = ") + value);
    EXPECT_TRUE(message.starts_with("a.toml:3:")) << message;
    EXPECT_EQ(message.find("77"), std::string::npos) << message;
  }
}

TEST(Load, ReadsASecretFromItsOwnFile) {
  const testing::ScratchDir folder;
  const std::string text = "host.a = { chap_user = 'u', chap_secret_file = 's' }";
  EXPECT_FALSE(load_text(text, folder / "a.toml"));
  ASSERT_TRUE(replace_file(folder / "s", "\xef\xbb\xbfopen sesame\r\n"));
  EXPECT_EQ(load_text(text, folder / "a.toml").value().config.hosts[0].chap->secret, "open sesame");
  ASSERT_TRUE(replace_file(folder / "s", "\n"));
  EXPECT_FALSE(load_text(text, folder / "a.toml"));
}

TEST(Load, RefusesWhatIsPastALimit) {
  EXPECT_NE(complaint(repeated("#", kFileBytesMax + 1)).find("8 MiB"), std::string::npos);
  for (const char* piece : {"[", "{a=", "a.", "'='."}) {
    EXPECT_NE(complaint("a={" + repeated(piece, 100'000)).find("nested"), std::string::npos)
        << piece;
  }
  EXPECT_NE(complaint(repeated("a.b=1\n", 70'000)).find("dotted names"), std::string::npos);
  EXPECT_EQ(load_text("daemon.cpus=[" + repeated("-1,", 1000) + "]", "a").error().size(), 51);
  const std::string brackets = repeated("[.", 40);
  EXPECT_EQ(complaint(fmt::format("#{0}\nvolume.a.path = \"\"\"/\"{0}\"\"\"\"", brackets)),
            "(loaded)");
}

TEST(Load, DamagedFilesLoadOrAreRefusedByName) {
  std::mt19937 random(1);
  const std::string_view alphabet = "[]{}=,.#\"'\\\n\r \t0x-_:e\xc3\xa9";
  for (const char* name : {"srp.toml", "iser-chap.toml", "multipath.toml"}) {
    const std::string original = example(name);
    for (int round = 0; round < 2000; ++round) {
      std::string text = original;
      for (int i = 0; i < 2; ++i) {
        text.replace(random() % text.size(), random() % 3, random() % 3,
                     alphabet[random() % alphabet.size()]);
      }
      if (round % 4 == 0) text.resize(random() % text.size());
      const std::string message = complaint(text);
      EXPECT_TRUE(message == "(loaded)" || message.starts_with("a.toml:")) << message;
    }
  }
}

}  // namespace
}  // namespace rdmatgt::config
