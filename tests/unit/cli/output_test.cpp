#include "cli/output.h"

#include <gtest/gtest.h>

#include <nlohmann/json.hpp>

#include "cli/units.h"

namespace rdmatgt::cli {
namespace {

TEST(Table, AlignsByWidthOnTheScreenAndDropsUnusedColumns) {
  Table table({"NAME", "?UNUSED", "?>SIZE", "PATH"});
  table.add({"é", "", "1", ""});
  table.add({"磁盘磁", "", "", "/a"});
  EXPECT_EQ(table.render(),
            "NAME    SIZE  PATH\n"
            "é          1  -\n"
            "磁盘磁     -  /a\n");
}

TEST(Table, APeersTextCannotSteerTheTerminal) {
  Table table({"IQN"});
  table.add({"a\x1b[2J\nb"});
  EXPECT_EQ(table.render(), "IQN\na\\x1b[2J\\x0ab\n");
}

TEST(Value, ReadsWhatIsMissingOrOfAnotherTypeAsEmpty) {
  const Json json = Json::parse(R"({"n": -1, "list": ["a", 2], "text": "\u001b"})");
  const Value value(json);
  EXPECT_FALSE(value["n"]["deeper"].present());
  EXPECT_EQ(value["n"].integer(), 0);
  EXPECT_EQ(value["text"].number(), 0);
  EXPECT_TRUE(value["text"].items().empty());
  EXPECT_EQ(value["list"].text(), "a, 2");
  EXPECT_EQ(value["text"].text(), "\\x1b");
}

TEST(Units, QuantitiesAreShort) {
  EXPECT_EQ(bytes_text(0), "0 B");
  EXPECT_EQ(bytes_text(1536), "1.5 KiB");
  EXPECT_EQ(bytes_text(0x1p30 * 100.4), "100 GiB");
  EXPECT_EQ(duration_text(250e-6), "250 us");
  EXPECT_EQ(duration_text(0.00125), "1.2 ms");
  EXPECT_EQ(duration_text(3 * 3600 + 300), "3h 05m");
  EXPECT_EQ(limits_text(5, 2048), "5 IOPS, 2 KiB/s");
}

TEST(Units, AMomentIsAnAgeOrALocalTime) {
  const uint64_t noon = parse_moment("2027-01-02 12:00", 0).value();
  const auto shown = [&](const char* text) { return time_text(parse_moment(text, noon).value()); };
  EXPECT_EQ(shown("90m"), "2027-01-02 10:30:00");
  EXPECT_EQ(shown("2026-12-31"), "2026-12-31 00:00:00");
  EXPECT_EQ(shown("2026-12-31T01:02:03"), "2026-12-31 01:02:03");
  EXPECT_EQ(shown("03:00"), "2027-01-02 03:00:00");
  EXPECT_EQ(shown("23:00"), "2027-01-01 23:00:00");
  for (const char* text : {"", "5", "-5m", "1M", "infs", "01/02/2027", "25:00"}) {
    EXPECT_FALSE(parse_moment(text, noon)) << text;
  }
}

}  // namespace
}  // namespace rdmatgt::cli
