#include "target/inspect/health/counters.h"

#include <algorithm>
#include <map>

#include "base/text.h"

namespace rdmatgt::inspect {
namespace {

constexpr uint64_t kBytesInWord = 4;

bool mentions(const std::string& name, std::initializer_list<const char*> words) {
  const std::string lower = ascii_lower(name);
  return std::ranges::any_of(
      words, [&](const char* word) { return lower.find(word) != std::string::npos; });
}

bool counts_words(const std::string& name) {
  return name == "port_xmit_data" || name == "port_rcv_data" || mentions(name, {"words"});
}

// Every orderly disconnect flushes work requests, and counts as a CQE error.
bool counts_faults(const std::string& name) {
  // "err" must begin a word: "ack_deferred" is no fault.
  const bool says_error = mentions("_" + name, {"_err"}) || name.find("Err") != std::string::npos;
  return (says_error ||
          mentions(name, {"discard", "link_downed", "out_of_buffer", "out_of_sequence"})) &&
         !mentions(name, {"cqe", "flush"});
}

std::string unit_of(const std::string& name) {
  if (counts_words(name) || mentions(name, {"bytes", "octets"})) return "bytes";
  if (mentions(name, {"packets", "pkts"})) return "packets";
  return name == "port_xmit_wait" ? "ticks" : "events";
}

}  // namespace

std::vector<Counter> read_counters(Files& files, const std::string& directory) {
  std::map<std::string, std::string> paths;
  for (const char* group : {"counters", "hw_counters"}) {
    for (const std::string& name : list_directory(directory + "/" + group)) {
      paths.emplace(name, fmt::format("{}/{}/{}", directory, group, name));
    }
  }
  paths.erase("lifespan");  // A setting: how long the kernel caches the others.

  std::vector<Counter> counters;
  for (const auto& [name, path] : paths) {
    Reading<uint64_t> count = files.number<uint64_t>(path);
    if (count.value && counts_words(name)) *count.value *= kBytesInWord;
    counters.push_back({name, unit_of(name), counts_faults(name), std::move(count)});
  }
  return counters;
}

}  // namespace rdmatgt::inspect
