#pragma once

#include <memory>
#include <variant>
#include <vector>

#include "cm/device.h"

namespace rdmatgt::cm {

// The registered buffers behind an SRQ, or behind one QP's own receive queue. It must outlive that
// queue.
class ReceiveQueue {
 public:
  using Target = std::variant<ibv_srq*, ibv_qp*>;
  // Set in the ID of every receive, because a failed completion has no valid opcode.
  static constexpr uint64_t kIdBit = uint64_t{1} << 63;

  // The queue has room for `size` buffers.
  ReceiveQueue(Device& device, Target target, uint32_t size, uint32_t buffer_bytes);

  // Adds and posts buffers until there are at least `count`.
  Result<> grow_to(uint32_t count);
  Bytes message(const ibv_wc& completion) const;
  // The buffer of a completion is free to be posted again.
  void release(const ibv_wc& completion) {
    released_.push_back(static_cast<uint32_t>(completion.wr_id));
  }
  // Posts all that were released.
  Result<> repost();

  uint32_t size() const { return size_; }
  uint32_t buffers() const { return static_cast<uint32_t>(slots_.size()); }
  uint32_t posted() const { return buffers() - static_cast<uint32_t>(released_.size()); }

 private:
  struct Unmap {
    void operator()(uint8_t* memory) const;
    size_t bytes;
  };
  struct Chunk {
    std::unique_ptr<uint8_t, Unmap> memory;
    MemoryRegion region;
  };
  struct Slot {
    uint8_t* data = nullptr;
    uint32_t key = 0;
  };

  Device& device_;
  const Target target_;
  const uint32_t size_;
  const uint32_t buffer_bytes_;
  std::vector<Chunk> chunks_;
  std::vector<Slot> slots_;
  std::vector<uint32_t> released_;
};

}  // namespace rdmatgt::cm
