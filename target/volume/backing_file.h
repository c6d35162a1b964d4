#pragma once

#include <memory>
#include <optional>
#include <string>

#include "base/result.h"
#include "base/unique_fd.h"
#include "target/volume/cut_watch.h"
#include "target/volume/store.h"

namespace rdmatgt::volume {

class LostWriteCheck;

// An open, locked file or block device. Every call may block on its disk; any thread may call.
class BackingFile {
 public:
  struct Options {
    bool read_only = false;
    uint32_t block_bytes = 512;  // The smallest transfer that will be asked of it.
  };

  struct Facts {
    uint64_t size_bytes = 0;
    // Equal for the same store under any path, also after a reboot: the file system, inode and
    // birth time, or the device's WWID.
    std::string fingerprint;
    bool is_device = false;
    std::optional<uint64_t> free_bytes;  // On the file's file system.
  };

  // Never creates anything. The error's code is ENOENT for a missing store, and EBUSY for one that
  // is locked or mounted, which may pass: a killed daemon holds its lock until its writes end.
  static Result<BackingFile> open(const std::string& path, Options options);
  // Makes a sparse file, durably. It refuses a path that exists.
  static Result<> create(const std::string& path, uint64_t size_bytes);
  // What is at the path now, without locking it.
  static Result<Facts> examine(const std::string& path);

  // What the open store is like now.
  Result<Facts> facts() const;
  // Sets a file's size, durably. A device must have that size already.
  Result<> resize(uint64_t size_bytes);
  // Takes note of a size that someone else has set. A sync fails while the store is shorter.
  void expect_size(uint64_t size_bytes) { cut_watch_->expect_size(size_bytes); }
  CutWatch& cut_watch() const { return *cut_watch_; }
  // Before the first sync: has one fail if the last daemon may have taken an error to its grave.
  void suspect_lost_writes();
  // Makes a new file that shares this one's extents, durably. It refuses a path that exists, and
  // says so where the file system cannot do this. Pause the volume's writes around it.
  Result<> reflink_to(const std::string& path) const;

  // These return 0 or an errno value, as in Store.
  int sync() const;
  int zero(Range range, bool deallocate) const;
  int copy(const BackingFile& source, Range from, uint64_t to_offset) const;
  Extent extent(Range range) const;
  void prefetch(Range range) const;

  int fd() const { return fd_.get(); }
  const Store::Traits& traits() const { return traits_; }
  bool is_direct() const { return direct_; }
  bool is_in_memory() const { return in_memory_; }
  // On a file system whose cached writes wait for no network and no other process.
  bool is_local() const { return local_; }

 private:
  BackingFile() = default;
  Result<> learn_traits(const Options& options);

  std::string path_;
  UniqueFd fd_;
  Store::Traits traits_;
  bool is_device_ = false;
  bool direct_ = false;
  bool in_memory_ = false;
  bool local_ = false;
  std::unique_ptr<CutWatch> cut_watch_;
  std::shared_ptr<LostWriteCheck> lost_write_check_;
};

}  // namespace rdmatgt::volume
