#include "cm/receive_queue.h"

#include <sys/mman.h>

#include <algorithm>
#include <array>

namespace rdmatgt::cm {
namespace {

constexpr uint32_t kGrowthStep = 8;
constexpr size_t kBatch = 32;

}  // namespace

void ReceiveQueue::Unmap::operator()(uint8_t* memory) const { ::munmap(memory, bytes); }

ReceiveQueue::ReceiveQueue(Device& device, Target target, uint32_t size, uint32_t buffer_bytes)
    : device_(device), target_(target), size_(size), buffer_bytes_(buffer_bytes) {}

Result<> ReceiveQueue::grow_to(uint32_t count) {
  if (count <= buffers()) return {};
  if (count > size_) {
    return fail("{} receive buffers are needed, but {} has room for {}", count, device_.name(),
                size_);
  }
  const size_t added = std::min<size_t>(round_up(count, kGrowthStep), size_) - buffers();
  const size_t bytes = added * buffer_bytes_;
  void* mapped = ::mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapped == MAP_FAILED) return fail_errno(errno, "cannot allocate receive buffers");
  std::unique_ptr<uint8_t, Unmap> memory(static_cast<uint8_t*>(mapped), Unmap{bytes});
  auto region = device_.register_memory({memory.get(), bytes}, 0);
  if (!region) return pass_on(region);

  for (size_t i = 0; i < added; ++i) {
    released_.push_back(buffers());
    slots_.push_back({memory.get() + i * buffer_bytes_, (*region)->lkey});
  }
  chunks_.push_back({std::move(memory), std::move(*region)});
  return repost();
}

Bytes ReceiveQueue::message(const ibv_wc& completion) const {
  const auto index = static_cast<uint32_t>(completion.wr_id);
  CHECK(index < slots_.size() && completion.byte_len <= buffer_bytes_);
  return {slots_[index].data, completion.byte_len};
}

Result<> ReceiveQueue::repost() {
  std::array<ibv_sge, kBatch> pieces;
  std::array<ibv_recv_wr, kBatch> requests;
  while (!released_.empty()) {
    const size_t count = std::min(released_.size(), kBatch);
    for (size_t i = 0; i < count; ++i) {
      const uint32_t index = released_.back();
      released_.pop_back();
      pieces[i] = {reinterpret_cast<uintptr_t>(slots_[index].data), buffer_bytes_,
                   slots_[index].key};
      requests[i] = {kIdBit | index, i + 1 < count ? &requests[i + 1] : nullptr, &pieces[i], 1};
    }
    ibv_recv_wr* refused = nullptr;
    ibv_srq* const* srq = std::get_if<ibv_srq*>(&target_);
    const int code = srq != nullptr
                         ? ibv_post_srq_recv(*srq, requests.data(), &refused)
                         : ibv_post_recv(std::get<ibv_qp*>(target_), requests.data(), &refused);
    if (code != 0) return fail_errno(std::abs(code), "cannot post receives on {}", device_.name());
  }
  return {};
}

}  // namespace rdmatgt::cm
