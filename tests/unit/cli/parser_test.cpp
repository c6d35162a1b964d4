#include "cli/parser.h"

#include <gtest/gtest.h>

#include <filesystem>
#include <iomanip>
#include <nlohmann/json.hpp>

#include "cli/commands.h"
#include "cli/completion.h"

namespace rdmatgt::cli {
namespace {

using Words = std::vector<std::string>;

// Up to a pipe or a redirection.
Words split(const std::string& line) {
  std::istringstream stream(line.substr(0, line.find_first_of("|<")));
  Words words;
  for (std::string word; stream >> std::quoted(word, '\'');) words.push_back(word);
  return words;
}

// The command and its arguments, or the error's first line.
std::string parsed(const std::string& line) {
  static const auto chapters = all_commands();
  Context context;
  Json arguments = Json::object();
  const auto command = parse_command_line(chapters, split(line), context, arguments);
  if (command) return (*command)->name + ' ' + arguments.dump();
  EXPECT_TRUE(is_wrong_usage(command.error())) << line;
  return command.error().message.substr(0, command.error().message.find('\n'));
}

Words completed(const std::string& line) {
  Context context;
  return complete(all_commands(), split("--host elsewhere " + line), context);
}

TEST(Parser, EveryCommandHasExamplesThatParse) {
  for (const Chapter& chapter : all_commands()) {
    for (const Command& command : chapter.commands) {
      EXPECT_FALSE(command.examples.empty()) << command.name;
      for (const std::string& example : command.examples) {
        EXPECT_TRUE(parsed(example).starts_with(command.name + " {")) << parsed(example);
      }
    }
  }
}

TEST(Parser, WordsBecomeTheParametersOfTheApi) {
  EXPECT_EQ(parsed("volume create db /a --size '1 GiB' --thin OFF --export a --export b --dry-run"),
            R"(volume create {"dry_run":true,"hosts":["a","b"],"name":"db","path":"/a",)"
            R"("size":1073741824,"thin":false})");
  EXPECT_EQ(parsed("host add --address [::1] --iqn=x h"),
            R"(host add {"address":["[::1]"],"iqn":["x"],"name":"h"})");
  EXPECT_EQ(parsed("host update h --chap-user ''"), R"(host update {"chap_user":"","name":"h"})");
}

TEST(Parser, ANameMayBeThatOfACommand) {
  EXPECT_EQ(parsed("export config host status"),
            R"(export {"hosts":["host","status"],"volume":"config"})");
  EXPECT_EQ(parsed("unexport config status"), R"(unexport {"hosts":["status"],"volume":"config"})");
  EXPECT_EQ(parsed("limit host volume"), R"(limit host {"host":"volume"})");
}

TEST(Parser, GlobalOptionsMayFollowTheCommandExceptForHost) {
  Context context;
  Json arguments;
  ASSERT_TRUE(parse_command_line(all_commands(), split("--host m status --json --socket /s"),
                                 context, arguments));
  EXPECT_TRUE(context.json);
  EXPECT_EQ(context.address.socket + context.address.host, "/sm");
  EXPECT_TRUE(parsed("export db --host node1").starts_with("--host is not an option here"));
}

TEST(Parser, ARelativePathIsOnlyForADaemonOnThisMachine) {
  EXPECT_EQ(Json::parse(parsed("volume add v ./a").substr(11))["path"],
            (std::filesystem::current_path() / "a").string());
  EXPECT_EQ(parsed("--host m volume add v a"), R"(PATH: "a" is a path on m; write it in full)");
}

TEST(Parser, MistakesAreNamed) {
  EXPECT_EQ(parsed("stauts"), R"(there is no command "stauts"; did you mean "status"?)");
  EXPECT_EQ(parsed("rollback --dryrun"),
            R"(there is no option "--dryrun"; did you mean "--dry-run"?)");
  EXPECT_EQ(parsed("limit"), "name one of: host, volume");
  EXPECT_EQ(parsed("why a b"), R"("b" is one word too many)");
  EXPECT_EQ(parsed("export a b --lun -1"), R"(--lun: "-1" is not a whole number)");
  EXPECT_EQ(parsed("export a b --lun"), "--lun needs a value");
  EXPECT_EQ(parsed("host update h --chap-secret --dry-run"), "--chap-secret needs a value");
  EXPECT_EQ(parsed("volume add v /\xff"), "PATH is not UTF-8");
}

TEST(Parser, AFlagCannotBeGivenTheValueFalseAndStillHold) {
  EXPECT_FALSE(parsed("volume resize db 1G --shrink=false").starts_with("volume resize {"));
}

TEST(Completion, OffersCommandsOptionsAndChoices) {
  EXPECT_EQ(completed("vol"), (Words{"volume", "volumes"}));
  EXPECT_EQ(completed("--socket /s limit ''"), (Words{"host", "volume"}));
  EXPECT_EQ(completed("volume resize db --s"), (Words{"--shrink"}));
  EXPECT_EQ(completed("volume adopt db --identity ="), (Words{"keep", "renew"}));
  EXPECT_EQ(completed("portal set --port 1 is"), (Words{"iscsi", "iser"}));
  EXPECT_EQ(completed("check ''"), Words{});
}

}  // namespace
}  // namespace rdmatgt::cli
