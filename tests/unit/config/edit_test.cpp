#include "config/edit.h"

#include <gtest/gtest.h>

#include <functional>

#include "base/files.h"
#include "config/diff.h"
#include "tests/support/scratch_dir.h"

namespace rdmatgt::config {
namespace {

constexpr const char* kPair =
    "volume = { a.path = '/a', b.path = '/b' }\nhost = { h = {}, i = {} }\n";

std::string edited(const std::string& text, const std::function<void(Config&)>& edit) {
  const Document original = load_text(text, "/etc/a.toml").value();
  Config intended = original.config;
  edit(intended);
  const auto result = rewrite(original, intended);
  return result ? result->text : to_error(result.error()).message;
}

std::string edited_target(const std::string& text, const std::function<void(Config&)>& edit) {
  return edited(kPair + text, edit).substr(std::strlen(kPair));
}

void add_volume(Config& config) { config.volumes.push_back({.name = "new", .path = "/n"}); }
void limit_volume(Config& config) { config.volumes[0].limits.iops = 5; }
void export_b(Config& config) { ASSERT_TRUE(export_volume(config, {"b", {"h"}})); }
void unexport_a(Config& config) { ASSERT_TRUE(unexport_volume(config, "a", {}, {})); }

TEST(Rewrite, ANewEntryFollowsTheLastOfItsKindAndItsClosingComments) {
  EXPECT_EQ(edited("[volume.z]\npath = '/z'\n# thin = false\n\n# Hosts\n[host.h]\n", add_volume),
            "[volume.z]\npath = '/z'\n# thin = false\n\n[volume.new]\npath = \"/n\"\n\n# "
            "Hosts\n[host.h]\n");
  EXPECT_EQ(edited("[volume]\n  z = { path = '/z' } # é\n", add_volume),
            "[volume]\n  z = { path = '/z' } # é\n  new = { path = \"/n\" }\n");
}

TEST(Rewrite, RemovingANewEntryRestoresTheText) {
  for (const std::string gap : {"", "\n", "# c\n", "\n# c\n", "# c\n\n"}) {
    const std::string text = "[volume.a]\npath = '/a'\n" + gap + "[host.h]\n";
    EXPECT_EQ(edited(edited(text, add_volume), [](Config& config) { config.volumes.pop_back(); }),
              text);
  }
}

TEST(Rewrite, KeepsTheByteOrderMarkAndWritesTheFilesLineEnds) {
  EXPECT_EQ(edited("\xef\xbb\xbf[host.h]\r\n# end", add_volume),
            "\xef\xbb\xbf[host.h]\r\n# end\r\n\r\n[volume.new]\r\npath = \"/n\"\r\n");
}

TEST(Rewrite, ANewKeyTakesTheFormOfItsTable) {
  EXPECT_EQ(edited("volume.a.path = '/a' # c\n", limit_volume),
            "volume.a.path = '/a' # c\nvolume.a.max_iops = 5\n");
  EXPECT_EQ(edited("volume.a = { path = '/é' }", limit_volume),
            "volume.a = { path = '/é', max_iops = 5 }");
  EXPECT_EQ(edited("[volume.a]\nmax_iops\t= 0x10 # c\npath = '/a'", limit_volume),
            "[volume.a]\nmax_iops\t= 5 # c\npath = '/a'");
}

TEST(Rewrite, ANewLunTakesTheFormOfItsList) {
  const std::string lun = R"({ lun = 1, volume = "b", hosts = ["h"] })";
  EXPECT_EQ(edited_target("target.t.luns = [\n\t{ lun = 0, volume = 'a' } # c\n]", export_b),
            "target.t.luns = [\n\t{ lun = 0, volume = 'a' }, # c\n\t" + lun + "\n]");
  EXPECT_EQ(edited_target("target.t.luns = [{ lun = 0, volume = 'a' }]", export_b),
            "target.t.luns = [{ lun = 0, volume = 'a' },\n  " + lun + "]");
  EXPECT_EQ(edited_target("[[target.t.luns]]\nlun = 0\nvolume = 'a'\n", export_b),
            "[[target.t.luns]]\nlun = 0\nvolume = 'a'\n\n"
            "[[target.t.luns]]\nlun = 1\nvolume = \"b\"\nhosts = [\"h\"]\n");
}

TEST(Rewrite, RemovalLeavesTheCommentsOfNeighbours) {
  EXPECT_EQ(
      edited_target(
          "target.t.luns = [\n # above\n {lun=0,volume='a'}, # own\n {lun=1,volume='b'} # b\n]",
          unexport_a),
      "target.t.luns = [\n # above\n {lun=1,volume='b'} # b\n]");
  EXPECT_EQ(edited("# top\n\n[host.h]\niqn = '*'\n\n# next\n[host.i]\n",
                   [](Config& config) { ASSERT_TRUE(remove_host(config, "h")); }),
            "# top\n\n# next\n[host.i]\n");
}

TEST(Rewrite, ATargetOutlivesItsLastLun) {
  EXPECT_EQ(edited_target("\n[[target.t.luns]]\nlun = 0\nvolume = 'a'\n", unexport_a),
            "\n[target.t]\nluns = []\n");
}

TEST(Rewrite, TextFromAPeerStaysOneValue) {
  const auto set_iqn = [](const char* iqn) {
    return edited("",
                  [=](Config& config) { config.hosts.push_back({.name = "a.b", .iqns = {iqn}}); });
  };
  EXPECT_EQ(set_iqn("IQN.\"]\\#"), "[host.\"a.b\"]\niqn = [\"iqn.\\\"]\\\\#\"]\n");
  EXPECT_TRUE(set_iqn("iqn.a\"]\n[host.x]").starts_with(R"(iqn: "iqn.a"]\x0a[host.x]" has)"));
}

TEST(Rewrite, RefusesAnInvalidResult) {
  EXPECT_TRUE(edited("volume.new.path = '/a'", add_volume)
                  .starts_with("there is a volume \"new\" already"));
  EXPECT_TRUE(
      edited("volume.old.path = '/n'", add_volume).starts_with("volume new has the same path"));
}

TEST(Rewrite, ASecretInAFileStaysThere) {
  const testing::ScratchDir folder;
  ASSERT_TRUE(replace_file(folder / "s", "hunter2"));
  const std::string text = "[host.h]\nchap_user = 'u'\nchap_secret_file = 's'\n";
  const Document original = load_text(text, folder / "a.toml").value();
  Config intended = original.config;
  intended.hosts[0].limits.iops = 1;
  EXPECT_EQ(rewrite(original, intended).value().text, text + "max_iops = 1\n");
}

TEST(Relocate, RelativePathsKeepTheirMeaning) {
  const Document original =
      load_text("volume.a.path = 'a' # c\nvolume.b.path = '/b'", "/x/a.toml").value();
  EXPECT_EQ(relocate(original, "/x/b.toml").value().text, original.text);
  EXPECT_EQ(relocate(original, "/y/a.toml").value().text,
            "volume.a.path = \"/x/a\" # c\nvolume.b.path = '/b'");
}

TEST(Export, ChoosesTheTargetAndTheLun) {
  Config config = load_text(kPair, "/a").value().config;
  EXPECT_EQ(export_volume(config, {"a", {"h"}}).value().target, "default");
  EXPECT_EQ(
      export_volume(config, {.volume = "a", .hosts = {"h", "i"}, .read_only = true}).value().lun,
      0);
  EXPECT_EQ(config.targets[0].luns, (std::vector<Lun>{{0, "a", {}, {"h", "i"}}}));

  const Config before = config;
  EXPECT_FALSE(export_volume(config, {.volume = "b", .hosts = {"h"}, .lun = 0}));
  EXPECT_FALSE(export_volume(config, {"b", {"h", "nobody"}, "other"}));
  EXPECT_FALSE(unexport_volume(config, "b", {}, {}));
  EXPECT_EQ(config, before);

  config.targets.push_back({.name = "other"});
  EXPECT_FALSE(export_volume(config, {"b", {"h"}}));
  EXPECT_EQ(export_volume(config, {"a", {"i"}}).value().target, "default");
  ASSERT_TRUE(unexport_volume(config, "a", {"h"}, {}));
  EXPECT_EQ(config.targets[0].luns, (std::vector<Lun>{{0, "a", {"i"}}}));
  ASSERT_TRUE(remove_host(config, "i"));
  EXPECT_TRUE(config.targets[0].luns.empty());
}

TEST(Diff, NamesEachChangeAndNoSecret) {
  const Config before =
      load_text(
          "volume.a.path = '/a'\nhost.h = { chap_user = 'u', chap_secret = 'hunter2' }\n"
          "portal = [{ protocol = 'srp', address = '::1' }]",
          "/a")
          .value()
          .config;
  Config after = before;
  after.portals.clear();
  after.hosts[0].chap->secret = "hunter3";
  limit_volume(after);
  ASSERT_TRUE(export_volume(after, {"a", {"h"}}));
  std::string words;
  for (const Change& change : diff(before, after)) words += change.to_string() + '\n';
  EXPECT_EQ(words,
            "remove portal srp [::1]:5555\n"
            "change volume a: max_iops (unset) -> 5\n"
            "change host h: chap_secret is replaced\n"
            "add target default\n"
            "add LUN 0 of target default: volume \"a\", hosts [\"h\"]\n");
  EXPECT_EQ(diff(before, after)[2].keys,
            (std::vector<KeyChange>{{"chap_secret", "(secret)", "(secret)"}}));
  EXPECT_TRUE(diff(after, after).empty());
  EXPECT_EQ(redacted_text(after).find("hunter"), std::string::npos);
}

}  // namespace
}  // namespace rdmatgt::config
