#include "tests/support/memory_store.h"

#include <algorithm>

namespace rdmatgt::testing {

ByteVector MemoryStore::contents(uint64_t offset, size_t length) const {
  CHECK(offset % kSectorBytes == 0 && length % kSectorBytes == 0);
  ByteVector data(length);
  for (auto at = sectors_.lower_bound(offset); at != sectors_.lower_bound(offset + length); ++at) {
    std::memcpy(&data[at->first - offset], at->second.data(), kSectorBytes);
  }
  return data;
}

void MemoryStore::put(uint64_t offset, Bytes data) {
  CHECK(offset % kSectorBytes == 0 && data.size() % kSectorBytes == 0);
  for (size_t at = 0; at < data.size(); at += kSectorBytes) {
    sectors_[offset + at].assign(data.data() + at, data.data() + at + kSectorBytes);
  }
}

void MemoryStore::release_writes() {
  holding_ = false;
  released_.notify_all();
}

Async<> MemoryStore::pass_hold(Executor& here) {
  if (holding_) {
    ++held_;
    co_await released_.wait();
    --held_;
  }
  co_await here.yield();
}

Async<int> MemoryStore::read(Executor& here, uint64_t offset, MutableBytes data) {
  co_await here.yield();
  if (read_error == 0) std::ranges::copy(contents(offset, data.size()), data.begin());
  co_return read_error;
}

Async<int> MemoryStore::write(Executor& here, uint64_t offset, Bytes data) {
  co_await pass_hold(here);
  if (write_error == 0) put(offset, data);
  co_return write_error;
}

Async<int> MemoryStore::sync(Executor& here) {
  ++syncs;
  auto covered = sectors_;
  co_await here.yield();
  if (sync_error == 0) durable_ = std::move(covered);
  co_return sync_error;
}

Async<int> MemoryStore::zero(Executor& here, volume::Range range, bool deallocate) {
  if (!deallocate) co_return EOPNOTSUPP;
  co_await pass_hold(here);
  sectors_.erase(sectors_.lower_bound(range.offset), sectors_.lower_bound(range.end()));
  co_return 0;
}

Async<int> MemoryStore::copy(Executor&, Store&, volume::Range, uint64_t) { co_return EOPNOTSUPP; }

Async<volume::Extent> MemoryStore::extent(Executor&, volume::Range range) {
  auto next = sectors_.lower_bound(range.offset);
  uint64_t end = range.offset;
  for (; next != sectors_.end() && next->first == end; ++next) end += kSectorBytes;
  const bool mapped = end > range.offset;
  if (!mapped) end = next == sectors_.end() ? range.end() : next->first;
  co_return volume::Extent{mapped, std::min(end, range.end()) - range.offset};
}

Async<> MemoryStore::prefetch(Executor&, volume::Range) { co_return; }

Async<Result<>> MemoryRecord::save(Executor& here, std::string contents) {
  co_await here.yield();
  if (fails) co_return fail_errno(EIO, "cannot save the record");
  stored = {std::move(contents), true};
  co_return Result<>();
}

std::string EventList::text(std::string_view kind) const {
  std::string lines;
  for (const Event& event : events) {
    if (event.kind == kind) lines += event.message + "\n";
  }
  return lines;
}

}  // namespace rdmatgt::testing
