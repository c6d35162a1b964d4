#include "base/async.h"

#include <array>
#include <new>

#include "base/sanitizer.h"

namespace rdmatgt {
namespace {

constexpr size_t kGrainBytes = 64;
#if RDMATGT_ADDRESS_SANITIZER
constexpr size_t kClasses = 0;  // Recycling would hide a use after free.
#else
constexpr size_t kClasses = 32;
#endif

struct FreeFrame {
  FreeFrame* next;
};

struct FrameCache {
  ~FrameCache() {
    for (FreeFrame*& head : heads) {
      while (head != nullptr) ::operator delete(std::exchange(head, head->next));
    }
  }
  std::array<FreeFrame*, kClasses + 1> heads{};
};

thread_local FrameCache cache;

size_t class_of(size_t bytes) { return (bytes + kGrainBytes - 1) / kGrainBytes; }

}  // namespace

void* allocate_frame(size_t bytes) {
  const size_t size_class = class_of(bytes);
  if (size_class > kClasses) return ::operator new(bytes);
  FreeFrame*& head = cache.heads[size_class];
  if (head == nullptr) return ::operator new(size_class* kGrainBytes);
  return std::exchange(head, head->next);
}

void release_frame(void* frame, size_t bytes) {
  const size_t size_class = class_of(bytes);
  if (size_class > kClasses) return ::operator delete(frame);
  FreeFrame*& head = cache.heads[size_class];
  head = new (frame) FreeFrame{head};
}

}  // namespace rdmatgt
