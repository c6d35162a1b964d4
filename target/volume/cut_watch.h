#pragma once

#include <atomic>
#include <cstdint>

#include "base/bytes.h"

namespace rdmatgt::volume {

// Notices that someone has cut a store short. A write beyond the new end makes a hole of what was
// lost, which would read as zeros. Each check gives 0 or an errno value; any thread may call.
class CutWatch {
 public:
  // Must exist while a write is under way.
  class Write {
   public:
    explicit Write(CutWatch& watch) : watch_(watch) { watch_.writes_ += kBegun + 1; }
    Write(const Write&) = delete;
    ~Write() { --watch_.writes_; }

   private:
    CutWatch& watch_;
  };

  // `quick` if asking for the size never waits. Without that, only check() does anything.
  CutWatch(int fd, bool quick, uint64_t size_bytes) : fd_(fd), quick_(quick), size_(size_bytes) {}

  uint64_t expected_size() const { return size_; }
  void expect_size(uint64_t size_bytes) { size_ = size_bytes; }

  int check() const;
  // A write that gave the file its length back would hide the cut for good.
  int check_before_write(uint64_t end_bytes) const {
    return quick_ && end_bytes >= size_ ? check() : 0;
  }
  int check_after_read(Bytes data);

 private:
  static constexpr uint64_t kBegun = uint64_t{1} << 24;

  const int fd_;
  const bool quick_;
  std::atomic<uint64_t> size_;
  // kBegun for each write that has begun, and 1 for each that is under way.
  alignas(64) std::atomic<uint64_t> writes_ = 0;
  std::atomic<uint64_t> writes_when_whole_ = 0;
};

}  // namespace rdmatgt::volume
