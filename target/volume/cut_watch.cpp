#include "target/volume/cut_watch.h"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>

namespace rdmatgt::volume {
namespace {

constexpr size_t kSectorBytes = 512;
// Beyond this, a system call is cheaper than the search.
constexpr size_t kSearchBytesMax = 64 * kKiB;

// A hole ends where a write began, which is at the end of a sector.
bool may_hold_a_hole(Bytes data) {
  if (data.size() > kSearchBytesMax) return true;
  for (size_t end = kSectorBytes; end <= data.size(); end += kSectorBytes) {
    if (data[end - 1] == 0) return true;
  }
  return false;
}

}  // namespace

int CutWatch::check() const {
  const uint64_t expected = size_;
  struct stat status {};
  if (::fstat(fd_, &status) != 0) return errno;
  const off_t size = S_ISBLK(status.st_mode) ? ::lseek(fd_, 0, SEEK_END) : status.st_size;
  if (size < 0) return errno;
  // Read twice, because a resize may be moving both in either direction.
  return static_cast<uint64_t>(size) < std::min(expected, size_.load()) ? ENODATA : 0;
}

int CutWatch::check_after_read(Bytes data) {
  const uint64_t writes = writes_;
  if (!quick_ || writes == writes_when_whole_ || !may_hold_a_hole(data)) return 0;
  const int error = check();
  if (error == 0 && writes % kBegun == 0) writes_when_whole_ = writes;
  return error;
}

}  // namespace rdmatgt::volume
