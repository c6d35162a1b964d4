#include "target/monitor/event_log.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <fstream>
#include <future>

#include "target/service/waiting.h"
#include "tests/support/run_loop.h"
#include "tests/support/scratch_dir.h"

namespace rdmatgt::monitor {
namespace {

class Events : public ::testing::Test {
 protected:
  void open(EventLog::Options options = {}) {
    log = EventLog::open(*loop, dir.path(), std::move(options)).value();
  }
  void report(int count, const std::string& kind) {
    for (int i = 0; i < count; ++i) log->report({.kind = kind, .message = std::to_string(i)});
  }
  void flush() { testing::run_to_end(*loop, log->flush()); }

  testing::ScratchDir dir;
  std::unique_ptr<EventLoop> loop = EventLoop::create({}).value();
  std::unique_ptr<EventLog> log;
};

TEST_F(Events, OutliveARestartAndATornLineAsPlainText) {
  open();
  log->report({.severity = Severity::kError, .kind = "refusal", .initiator = "a\n\x1b[2J\xff"});
  flush();
  std::ofstream(dir / "events.jsonl", std::ios::app) << R"({"id":2,"ki)";
  open();
  report(1, "login");
  flush();
  open();
  ASSERT_EQ(log->events().size(), 2);
  EXPECT_EQ(log->events()[0].initiator, R"(a\x0a\x1b[2J\xff)");
  EXPECT_EQ(log->events()[0].severity, Severity::kError);
  EXPECT_EQ(log->events()[1].id, 2);
}

TEST_F(Events, MemoryAndFilesAreBounded) {
  open({.events_max = 50, .file_bytes_max = 4096});
  for (int i = 0; i < 20; ++i) {
    report(25, "change");
    flush();
  }
  EXPECT_EQ(log->events().size(), 50);
  for (const auto& file : std::filesystem::directory_iterator(dir.path())) {
    EXPECT_LE(file.file_size(), 4096);
  }
  open();
  EXPECT_EQ(log->events().back().id, 500);
}

TEST_F(Events, AFloodOfOneKindIsCountedAndHidesNoOther) {
  open({.burst = 10, .per_second = 1});
  report(5000, "refusal");
  report(1, "volume");
  flush();
  EXPECT_LT(log->events().size(), 200);
  EXPECT_EQ(log->counts()["refusal"], 5000);
  EXPECT_EQ(std::ranges::count(log->events(), "volume", &Event::kind), 1);
  EXPECT_TRUE(log->events().back().message.ends_with("they came too fast"));
}

TEST_F(Events, ABlockedTerminalHoldsUpNobody) {
  std::promise<void> unblock;
  open({.print = [ready = unblock.get_future().share()](const LoggedEvent&) { ready.wait(); }});
  report(100, "login");
  EXPECT_FALSE(testing::run_to_end(
      *loop, service::ends_within(*loop, std::chrono::milliseconds(10), log->flush())));
  EXPECT_EQ(log->events().size(), 100);
  unblock.set_value();
  flush();
}

}  // namespace
}  // namespace rdmatgt::monitor
