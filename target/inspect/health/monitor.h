#pragma once

#include <map>
#include <memory>

#include "target/inspect/dispatch.h"
#include "target/inspect/health/reader.h"
#include "target/inspect/health/tracker.h"

namespace rdmatgt::inspect {

// Keeps the latest state of every adapter. It belongs to the control thread, which never reads a
// file for it.
class AdapterMonitor {
 public:
  struct Options {
    Sources sources;
    Duration interval = std::chrono::seconds(2);
    Duration stuck_after = std::chrono::seconds(5);
    // For each adapter. When all are blocked, its last sample stands and grows old.
    unsigned readers_max = 8;
  };

  AdapterMonitor(Executor& here, EventSink& events, Options options);

  // Ends once every adapter has been read, or the patience is spent.
  Async<> first_samples(Duration patience);
  // Sorted by name, and valid until the next step of the loop.
  std::vector<const Adapter*> adapters() const;
  // Why there is none.
  std::string unavailable() const;

 private:
  struct Watched {
    std::shared_ptr<AdapterReader> reader;
    Tracker tracker;
    unsigned readers = 0;
    uint64_t started = 0;  // These two count samples.
    uint64_t taken = 0;
  };

  void tick();
  void take_names(const std::vector<std::string>& names);
  void start_sample(const std::shared_ptr<Watched>& watched);

  EventSink& events_;
  const Options options_;
  std::map<std::string, std::shared_ptr<Watched>> watched_;
  bool listing_ = false;
  bool listed_ = false;
  Timer timer_;
  Dispatch dispatch_;
};

}  // namespace rdmatgt::inspect
