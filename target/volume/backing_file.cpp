#include "target/volume/backing_file.h"

#include <fcntl.h>
#include <linux/fs.h>
#include <linux/magic.h>
#include <sys/ioctl.h>
#include <sys/vfs.h>

#include <algorithm>
#include <functional>

#include "base/files.h"
#include "target/volume/fingerprint.h"
#include "target/volume/lost_writes.h"

namespace rdmatgt::volume {
namespace {

constexpr int kPunchHole = FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE;
constexpr int kZeroRange = FALLOC_FL_ZERO_RANGE | FALLOC_FL_KEEP_SIZE;
constexpr long kZfsMagic = 0x2fc12fc1;

off_t as_offset(uint64_t bytes) { return static_cast<off_t>(bytes); }

tl::unexpected<Error> busy(std::string message) {
  return tl::unexpected(Error{std::move(message), EBUSY});
}

Result<struct statx> status_of(int fd, const std::string& path) {
  struct statx status {};
  if (::statx(fd, "", AT_EMPTY_PATH, STATX_BASIC_STATS | STATX_BTIME, &status) != 0) {
    return fail_errno(errno, "cannot examine {}", path);
  }
  if (!S_ISREG(status.stx_mode) && !S_ISBLK(status.stx_mode)) {
    return fail("{} is neither a regular file nor a block device", path);
  }
  return status;
}

// Opening a FIFO, a tape or a watchdog has effects, so the kind is checked first.
Result<struct statx> status_at(const std::string& path) {
  const UniqueFd handle(::open(path.c_str(), O_PATH | O_CLOEXEC));
  if (!handle) return fail_errno(errno, "cannot open {}", path);
  return status_of(handle.get(), path);
}

Result<BackingFile::Facts> facts_of(int fd, const std::string& path) {
  const auto status = status_of(fd, path);
  if (!status) return pass_on(status);
  BackingFile::Facts facts{.size_bytes = status->stx_size,
                           .fingerprint = fingerprint_of(fd, *status),
                           .is_device = S_ISBLK(status->stx_mode)};
  struct statfs system {};
  if (facts.is_device) {
    if (::ioctl(fd, BLKGETSIZE64, &facts.size_bytes) != 0) {
      return fail_errno(errno, "cannot read the size of {}", path);
    }
  } else if (::fstatfs(fd, &system) == 0) {
    facts.free_bytes = system.f_bavail * system.f_frsize;
  }
  return facts;
}

// Leaves no file behind unless all of it worked.
Result<> create_file(const std::string& path, const std::function<Result<>(int fd)>& fill) {
  const UniqueFd fd(::open(path.c_str(), O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
  if (!fd && errno == EEXIST) {
    return tl::unexpected(Error{path + " exists already, and is never overwritten", EEXIST});
  }
  if (!fd) return fail_errno(errno, "cannot create {}", path);
  Result<> result = fill(fd.get());
  if (result && ::fsync(fd.get()) != 0) result = fail_errno(errno, "cannot sync {}", path);
  if (result) result = sync_parent_directory(path);
  if (!result) ::unlink(path.c_str());
  return result;
}

Result<> set_size(int fd, uint64_t size_bytes, const std::string& path) {
  if (::ftruncate(fd, as_offset(size_bytes)) == 0) return {};
  return fail_errno(errno, "cannot make {} {} bytes long", path, size_bytes);
}

}  // namespace

Result<BackingFile> BackingFile::open(const std::string& path, Options options) {
  const auto status = status_at(path);
  if (!status) return pass_on(status);
  BackingFile file;
  file.path_ = path;
  file.is_device_ = S_ISBLK(status->stx_mode);
  const int flags = (options.read_only ? O_RDONLY : O_RDWR) | (file.is_device_ ? O_EXCL : 0);
  file.fd_.reset(::open(path.c_str(), flags | O_CLOEXEC));
  if (!file.fd_ && errno == EBUSY) {
    return busy(path + " is mounted, or in use by another program or device");
  }
  if (!file.fd_) return fail_errno(errno, "cannot open {}", path);

  // The lock belongs to the open file, so it lasts until a killed daemon's last write has ended.
  struct flock lock {};
  lock.l_type = options.read_only ? F_RDLCK : F_WRLCK;
  if (::fcntl(file.fd(), F_OFD_SETLK, &lock) != 0) {
    if (errno != EAGAIN && errno != EACCES) return fail_errno(errno, "cannot lock {}", path);
    return busy(path + " is locked by another program, such as a second rdmatgtd or QEMU");
  }
  if (const auto loop = file.is_device_ ? std::nullopt : loop_device_on(*status)) {
    return busy(fmt::format("{} is attached to {}, and may be mounted", path, *loop));
  }
  if (const auto learnt = file.learn_traits(options); !learnt) return pass_on(learnt);
  return file;
}

Result<> BackingFile::learn_traits(const Options& options) {
  const auto status = status_of(fd(), path_);
  if (!status) return pass_on(status);
  const auto now = facts();
  if (!now) return pass_on(now);
  traits_.read_only = options.read_only;

  if (is_device_) {
    int sector_bytes = 0;
    int read_only = 0;
    ::ioctl(fd(), BLKSSZGET, &sector_bytes);
    ::ioctl(fd(), BLKROGET, &read_only);
    direct_ = sector_bytes > 0 && options.block_bytes % sector_bytes == 0 &&
              ::fcntl(fd(), F_SETFL, O_DIRECT) == 0;
    const auto has = [&](const char* name) {
      return queue_attribute(*status, name).value_or("0") != "0";
    };
    traits_.read_only |= read_only != 0;
    traits_.rotational = has("rotational");
    // A plain discard does not promise zeros afterwards.
    traits_.can_deallocate = has("discard_max_bytes") && has("write_zeroes_max_bytes");
    cut_watch_ = std::make_unique<CutWatch>(fd(), false, now->size_bytes);
    return {};
  }

  struct statfs system {};
  if (::fstatfs(fd(), &system) != 0) return fail_errno(errno, "cannot examine {}", path_);
  in_memory_ = system.f_type == TMPFS_MAGIC;
  constexpr std::array<long, 6> kLocal = {EXT4_SUPER_MAGIC,      XFS_SUPER_MAGIC,
                                          BTRFS_SUPER_MAGIC,     F2FS_SUPER_MAGIC,
                                          OVERLAYFS_SUPER_MAGIC, kZfsMagic};
  local_ = std::ranges::find(kLocal, system.f_type) != kLocal.end();
  cut_watch_ = std::make_unique<CutWatch>(fd(), local_ || in_memory_, now->size_bytes);
  // Past the end there is nothing to lose.
  const off_t beyond = as_offset(round_up(now->size_bytes, kMiB));
  traits_.can_deallocate =
      !options.read_only && (::fallocate(fd(), kPunchHole, beyond, 4096) == 0 || errno == ENOSPC);
  return {};
}

Result<> BackingFile::create(const std::string& path, uint64_t size_bytes) {
  return create_file(path, [&](int fd) { return set_size(fd, size_bytes, path); });
}

Result<BackingFile::Facts> BackingFile::examine(const std::string& path) {
  if (const auto status = status_at(path); !status) return pass_on(status);
  const UniqueFd fd(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!fd) return fail_errno(errno, "cannot open {}", path);
  return facts_of(fd.get(), path);
}

Result<BackingFile::Facts> BackingFile::facts() const { return facts_of(fd(), path_); }

Result<> BackingFile::resize(uint64_t size_bytes) {
  if (is_device_) {
    const auto now = facts();
    if (!now) return pass_on(now);
    if (now->size_bytes != size_bytes) {
      return fail("{} is a block device of {} bytes: resize the device itself first", path_,
                  now->size_bytes);
    }
  } else {
    const uint64_t before = cut_watch_->expected_size();
    expect_size(std::min(before, size_bytes));
    if (auto sized = set_size(fd(), size_bytes, path_); !sized) {
      expect_size(before);
      return sized;
    }
    // Through a descriptor of its own: a write-back error is reported once to each, and the
    // volume's next flush must still see it.
    const UniqueFd own(::open(fmt::format("/proc/self/fd/{}", fd()).c_str(), O_RDONLY | O_CLOEXEC));
    if (!own || ::fsync(own.get()) != 0) return fail_errno(errno, "cannot sync {}", path_);
  }
  expect_size(size_bytes);
  return {};
}

Result<> BackingFile::reflink_to(const std::string& path) const {
  if (is_device_) return fail("{} is a block device: snapshot it with its own tools", path_);
  return create_file(path, [&](int copy) -> Result<> {
    if (::ioctl(copy, FICLONE, fd()) == 0) return {};
    if (errno == EXDEV) return fail("{} must be on the same file system as {}", path, path_);
    if (errno == EOPNOTSUPP || errno == EINVAL || errno == ENOTTY) {
      return fail("the file system of {} cannot share extents between files; XFS and btrfs can",
                  path_);
    }
    return fail_errno(errno, "cannot clone {} to {}", path_, path);
  });
}

void BackingFile::suspect_lost_writes() {
  if (!is_device_) lost_write_check_ = std::make_shared<LostWriteCheck>();
}

int BackingFile::sync() const {
  if (traits_.read_only) return 0;
  if (::fdatasync(fd()) != 0) return errno;
  if (const int error = cut_watch_->check(); error != 0) return error;
  return lost_write_check_ ? lost_write_check_->verdict(fd()) : 0;
}

int BackingFile::zero(Range range, bool deallocate) const {
  const int mode = deallocate ? kPunchHole : kZeroRange;
  while (::fallocate(fd(), mode, as_offset(range.offset), as_offset(range.length)) != 0) {
    // EINVAL is a device's answer to a range that is finer than its sectors.
    if (errno != EINTR) return errno == EINVAL ? EOPNOTSUPP : errno;
  }
  return 0;
}

int BackingFile::copy(const BackingFile& source, Range from, uint64_t to_offset) const {
  const CutWatch::Write write(*cut_watch_);
  if (const int error = cut_watch_->check(); error != 0) return error;
  off_t in = as_offset(from.offset);
  off_t out = as_offset(to_offset);
  while (in < as_offset(from.end())) {
    const ssize_t count = ::copy_file_range(source.fd(), &in, fd(), &out, from.end() - in, 0);
    // Reading and writing either works where this does not, or shows which side is at fault.
    if (count == 0 || (count < 0 && errno != EINTR)) return EOPNOTSUPP;
  }
  return source.cut_watch_->check();
}

Extent BackingFile::extent(Range range) const {
  const off_t start = as_offset(range.offset);
  const auto run_to = [&](bool mapped, off_t end) {
    return Extent{mapped,
                  end > start ? std::min<uint64_t>(end - start, range.length) : range.length};
  };
  if (is_device_) return {true, range.length};
  const off_t data = ::lseek(fd(), start, SEEK_DATA);
  if (data < 0) return {errno != ENXIO, range.length};
  if (data > start) return run_to(false, data);
  return run_to(true, ::lseek(fd(), start, SEEK_HOLE));
}

void BackingFile::prefetch(Range range) const {
  if (direct_) return;
  ::posix_fadvise(fd(), as_offset(range.offset), as_offset(range.length), POSIX_FADV_WILLNEED);
}

}  // namespace rdmatgt::volume
