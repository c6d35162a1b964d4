#include "base/buffer_pool.h"

#include <sys/mman.h>

#include <algorithm>
#include <bit>

#include "base/sanitizer.h"

#if RDMATGT_ADDRESS_SANITIZER
#include <sanitizer/asan_interface.h>
#else
#define ASAN_POISON_MEMORY_REGION(address, size)
#define ASAN_UNPOISON_MEMORY_REGION(address, size)
#endif

namespace rdmatgt {
namespace {

constexpr uint32_t kSlabBytesMin = 256 * kKiB;

}  // namespace

Slab::Slab(BufferPool& pool, MutableBytes memory, uint32_t buffer_bytes)
    : pool_(pool), memory_(memory), buffer_bytes_(buffer_bytes) {
  for (size_t end = memory.size(); end > 0; end -= buffer_bytes) {
    free_.push_back(memory.data() + end - buffer_bytes);
  }
}

Slab::~Slab() {
  registrations_.clear();
  ASAN_UNPOISON_MEMORY_REGION(memory_.data(), memory_.size());
  ::munmap(memory_.data(), memory_.size());
}

void Buffer::give_back() {
  Slab& slab = *std::exchange(slab_, nullptr);
  ASAN_POISON_MEMORY_REGION(data_, slab.buffer_bytes_);
  // Last in, first out: that buffer is still in the CPU's cache.
  slab.free_.push_back(std::exchange(data_, nullptr));
  slab.pool_.used_bytes_ -= slab.buffer_bytes_;
  if (!slab.is_linked()) slab.pool_.slabs_with_room(slab.buffer_bytes_).push_front(slab);
}

uint32_t BufferPool::capacity_for(uint32_t bytes) {
  CHECK(bytes <= kLargestBytes);
  return std::bit_ceil(std::max(bytes, kSmallestBytes));
}

List<Slab>& BufferPool::slabs_with_room(uint32_t buffer_bytes) {
  return with_room_[std::countr_zero(buffer_bytes / kSmallestBytes)];
}

Buffer BufferPool::acquire(uint32_t bytes) {
  const uint32_t buffer_bytes = capacity_for(bytes);
  List<Slab>& with_room = slabs_with_room(buffer_bytes);
  if (with_room.empty()) {
    const size_t size = std::max(buffer_bytes, kSlabBytesMin);
    void* memory =
        ::mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED) return {};
    const MutableBytes span(static_cast<uint8_t*>(memory), size);
    with_room.push_front(*slabs_.emplace_back(std::make_unique<Slab>(*this, span, buffer_bytes)));
    mapped_bytes_ += size;
  }
  Slab& slab = with_room.front();
  uint8_t* data = slab.free_.back();
  slab.free_.pop_back();
  slab.used_lately_ = true;
  if (slab.free_.empty()) slab.unlink();
  used_bytes_ += buffer_bytes;
  ASAN_UNPOISON_MEMORY_REGION(data, buffer_bytes);
  return {&slab, data};
}

void BufferPool::trim() {
  std::erase_if(slabs_, [this](const std::unique_ptr<Slab>& slab) {
    if (std::exchange(slab->used_lately_, false) || !slab->unused()) return false;
    mapped_bytes_ -= slab->memory_.size();
    return true;
  });
}

void BufferPool::drop_registrations(const void* owner) {
  for (const auto& slab : slabs_) {
    std::erase_if(slab->registrations_,
                  [owner](const auto& entry) { return entry.first == owner; });
  }
}

}  // namespace rdmatgt
