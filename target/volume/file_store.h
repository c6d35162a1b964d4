#pragma once

#include <memory>

#include "base/blocking_pool.h"
#include "base/file_io.h"
#include "target/volume/backing_file.h"
#include "target/volume/store.h"

namespace rdmatgt::volume {

// A Store on a regular file, through the page cache, or on a block device, past it.
class FileStore final : public Store {
 public:
  explicit FileStore(BackingFile file);
  ~FileStore() override;

  // For administration. Its calls block.
  BackingFile& file() { return *file_; }

  Traits traits() const override;
  Async<int> read(Executor& here, uint64_t offset, MutableBytes data) override;
  Async<int> write(Executor& here, uint64_t offset, Bytes data) override;
  Async<int> sync(Executor& here) override;
  Async<int> zero(Executor& here, Range range, bool deallocate) override;
  Async<int> copy(Executor& here, Store& source, Range from, uint64_t to_offset) override;
  Async<Extent> extent(Executor& here, Range range) override;
  Async<> prefetch(Executor& here, Range range) override;

 private:
  enum class Route : uint8_t { kInline, kRing, kTryCache, kHandOff };
  Route route_for(const FileIo& io, const FileTransfer& request) const;
  Async<int> transfer(Executor& here, bool is_write, uint64_t offset, MutableBytes data);
  Async<ssize_t> hand_off(Executor& here, const FileTransfer& request);
  template <class Call>
  auto off_thread(Executor& here, Call call) -> Async<decltype(call())>;

  std::shared_ptr<BackingFile> file_;
  StallRecord stalls_;
  BlockingPool pool_;
};

}  // namespace rdmatgt::volume
