#pragma once

#include <cstdint>

#include "base/bytes.h"
#include "base/executor.h"

namespace rdmatgt::volume {

struct Range {
  uint64_t offset = 0;
  uint64_t length = 0;

  uint64_t end() const { return offset + length; }
  bool overlaps(const Range& other) const { return offset < other.end() && other.offset < end(); }
};

struct Extent {
  bool mapped = true;
  uint64_t length = 0;
};

// Where a volume's bytes live. Any thread may call it, naming its own executor. Each call ends
// with 0 or an errno value, and transfers all of its bytes or fails. Buffers are page-aligned.
class Store {
 public:
  struct Traits {
    bool can_deallocate = false;
    bool read_only = false;
    bool rotational = false;
  };

  virtual ~Store() = default;
  virtual Traits traits() const = 0;

  virtual Async<int> read(Executor& here, uint64_t offset, MutableBytes data) = 0;
  virtual Async<int> write(Executor& here, uint64_t offset, Bytes data) = 0;
  // Makes durable every change that ended before the call.
  virtual Async<int> sync(Executor& here) = 0;
  // The range then reads as zeros. EOPNOTSUPP asks the caller to write them instead.
  virtual Async<int> zero(Executor& here, Range range, bool deallocate) = 0;
  // EOPNOTSUPP asks the caller to read and write instead. The ranges do not overlap.
  virtual Async<int> copy(Executor& here, Store& source, Range from, uint64_t to_offset) = 0;
  // The first run of `range` that is all mapped or all not. In doubt it is mapped.
  virtual Async<Extent> extent(Executor& here, Range range) = 0;
  // A hint that the range will be read soon.
  virtual Async<> prefetch(Executor& here, Range range) = 0;
};

}  // namespace rdmatgt::volume
