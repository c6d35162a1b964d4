#pragma once

#include <chrono>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <vector>

#include "api/framing.h"
#include "base/blocking_pool.h"
#include "base/events.h"
#include "base/result.h"

namespace rdmatgt::monitor {

struct LoggedEvent : Event {
  uint64_t id = 0;      // Rises, also across restarts.
  int64_t time_ms = 0;  // Since 1970.
};

const char* to_string(Severity severity);
api::Json to_json(const LoggedEvent& event);
int64_t wall_clock_ms();

// Every event goes to memory, to a file that outlives the daemon, and to a sink for people. Each
// of the three is bounded, and neither of the last two can hold up a caller.
class EventLog final : public EventSink {
 public:
  struct Options {
    size_t events_max = 10'000;
    size_t file_bytes_max = size_t{4} << 20;  // Of each of the two files.
    // For each kind of event. Changes by an administrator have no limit.
    unsigned burst = 1000;
    unsigned per_second = 10;
    std::function<void(const LoggedEvent&)> print;  // It may block.
  };

  // Reads what earlier runs left in the directory, so it blocks. `here` is the thread that reads
  // the log, and that flushes it.
  static Result<std::unique_ptr<EventLog>> open(Executor& here, const std::string& directory,
                                                Options options);
  ~EventLog() override;

  void report(Event event) override;
  // Oldest first.
  const std::deque<LoggedEvent>& events() const { return events_; }
  void set_listener(std::function<void(const LoggedEvent&)> listener) {
    listener_ = std::move(listener);
  }
  // Ends once all that was reported has been written and printed.
  Async<> flush();

  // By kind, with those that the rate limit dropped.
  std::map<std::string, uint64_t> counts() const;
  // Why the file cannot be written; empty if it can.
  const std::string& file_problem() const { return file_problem_; }

 private:
  class File;
  struct Allowance {
    Instant spent_until{};
    uint64_t count = 0;
    uint64_t dropped = 0;
  };
  // A place that may block, with the events that wait for it.
  struct Outlet {
    std::function<void(const std::vector<LoggedEvent>&)> write;
    std::vector<LoggedEvent> waiting;
    bool busy = false;
    BlockingPool pool{1};
  };

  EventLog(Executor& here, Options options, std::unique_ptr<File> file);
  void take_arrivals();
  void report_dropped();
  void add(LoggedEvent event);
  Async<> drain(Outlet& outlet);

  Executor& here_;
  const Options options_;
  std::unique_ptr<File> file_;
  std::deque<LoggedEvent> events_;
  uint64_t last_id_ = 0;
  std::function<void(const LoggedEvent&)> listener_;
  Outlet to_file_;
  Outlet to_people_;
  Condition drained_;
  Timer dropped_timer_;
  std::string file_problem_;

  mutable std::mutex mutex_;
  std::map<std::string, Allowance> allowances_;
  std::vector<LoggedEvent> arrivals_;
};

}  // namespace rdmatgt::monitor
