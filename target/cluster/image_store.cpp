#include "target/cluster/image_store.h"

namespace rdmatgt::cluster {
namespace {

using Kind = Transfer::Kind;
using volume::Range;

MutableBytes unconst(Bytes data) { return {const_cast<uint8_t*>(data.data()), data.size()}; }

}  // namespace

volume::Store::Traits ImageStore::traits() const {
  return {.can_deallocate = !read_only_, .read_only = read_only_, .shared = true};
}

Async<int> ImageStore::carry_out(Executor& here, Transfer transfer) {
  const std::shared_ptr<Client> client = gateway_->client_for_io(transfer.kind != Kind::kRead);
  if (!client) co_return ENOTCONN;
  Pending<int> result;
  transfer.done = [&here, &result](int error) {
    here.post([&result, error] { result.set(error); });
  };
  client->start(transfer);
  const int error = co_await result.wait();
  co_return error;
}

Async<int> ImageStore::read(Executor& here, uint64_t offset, MutableBytes data) {
  return carry_out(here, {Kind::kRead, offset, data.size(), data});
}

Async<int> ImageStore::write(Executor& here, uint64_t offset, Bytes data) {
  return carry_out(here, {Kind::kWrite, offset, data.size(), unconst(data)});
}

// With no cache, a write ends only when every replica has it on disk.
Async<int> ImageStore::sync(Executor&) { co_return 0; }

Async<int> ImageStore::zero(Executor& here, Range range, bool deallocate) {
  return carry_out(here, {deallocate ? Kind::kDiscard : Kind::kZero, range.offset, range.length});
}

Async<int> ImageStore::copy(Executor&, Store&, Range, uint64_t) { co_return EOPNOTSUPP; }

Async<int> ImageStore::write_same(Executor& here, Range range, Bytes pattern) {
  return carry_out(here, {Kind::kWriteSame, range.offset, range.length, unconst(pattern)});
}

Async<int> ImageStore::exchange(Executor& here, uint64_t offset, Bytes expected, Bytes data) {
  return carry_out(here, {Kind::kCompareAndWrite, offset, data.size(), unconst(data), expected});
}

// Only the object map could tell, and that needs the exclusive lock.
Async<volume::Extent> ImageStore::extent(Executor&, Range range) {
  co_return volume::Extent{true, range.length};
}

Async<> ImageStore::prefetch(Executor&, Range) { co_return; }

}  // namespace rdmatgt::cluster
