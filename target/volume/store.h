#pragma once

#include <cerrno>
#include <cstdint>

#include "base/bytes.h"
#include "base/executor.h"

namespace rdmatgt::volume {

// All that librbd 16 compares and writes in one step.
constexpr uint32_t kSectorBytes = 512;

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
// ENOTCONN says that the store is out of reach for now.
class Store {
 public:
  struct Traits {
    bool can_deallocate = false;
    bool read_only = false;
    bool rotational = false;
    bool shared = false;  // Other machines write to it too.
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
  // Repeats the pattern over the range. EOPNOTSUPP asks the caller to write it instead.
  virtual Async<int> write_same(Executor&, Range, Bytes /*pattern*/) { co_return EOPNOTSUPP; }
  // For a shared store: writes one sector if it holds `expected`, atomically. If not, EILSEQ.
  virtual Async<int> exchange(Executor&, uint64_t /*offset*/, Bytes /*expected*/, Bytes /*data*/) {
    co_return EOPNOTSUPP;
  }
  // The first run of `range` that is all mapped or all not. In doubt it is mapped.
  virtual Async<Extent> extent(Executor& here, Range range) = 0;
  // A hint that the range will be read soon.
  virtual Async<> prefetch(Executor& here, Range range) = 0;
};

}  // namespace rdmatgt::volume
