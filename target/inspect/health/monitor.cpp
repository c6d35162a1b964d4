#include "target/inspect/health/monitor.h"

#include <algorithm>

namespace rdmatgt::inspect {

AdapterMonitor::AdapterMonitor(Executor& here, EventSink& events, Options options)
    : events_(events),
      options_(std::move(options)),
      timer_(here, [this] { tick(); }),
      dispatch_(here) {
  timer_.arm({});
}

void AdapterMonitor::tick() {
  timer_.arm(options_.interval);
  if (std::exchange(listing_, true)) return;
  auto names = std::make_shared<std::vector<std::string>>();
  dispatch_.start([names, root = options_.sources.sysfs_root] { *names = list_adapters(root); },
                  [this, names] { take_names(*names); });
}

void AdapterMonitor::take_names(const std::vector<std::string>& names) {
  listing_ = false;
  std::erase_if(watched_, [&](const auto& entry) {
    if (std::ranges::binary_search(names, entry.first)) return false;
    report_adapter_event(events_, Severity::kWarning, entry.first + ": the adapter has gone");
    return true;
  });
  for (const std::string& name : names) {
    std::shared_ptr<Watched>& watched = watched_[name];
    if (!watched) {
      watched = std::make_shared<Watched>(
          Watched{std::make_shared<AdapterReader>(options_.sources, name), Tracker(name, events_)});
      if (listed_) report_adapter_event(events_, Severity::kInfo, name + ": the adapter has come");
    }
    const std::vector<Files::Call> blocked = watched->reader->blocked();
    const bool stuck = !blocked.empty() && Clock::now() - blocked[0].start >= options_.stuck_after;
    watched->tracker.set_stuck(stuck ? std::optional(blocked[0]) : std::nullopt);
    if (watched->readers == blocked.size() && watched->readers < options_.readers_max) {
      start_sample(watched);
    }
  }
  listed_ = true;
}

void AdapterMonitor::start_sample(const std::shared_ptr<Watched>& watched) {
  ++watched->readers;
  auto sample = std::make_shared<Adapter>();
  dispatch_.start([sample, reader = watched->reader] { *sample = reader->sample(); },
                  [sample, weak = std::weak_ptr(watched), number = ++watched->started] {
                    const std::shared_ptr<Watched> still = weak.lock();
                    if (!still) return;
                    --still->readers;
                    if (number < still->taken) return;  // It was blocked, and has been overtaken.
                    still->taken = number;
                    still->tracker.take(std::move(*sample));
                  });
}

Async<> AdapterMonitor::first_samples(Duration patience) {
  return dispatch_.wait(patience, [this] {
    return listed_ &&
           std::ranges::all_of(watched_, [](const auto& entry) { return entry.second->taken > 0; });
  });
}

std::vector<const Adapter*> AdapterMonitor::adapters() const {
  std::vector<const Adapter*> list;
  list.reserve(watched_.size());
  for (const auto& [name, watched] : watched_) list.push_back(&watched->tracker.adapter());
  return list;
}

std::string AdapterMonitor::unavailable() const {
  if (!watched_.empty()) return "";
  if (!listed_) return "not read yet";
  return fmt::format("there is no RDMA adapter in {}/class/infiniband",
                     options_.sources.sysfs_root);
}

}  // namespace rdmatgt::inspect
