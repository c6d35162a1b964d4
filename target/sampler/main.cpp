// Takes the few adapter readings that need privilege, so that the daemon needs none. It has no
// options, no configuration and no socket to listen on.
#include <sys/stat.h>

#include <cstdio>
#include <map>
#include <thread>

#include "base/text.h"
#include "target/sampler/sampler.h"

namespace rdmatgt::sampler {
namespace {

using inspect::kSnapshotDirectory;
using inspect::kSnapshotInterval;

void complain(const std::string& message) {
  fmt::print(stderr, "rdmatgt-sampler: {}\n", printable(message));
}

void watch(const std::stop_token& stop, const std::string& adapter) {
  Sampler sampler({}, adapter);
  bool failed = false;
  while (!stop.stop_requested()) {
    const Result<> written = write_snapshot(kSnapshotDirectory, adapter, sampler.sample());
    if (!written && !failed) complain(written.error().message);
    failed = !written;
    std::this_thread::sleep_for(kSnapshotInterval);
  }
}

// A thread for each adapter, so that a stuck one delays no other.
[[noreturn]] void watch_all() {
  std::map<std::string, std::stop_source> watchers;
  for (;;) {
    std::map<std::string, std::stop_source> present;
    for (const std::string& adapter : inspect::list_adapters(inspect::kLiveSysfs)) {
      if (!present.insert(watchers.extract(adapter)).inserted) {
        std::thread(watch, present[adapter].get_token(), adapter).detach();
      }
    }
    for (auto& [adapter, gone] : watchers) gone.request_stop();
    watchers = std::move(present);
    std::this_thread::sleep_for(kSnapshotInterval);
  }
}

}  // namespace
}  // namespace rdmatgt::sampler

int main(int argc, char**) {
  using namespace rdmatgt;
  using inspect::kSnapshotDirectory;
  if (argc > 1) {
    sampler::complain(
        fmt::format("takes no arguments. Run as root, it keeps adapter readings for rdmatgtd in {}",
                    kSnapshotDirectory));
    return 2;
  }
  ::umask(022);
  if ((::mkdir(kSnapshotDirectory, 0755) != 0 && errno != EEXIST) ||
      ::access(kSnapshotDirectory, W_OK) != 0) {
    sampler::complain(fmt::format("cannot write to {}: {}. Run it as root", kSnapshotDirectory,
                                  errno_text(errno)));
    return 1;
  }
  sampler::watch_all();
}
