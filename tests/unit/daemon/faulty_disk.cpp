// Preloaded into the daemon under test. A fault holds while a file of its name is in $FAULT_DIR:
//   stuck    calls on files with "faulty" in their name do not return
//   eio      their syncs fail
//   nosync   their syncs do nothing
//   full     their file system has 1 MiB free
//   reflink  FICLONE works anywhere, by copying
//   kill     holds N: the process dies before the Nth step of replacing files
#include <dlfcn.h>
#include <fcntl.h>
#include <linux/fs.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <string>

namespace {

std::string switch_path(const char* fault) {
  const char* folder = std::getenv("FAULT_DIR");
  return std::string(folder != nullptr ? folder : "") + "/" + fault;
}

bool holds(const char* fault) { return ::access(switch_path(fault).c_str(), F_OK) == 0; }

bool is_named(int fd, const char* part) {
  std::array<char, 4096> name{};
  const std::string link = "/proc/self/fd/" + std::to_string(fd);
  return ::readlink(link.c_str(), name.data(), name.size() - 1) > 0 &&
         std::string(name.data()).find(part) != std::string::npos;
}

void wait_while_stuck(int fd) {
  while (holds("stuck") && is_named(fd, "faulty")) ::usleep(5000);
}

void step_towards_kill() {
  static std::atomic<long> steps = 0;
  const int fd = ::open(switch_path("kill").c_str(), O_RDONLY);
  if (fd < 0) return;
  std::array<char, 16> text{};
  if (::read(fd, text.data(), text.size() - 1) > 0 && ++steps == std::atol(text.data())) {
    ::raise(SIGKILL);
  }
  ::close(fd);
}

template <class Function>
Function* original(Function*, const char* name) {
  return reinterpret_cast<Function*>(::dlsym(RTLD_NEXT, name));
}

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): glibc's names are reserved.
extern "C" {

ssize_t pwrite(int fd, const void* data, size_t bytes, off_t offset) {
  wait_while_stuck(fd);
  return original(pwrite, "pwrite")(fd, data, bytes, offset);
}

int fdatasync(int fd) {
  wait_while_stuck(fd);
  if (holds("nosync") && is_named(fd, "faulty")) return 0;
  if (!holds("eio") || !is_named(fd, "faulty")) return original(fdatasync, "fdatasync")(fd);
  errno = EIO;
  return -1;
}

int fstatfs(int fd, struct statfs* facts) {
  wait_while_stuck(fd);
  const int result = original(fstatfs, "fstatfs")(fd, facts);
  if (holds("full") && is_named(fd, "faulty")) facts->f_bavail = (1 << 20) / facts->f_frsize;
  return result;
}

int ioctl(int fd, unsigned long request, void* argument) {
  if (request != FICLONE || !holds("reflink"))
    return original(ioctl, "ioctl")(fd, request, argument);
  off64_t offset = 0;
  const auto source = static_cast<int>(reinterpret_cast<intptr_t>(argument));
  return ::copy_file_range(source, &offset, fd, nullptr, 1 << 30, 0) > 0 ? 0 : -1;
}

ssize_t write(int fd, const void* data, size_t bytes) {
  if (holds("kill") && is_named(fd, ".new-")) {
    step_towards_kill();
    bytes = bytes > 400 ? 400 : bytes;  // So that a kill also finds a file half written.
  }
  return original(write, "write")(fd, data, bytes);
}

int fsync(int fd) {
  step_towards_kill();
  return original(fsync, "fsync")(fd);
}

int rename(const char* from, const char* to) noexcept {
  step_towards_kill();
  return original(rename, "rename")(from, to);
}
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
