#pragma once

#include <array>
#include <bit>
#include <memory>
#include <utility>
#include <vector>

#include "base/bytes.h"
#include "base/list.h"

namespace rdmatgt {

class BufferPool;

// One mapping that is cut into buffers of one size. Adapters register it as a whole.
class Slab : public ListHook<> {
 public:
  Slab(BufferPool& pool, MutableBytes memory, uint32_t buffer_bytes);
  Slab(const Slab&) = delete;
  ~Slab();

  MutableBytes memory() const { return memory_; }
  // What `owner` has attached, or null.
  void* registration(const void* owner) const {
    for (const auto& [key, value] : registrations_) {
      if (key == owner) return value.get();
    }
    return nullptr;
  }
  // It is released before the memory is unmapped, or by BufferPool::drop_registrations().
  void attach(const void* owner, std::shared_ptr<void> registration) {
    registrations_.emplace_back(owner, std::move(registration));
  }

 private:
  friend class Buffer;
  friend class BufferPool;
  bool unused() const { return free_.size() == memory_.size() / buffer_bytes_; }

  BufferPool& pool_;
  MutableBytes memory_;
  uint32_t buffer_bytes_;
  bool used_lately_ = true;
  std::vector<uint8_t*> free_;
  std::vector<std::pair<const void*, std::shared_ptr<void>>> registrations_;
};

// Part of a buffer, as an adapter needs to know it.
struct BufferSlice {
  Slab* slab = nullptr;
  MutableBytes bytes;
};

// Page-aligned memory that returns to its pool when it dies. It holds whatever its last user left.
class Buffer {
 public:
  Buffer() = default;
  Buffer(Buffer&& other) noexcept
      : slab_(std::exchange(other.slab_, nullptr)), data_(std::exchange(other.data_, nullptr)) {}
  Buffer& operator=(Buffer&& other) noexcept {
    reset();
    slab_ = std::exchange(other.slab_, nullptr);
    data_ = std::exchange(other.data_, nullptr);
    return *this;
  }
  ~Buffer() { reset(); }

  explicit operator bool() const { return slab_ != nullptr; }
  uint8_t* data() const { return data_; }
  uint32_t capacity() const { return slab_ != nullptr ? slab_->buffer_bytes_ : 0; }
  MutableBytes first(size_t bytes) const { return slice(0, bytes).bytes; }
  BufferSlice slice(size_t offset, size_t bytes) const {
    CHECK(offset + bytes <= capacity());
    return {slab_, {data_ + offset, bytes}};
  }
  void reset() {
    if (slab_ != nullptr) give_back();
  }

 private:
  friend class BufferPool;
  Buffer(Slab* slab, uint8_t* data) : slab_(slab), data_(data) {}
  void give_back();

  Slab* slab_ = nullptr;
  uint8_t* data_ = nullptr;
};

// One thread's data buffers, in powers of two. It grows on demand; its users limit what they take.
class BufferPool {
 public:
  static constexpr uint32_t kSmallestBytes = 4 * kKiB;
  static constexpr uint32_t kLargestBytes = 32 * kMiB;

  BufferPool() = default;
  BufferPool(const BufferPool&) = delete;
  ~BufferPool() { CHECK(used_bytes_ == 0); }

  static uint32_t capacity_for(uint32_t bytes);
  // Empty if the system has no memory left.
  Buffer acquire(uint32_t bytes);
  // Unmaps the slabs that nobody has used since the last call.
  void trim();
  void drop_registrations(const void* owner);

  uint64_t used_bytes() const { return used_bytes_; }
  uint64_t mapped_bytes() const { return mapped_bytes_; }

 private:
  friend class Buffer;
  List<Slab>& slabs_with_room(uint32_t buffer_bytes);

  std::array<List<Slab>, std::bit_width(kLargestBytes / kSmallestBytes)> with_room_;
  std::vector<std::unique_ptr<Slab>> slabs_;
  uint64_t used_bytes_ = 0;
  uint64_t mapped_bytes_ = 0;
};

}  // namespace rdmatgt
