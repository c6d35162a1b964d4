#pragma once

#include <future>
#include <memory>
#include <mutex>

#include "target/state/record.h"

// Linux reports a file's failed write-back once. If that report went to a daemon that died before
// it could record it, the next sync would succeed. But the file system keeps a report of its own,
// until someone asks for it with syncfs().
namespace rdmatgt::volume {

// Asks for that report, on behalf of one file.
class LostWriteCheck {
 public:
  // ENOTRECOVERABLE, once, if the file system has lost a write; else 0. The first call waits a few
  // seconds for the answer, and later ones only look whether it has come.
  int verdict(int fd);

 private:
  std::mutex mutex_;
  bool asked_ = false;
  std::future<bool> lost_;
};

// Takes the report away after each save to `latch`, so that a failure that is on record casts no
// doubt on other volumes, or on this one after it has been cleared. `fd` must outlive the saves.
std::shared_ptr<state::Record> accounting_for_lost_writes(std::shared_ptr<state::Record> latch,
                                                          int fd);

}  // namespace rdmatgt::volume
