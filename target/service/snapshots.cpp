#include "target/service/snapshots.h"

#include <iomanip>
#include <sstream>

namespace rdmatgt::service {
namespace {

const std::string kRecordName = "snapshots";
constexpr size_t kSnapshotsMax = 10'000;

}  // namespace

class SnapshotList::Look final : public Errand {
 public:
  std::vector<std::pair<Place, OpenStore>> places;
  std::set<std::string> gone;

 private:
  void run() override {
    for (const auto& [place, beside] : std::exchange(places, {})) {
      if (is_gone(place, beside)) gone.insert(place.path);
    }
  }
};

Result<SnapshotList> SnapshotList::load(Service& service) {
  SnapshotList list(service);
  std::istringstream lines(service.directory().record(kRecordName)->loaded().contents);
  while (!(lines >> std::ws).eof()) {
    Snapshot& each = list.snapshots_.emplace_back();
    if (!(lines >> each.volume >> each.time_ms >> each.size_bytes >> std::quoted(each.path))) {
      return state::fail_damaged(service.directory().path_of(kRecordName), "a line is malformed");
    }
  }
  return list;
}

Async<std::vector<Snapshot>> SnapshotList::list() {
  if (look_ && !look_->done()) co_return snapshots_;
  const auto look = look_ = std::make_shared<Look>();
  for (const Snapshot& each : snapshots_) {
    const auto volume = service_.volumes().find(each.volume);
    const bool is_image = volume != service_.volumes().end() && volume->second.open.gateway;
    const OpenStore beside = is_image ? volume->second.open : OpenStore();
    look->places.emplace_back(beside.place.at(each.path), beside);
  }
  Async<> running = service_.errands().run({look});
  co_await ends_within(service_.loop(), std::chrono::milliseconds(200), std::move(running));
  std::vector<Snapshot> present = snapshots_;
  if (look->done()) {
    std::erase_if(present, [&](const Snapshot& each) { return look->gone.contains(each.path); });
  }
  co_return present;
}

Async<Result<>> SnapshotList::add(std::vector<Snapshot> taken) {
  for (Snapshot& fresh : taken) {
    std::erase_if(snapshots_, [&](const Snapshot& each) { return each.path == fresh.path; });
    if (snapshots_.size() >= kSnapshotsMax) snapshots_.erase(snapshots_.begin());
    snapshots_.push_back(std::move(fresh));
  }
  std::ostringstream lines;
  for (const Snapshot& each : snapshots_) {
    lines << each.volume << ' ' << each.time_ms << ' ' << each.size_bytes << ' '
          << std::quoted(each.path) << '\n';
  }
  const auto record = service_.directory().record(kRecordName);
  co_return co_await record->save(service_.loop(), lines.str());
}

}  // namespace rdmatgt::service
