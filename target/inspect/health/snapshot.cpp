#include "target/inspect/health/snapshot.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/files.h"

namespace rdmatgt::inspect {

using nlohmann::json;

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(FirmwarePart, name, running, stored)

namespace {

constexpr int kFormat = 1;
constexpr size_t kSnapshotBytesMax = 64 * kKiB;
constexpr auto kAgeMax = 6 * kSnapshotInterval;

// Both programs read the same monotonic clock, and /run does not outlive it.
int64_t to_ms(Instant time) { return count_in<std::chrono::milliseconds>(time.time_since_epoch()); }

Instant from_ms(const json& ms) {
  const int64_t latest = to_ms(Clock::now());
  return Instant(std::chrono::milliseconds(std::clamp<int64_t>(ms.get<int64_t>(), 0, latest)));
}

std::string path_of(const std::string& directory, const std::string& adapter) {
  return directory + "/" + adapter + ".json";
}

}  // namespace

template <class T>
void to_json(json& out, const Reading<T>& reading) {
  out = reading.value ? json{{"value", *reading.value}, {"time_ms", to_ms(reading.time)}}
                      : json{{"reason", reading.reason}};
}

template <class T>
void from_json(const json& in, Reading<T>& reading) {
  reading = in.contains("value")
                ? Reading<T>::of(in.at("value").get<T>(), from_ms(in.at("time_ms")))
                : Reading<T>::missing(in.at("reason").get<std::string>());
}

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Snapshot, pci_address, asic_flags, logged_firmware,
                                   module_celsius)

Result<> write_snapshot(const std::string& directory, const std::string& adapter,
                        const Snapshot& snapshot, Instant now) {
  json document = snapshot;
  document["format"] = kFormat;
  document["time_ms"] = to_ms(now);
  return replace_file(path_of(directory, adapter),
                      document.dump(1, ' ', true, json::error_handler_t::replace) + "\n", 0644);
}

Result<Snapshot> read_snapshot(const std::string& directory, const std::string& adapter) {
  const std::string path = path_of(directory, adapter);
  const Result<std::string> text = read_file(path, kSnapshotBytesMax);
  if (!text && text.error().code == ENOENT) {
    return fail("needs rdmatgt-sampler: run `systemctl enable --now rdmatgt-sampler`");
  }
  if (!text) return pass_on(text);
  try {
    const json document = json::parse(*text);
    if (document.at("format") != kFormat) {
      return fail("{} is from another version: restart rdmatgt-sampler", path);
    }
    const Duration age = Clock::now() - from_ms(document.at("time_ms"));
    if (age > kAgeMax) {
      return fail("rdmatgt-sampler last read this adapter {} s ago",
                  count_in<std::chrono::seconds>(age));
    }
    return document.get<Snapshot>();
  } catch (const json::exception&) {
    return fail("{} is damaged: restart rdmatgt-sampler", path);
  }
}

}  // namespace rdmatgt::inspect
