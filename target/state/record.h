#pragma once

#include <string>

#include "base/executor.h"
#include "base/result.h"

namespace rdmatgt::state {

// One piece of stored state, as the I/O threads reach it. Its owner gives the text its meaning.
class Record {
 public:
  struct Loaded {
    std::string contents;   // Empty if nothing was ever saved.
    bool same_boot = true;  // False if the machine has restarted since it was saved.
  };

  virtual ~Record() = default;
  // What it held when it was opened.
  virtual const Loaded& loaded() const = 0;
  // Replaces the contents atomically, and ends once they are durable. Any thread may call it;
  // saves take effect in the order of the calls.
  virtual Async<Result<>> save(Executor& here, std::string contents) = 0;
};

}  // namespace rdmatgt::state
