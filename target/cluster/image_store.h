#pragma once

#include "target/cluster/gateway.h"
#include "target/volume/store.h"

namespace rdmatgt::cluster {

// A Store on an RBD image. It starts nothing while its gateway has no lease.
class ImageStore final : public volume::Store {
 public:
  ImageStore(std::shared_ptr<Gateway> gateway, bool read_only)
      : gateway_(std::move(gateway)), read_only_(read_only) {}

  Traits traits() const override;
  Async<int> read(Executor& here, uint64_t offset, MutableBytes data) override;
  Async<int> write(Executor& here, uint64_t offset, Bytes data) override;
  Async<int> sync(Executor& here) override;
  Async<int> zero(Executor& here, volume::Range range, bool deallocate) override;
  Async<int> copy(Executor& here, Store& source, volume::Range from, uint64_t to_offset) override;
  Async<int> write_same(Executor& here, volume::Range range, Bytes pattern) override;
  Async<int> exchange(Executor& here, uint64_t offset, Bytes expected, Bytes data) override;
  Async<volume::Extent> extent(Executor& here, volume::Range range) override;
  Async<> prefetch(Executor& here, volume::Range range) override;

 private:
  Async<int> carry_out(Executor& here, Transfer transfer);

  const std::shared_ptr<Gateway> gateway_;
  const bool read_only_;
};

}  // namespace rdmatgt::cluster
