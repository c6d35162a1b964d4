#pragma once

#include <gtest/gtest.h>

#include <algorithm>

#include "base/event_loop.h"
#include "target/inspect/health/reader.h"
#include "tests/support/scratch_dir.h"
#include "tests/support/sysfs_tree.h"

namespace rdmatgt::inspect {

inline ::testing::AssertionResult says(const std::string& text, const std::string& part) {
  if (text.find(part) != std::string::npos) return ::testing::AssertionSuccess();
  return ::testing::AssertionFailure() << '"' << text << "\" lacks \"" << part << '"';
}

template <class T>
::testing::AssertionResult is_missing(const Reading<T>& reading, const std::string& why) {
  if (reading.value) return ::testing::AssertionFailure() << "it has a value";
  return says(reading.reason, why);
}

struct EventList : EventSink {
  void report(Event event) override { messages.push_back(event.message); }
  std::vector<std::string> take() { return std::exchange(messages, {}); }
  std::vector<std::string> messages;
};

// A sysfs tree, with nothing of this machine behind it.
class TreeTest : public ::testing::Test {
 protected:
  Adapter sample(const std::string& name) const { return AdapterReader(sources, name).sample(); }

  testing::ScratchDir scratch;
  testing::SysfsTree tree{scratch / "sys"};
  Sources sources{.sysfs_root = scratch / "sys",
                  .snapshot_directory = scratch.path(),
                  .devlink = [](const std::string&) -> Result<DevlinkInfo> { return fail("none"); },
                  .patience = std::chrono::milliseconds(20)};
};

inline const Counter& counter_named(const Port& port, const std::string& name) {
  const auto found = std::ranges::find(port.counters, name, &Counter::name);
  CHECK(found != port.counters.end());
  return *found;
}

}  // namespace rdmatgt::inspect
