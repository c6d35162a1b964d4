#pragma once

#include <deque>
#include <map>
#include <string>
#include <vector>

#include "api/framing.h"
#include "target/service/io_threads.h"

namespace rdmatgt::monitor {

struct ThreadSample {
  unsigned index = 0;
  unsigned cpu = 0;
  size_t sessions = 0;
  bool has_ring = false;
  uint64_t buffer_used_bytes = 0;
  uint64_t buffer_mapped_bytes = 0;
  std::vector<std::pair<const char*, uint64_t>> counters;
};

struct SessionSample {
  std::string host;
  config::Protocol transport = config::Protocol::kSrp;
  scsi::Traffic traffic;
};

// Every counter, at one moment.
struct Sample {
  Instant time;
  scsi::Worker::UsageTable usage;
  std::map<uint64_t, SessionSample> sessions;
  std::vector<ThreadSample> threads;
};

Async<Sample> take_sample(service::IoThreads& threads);
// With `earlier`, each row also has its rates since then.
api::Json to_json(const Sample& sample, const Sample* earlier);
api::Json to_json(const scsi::Traffic& traffic);

// The whole daemon's rates over the last hour.
class History {
 public:
  static constexpr Duration kInterval = std::chrono::seconds(5);

  History(Executor& here, service::IoThreads& threads);
  api::Json to_json() const;

 private:
  struct Point {
    Instant time;
    int64_t time_ms = 0;
    scsi::Usage total;
  };
  Async<> add_point();

  service::IoThreads& threads_;
  std::deque<Point> points_;
  Timer timer_;
};

}  // namespace rdmatgt::monitor
