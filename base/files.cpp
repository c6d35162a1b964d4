#include "base/files.h"

#include <fcntl.h>
#include <sys/random.h>
#include <sys/stat.h>

#include <array>
#include <filesystem>

#include "base/unique_fd.h"

namespace rdmatgt {
namespace {

// Returns 0 or an errno value.
int write_durably(int fd, std::string_view contents) {
  while (!contents.empty()) {
    const ssize_t written = ::write(fd, contents.data(), contents.size());
    if (written < 0 && errno != EINTR) return errno;
    if (written > 0) contents.remove_prefix(written);
  }
  return ::fsync(fd) == 0 ? 0 : errno;
}

int copy_permissions(const std::string& original, int fd, mode_t new_mode) {
  struct stat status {};
  if (::stat(original.c_str(), &status) != 0) return ::fchmod(fd, new_mode) == 0 ? 0 : errno;
  // Only root may give a file away. Anyone else becomes its owner, and keeps the group if allowed.
  if (::fchown(fd, status.st_uid, status.st_gid) != 0 && ::fchown(fd, -1, status.st_gid) != 0) {
    status.st_mode &= ~S_IRWXG;
  }
  return ::fchmod(fd, status.st_mode & 07777) == 0 ? 0 : errno;
}

}  // namespace

Result<std::string> read_file(const std::string& path, size_t bytes_max) {
  const UniqueFd fd(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!fd) return fail_errno(errno, "cannot open {}", path);
  std::string contents;
  std::array<char, 16 * kKiB> chunk;
  for (;;) {
    const ssize_t got = ::read(fd.get(), chunk.data(), chunk.size());
    if (got == 0) return contents;
    if (got < 0 && errno != EINTR) return fail_errno(errno, "cannot read {}", path);
    if (got > 0) contents.append(chunk.data(), got);
    if (contents.size() > bytes_max) {
      return fail_errno(EFBIG, "{} is over the limit of {} bytes", path, bytes_max);
    }
  }
}

Result<> replace_file(const std::string& path, std::string_view contents, mode_t new_mode) {
  std::error_code problem;
  const std::string target = std::filesystem::weakly_canonical(path, problem);
  if (problem) return fail_errno(problem.value(), "cannot write {}", path);

  std::string temporary = target + ".new-XXXXXX";
  const UniqueFd fd(::mkostemp(temporary.data(), O_CLOEXEC));
  if (!fd) return fail_errno(errno, "cannot write {}", path);
  int error = copy_permissions(target, fd.get(), new_mode);
  if (error == 0) error = write_durably(fd.get(), contents);
  if (error == 0 && ::rename(temporary.c_str(), target.c_str()) != 0) error = errno;
  if (error != 0) {
    ::unlink(temporary.c_str());
    return fail_errno(error, "cannot write {}", path);
  }
  return sync_parent_directory(target);
}

Result<> sync_parent_directory(const std::string& path) {
  const std::string parent = std::filesystem::path(path).parent_path() / ".";
  const UniqueFd fd(::open(parent.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  if (!fd || ::fsync(fd.get()) != 0) return fail_errno(errno, "cannot sync the folder of {}", path);
  return {};
}

void fill_random(MutableBytes bytes) {
  while (!bytes.empty()) {
    const ssize_t got = ::getrandom(bytes.data(), bytes.size(), 0);
    CHECK(got > 0 || errno == EINTR);
    if (got > 0) bytes = bytes.subspan(got);
  }
}

}  // namespace rdmatgt
