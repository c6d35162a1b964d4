#include "target/volume/fingerprint.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/vfs.h>

#include <filesystem>

#include "base/files.h"
#include "base/text.h"
#include "base/unique_fd.h"

namespace rdmatgt::volume {
namespace {

std::optional<std::string> attribute(const std::string& path) {
  auto text = read_file(path, 8 * kKiB);
  if (!text) return std::nullopt;
  text->erase(text->find_last_not_of(" \n") + 1);
  if (text->empty()) return std::nullopt;
  return std::move(*text);
}

std::string sysfs_folder(const struct statx& device) {
  return fmt::format("/sys/dev/block/{}:{}", device.stx_rdev_major, device.stx_rdev_minor);
}

bool examine(const std::string& path, struct statx& status) {
  return ::statx(AT_FDCWD, path.c_str(), 0, STATX_BASIC_STATS | STATX_BTIME, &status) == 0;
}

std::string file_fingerprint(int fd, const struct statx& status) {
  struct statfs system {};
  ::fstatfs(fd, &system);
  // Other file systems, XFS among them, make their ID from a device number, which can change at
  // a reboot. There the inode and its birth time have to do.
  const bool id_is_stable = system.f_type == EXT4_SUPER_MAGIC ||
                            system.f_type == BTRFS_SUPER_MAGIC || system.f_type == TMPFS_MAGIC;
  uint64_t id = 0;
  if (id_is_stable) std::memcpy(&id, &system.f_fsid, sizeof id);
  const statx_timestamp birth =
      (status.stx_mask & STATX_BTIME) != 0 ? status.stx_btime : statx_timestamp{};
  return fmt::format("file:{:x}:{:x}:{}:{}.{:09}", system.f_type, id, status.stx_ino, birth.tv_sec,
                     birth.tv_nsec);
}

std::string disk_fingerprint(const std::string& folder) {
  for (const char* name : {"wwid", "device/wwid", "dm/uuid", "md/uuid", "serial"}) {
    if (const auto id = attribute(folder + "/" + name)) return "device:" + printable(*id);
  }
  struct statx status {};
  if (const auto file = attribute(folder + "/loop/backing_file"); file && examine(*file, status)) {
    const UniqueFd fd(::open(file->c_str(), O_PATH | O_CLOEXEC));
    return fmt::format("loop:{}:{}", attribute(folder + "/loop/offset").value_or("0"),
                       file_fingerprint(fd.get(), status));
  }
  if (const auto name = attribute(folder + "/dm/name")) return "mapper:" + printable(*name);
  std::error_code ignored;
  return "unlabelled:" + std::filesystem::canonical(folder, ignored).filename().string();
}

}  // namespace

std::string fingerprint_of(int fd, const struct statx& status) {
  if (!S_ISBLK(status.stx_mode)) return file_fingerprint(fd, status);
  const std::string folder = sysfs_folder(status);
  if (!attribute(folder + "/partition")) return disk_fingerprint(folder);
  return fmt::format("{}:from-sector-{}", disk_fingerprint(folder + "/.."),
                     attribute(folder + "/start").value_or("0"));
}

std::optional<std::string> queue_attribute(const struct statx& device, const std::string& name) {
  const std::string folder = sysfs_folder(device);
  return attribute(folder + (attribute(folder + "/partition") ? "/../queue/" : "/queue/") + name);
}

std::optional<std::string> loop_device_on(const struct statx& file) {
  std::error_code ignored;
  for (const auto& entry : std::filesystem::directory_iterator("/sys/block", ignored)) {
    const std::string name = entry.path().filename();
    if (!name.starts_with("loop")) continue;
    const auto path = attribute(entry.path() / "loop/backing_file");
    struct statx status {};
    if (path && examine(*path, status) && status.stx_ino == file.stx_ino &&
        status.stx_dev_major == file.stx_dev_major && status.stx_dev_minor == file.stx_dev_minor) {
      return "/dev/" + name;
    }
  }
  return std::nullopt;
}

}  // namespace rdmatgt::volume
