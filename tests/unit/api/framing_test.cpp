#include "api/framing.h"

#include <gtest/gtest.h>

#include <nlohmann/json.hpp>

namespace rdmatgt::api {
namespace {

TEST(LineReader, JoinsPiecesAndSkipsBlankLines) {
  LineReader reader;
  std::vector<std::string> lines;
  for (const char c : std::string_view("one\n\r\n\ntwo\nrest")) {
    reader.feed({&c, 1});
    while (const auto line = reader.next().value()) lines.emplace_back(*line);
  }
  EXPECT_EQ(lines, (std::vector<std::string>{"one", "two"}));
}

TEST(LineReader, RefusesALongLineBeforeItEnds) {
  LineReader reader(4);
  reader.feed("1234\n1234");
  EXPECT_EQ(reader.next().value(), "1234");
  EXPECT_EQ(reader.next().value(), std::nullopt);
  reader.feed("5");
  EXPECT_FALSE(reader.next());
}

TEST(Framing, BoundsNestingButNotBracketsInStrings) {
  const auto nested = [](size_t depth) {
    return std::string(depth, '[') + std::string(depth, ']');
  };
  EXPECT_TRUE(decode(nested(kNestingMax)));
  EXPECT_FALSE(decode(nested(kNestingMax + 1)));
  EXPECT_TRUE(decode(R"(["\")" + nested(100) + "\"]"));
}

TEST(Framing, ErrorsDoNotQuoteTheMessage) {
  EXPECT_EQ(decode(R"({"secret": hunter2})").error().message.find("hunter"), std::string::npos);
  EXPECT_FALSE(decode("1e999"));
}

TEST(Framing, AnyTextBecomesOneLineOfAscii) {
  EXPECT_EQ(encode(make_result(1, "a\n\x1b\xff")),
            R"({"id":1,"jsonrpc":"2.0","result":"a\n\u001b\ufffd"})"
            "\n");
}

}  // namespace
}  // namespace rdmatgt::api
