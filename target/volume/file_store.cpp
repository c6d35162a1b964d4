#include "target/volume/file_store.h"

#include <sys/uio.h>

namespace rdmatgt::volume {
namespace {

constexpr unsigned kThreadsMax = 16;
constexpr size_t kPageBytes = 4096;
// A longer copy would keep the loop's other sessions waiting.
constexpr size_t kInlineBytesMax = kMiB;

}  // namespace

FileStore::FileStore(BackingFile file)
    : file_(std::make_shared<BackingFile>(std::move(file))), pool_(kThreadsMax) {}

FileStore::~FileStore() {
  // Closing can wait for the disk, and this may be an I/O thread.
  pool_.start([file = std::move(file_)] {});
}

Store::Traits FileStore::traits() const { return file_->traits(); }

template <class Call>
auto FileStore::off_thread(Executor& here, Call call) -> Async<decltype(call())> {
  decltype(call()) result{};
  const std::function<void()> job = [&] { result = call(); };
  co_await pool_.run(here, job);
  co_return result;
}

Async<int> FileStore::read(Executor& here, uint64_t offset, MutableBytes data) {
  return transfer(here, false, offset, data);
}

Async<int> FileStore::write(Executor& here, uint64_t offset, Bytes data) {
  return transfer(here, true, offset, {const_cast<uint8_t*>(data.data()), data.size()});
}

FileStore::Route FileStore::route_for(const FileIo& io, const FileTransfer& request) const {
  const Route waiting = io.has_ring() ? Route::kRing : Route::kHandOff;
  if (file_->is_direct()) return waiting;
  const bool small = request.data.size() <= kInlineBytesMax;
  // io_uring hands all of tmpfs's I/O, and buffered writes on ext4, to its own threads.
  if (file_->is_in_memory()) return small ? Route::kInline : Route::kHandOff;
  if (!request.is_write) return io.has_ring() ? Route::kRing : Route::kTryCache;
  // A write of part of a page may have to read the page first.
  const bool whole_pages = (request.offset_bytes | request.data.size()) % kPageBytes == 0;
  return small && whole_pages && file_->is_local() ? Route::kInline : Route::kHandOff;
}

Async<int> FileStore::transfer(Executor& here, bool is_write, uint64_t offset, MutableBytes data) {
  FileIo* io = here.file_io();
  CHECK(io != nullptr);
  FileTransfer request;
  request.fd = file_->fd();
  request.is_write = is_write;
  request.offset_bytes = offset;
  request.data = data;
  request.stalls = &stalls_;

  CutWatch& cut_watch = file_->cut_watch();
  std::optional<CutWatch::Write> write;
  if (is_write) {
    write.emplace(cut_watch);
    if (const int error = cut_watch.check_before_write(offset + data.size())) co_return error;
  }

  Route route = route_for(*io, request);
  while (!request.data.empty()) {
    ssize_t count = 0;
    if (route == Route::kTryCache) {
      count = request.run(RWF_NOWAIT);
      if (count <= 0) count = -EAGAIN;
    } else if (route == Route::kHandOff) {
      ++io->counters().hand_offs;
      count = co_await hand_off(here, request);
    } else {
      route == Route::kInline ? io->queue_inline(request) : io->queue_on_ring(request);
      count = co_await request.result.wait();
    }

    if (count > 0) {
      request.offset_bytes += count;
      request.data = request.data.subspan(count);
    } else if (count == 0) {
      co_return ENODATA;  // Zeros in place of the missing end would pass for data.
    } else if (route != Route::kHandOff && (count == -EAGAIN || count == -ECANCELED)) {
      route = Route::kHandOff;
    } else if (count != -EINTR) {
      co_return static_cast<int>(-count);
    }
  }
  co_return is_write ? 0 : cut_watch.check_after_read(data);
}

Async<ssize_t> FileStore::hand_off(Executor& here, const FileTransfer& request) {
  return off_thread(here, [&request] { return request.run(); });
}

Async<int> FileStore::sync(Executor& here) {
  return off_thread(here, [this] { return file_->sync(); });
}

Async<int> FileStore::zero(Executor& here, Range range, bool deallocate) {
  return off_thread(here, [this, range, deallocate] { return file_->zero(range, deallocate); });
}

Async<int> FileStore::copy(Executor& here, Store& source, Range from, uint64_t to_offset) {
  const auto* other = dynamic_cast<FileStore*>(&source);
  return off_thread(here, [this, other, from, to_offset] {
    return other != nullptr ? file_->copy(*other->file_, from, to_offset) : EOPNOTSUPP;
  });
}

Async<Extent> FileStore::extent(Executor& here, Range range) {
  return off_thread(here, [this, range] { return file_->extent(range); });
}

Async<> FileStore::prefetch(Executor& here, Range range) {
  const std::function<void()> job = [this, range] { file_->prefetch(range); };
  co_await pool_.run(here, job);
}

}  // namespace rdmatgt::volume
