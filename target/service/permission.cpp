#include "target/service/permission.h"

#include <pwd.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <optional>
#include <set>

#include "base/text.h"

namespace rdmatgt::service {
namespace {

namespace fs = std::filesystem;

constexpr unsigned kLinksMax = 40;  // As many as the kernel follows.

std::string own_user() {
  std::array<char, 4096> storage{};
  passwd entry{};
  passwd* found = nullptr;
  ::getpwuid_r(::geteuid(), &entry, storage.data(), storage.size(), &found);
  return found != nullptr ? entry.pw_name : std::to_string(::geteuid());
}

// The first folder on the way to the path that may not be entered.
std::optional<fs::path> closed_folder(const fs::path& path, unsigned links = 0) {
  fs::path reached;
  for (const fs::path& part : path) {
    const fs::path next = reached / part;
    struct stat status {};
    if (::stat(next.c_str(), &status) != 0) {
      if (errno != EACCES || links == kLinksMax) break;
      std::error_code not_a_link;
      const fs::path destination = fs::read_symlink(next, not_a_link);
      return not_a_link ? reached : closed_folder(reached / destination, links + 1);
    }
    reached = next;
  }
  return std::nullopt;
}

// Neither udev nor a shell gives any of these a meaning.
bool is_plain(const std::string& name) {
  return std::ranges::all_of(name, [](char c) {
    return std::isalnum(static_cast<unsigned char>(c)) != 0 ||
           std::string_view("/._-:+@").find(c) != std::string_view::npos;
  });
}

// A kernel name such as sdb can mean another disk after a reboot, so it is the last choice.
std::string udev_match(const fs::path& path) {
  std::error_code ignored;
  const fs::path device = fs::canonical(path, ignored);
  std::set<std::string> links;
  if (path.string().starts_with("/dev/") && fs::is_symlink(path, ignored) && is_plain(path)) {
    links.insert(path);
  } else {
    for (fs::directory_iterator at("/dev/disk/by-id", ignored), end; at != end;
         at.increment(ignored)) {
      // That link comes from the disk's contents, which a host can write.
      if (at->path().filename().string().starts_with("lvm-pv-uuid-")) continue;
      if (fs::canonical(*at, ignored) == device && is_plain(at->path())) links.insert(at->path());
    }
  }
  return links.empty() ? fmt::format(R"(KERNEL=="{}")", device.filename().string())
                       : fmt::format(R"(SYMLINK=="{}")", links.begin()->substr(sizeof "/dev"));
}

std::string device_command(const std::string& path) {
  const std::string rule =
      fmt::format(R"(SUBSYSTEM=="block", {}, OWNER="{}")", udev_match(path), own_user());
  std::error_code ignored;
  return fmt::format(
      "echo {} | sudo tee -a /etc/udev/rules.d/99-rdmatgt-volumes.rules && sudo udevadm control "
      "--reload && sudo udevadm trigger --settle {}",
      shell_word(rule), shell_word(fs::canonical(path, ignored).string()));
}

std::string command_for(const std::string& path) {
  if (const auto folder = closed_folder(path)) {
    return fmt::format("sudo setfacl -m {} {}", shell_word("u:" + own_user() + ":x"),
                       shell_word(folder->string()));
  }
  struct stat status {};
  if (::stat(path.c_str(), &status) != 0) return "";
  if (status.st_uid == ::geteuid()) {
    const mode_t needed = S_ISDIR(status.st_mode) ? S_IRWXU : S_IRUSR | S_IWUSR;
    // Otherwise something else refuses, such as AppArmor or a mount with nodev.
    return (status.st_mode & needed) == needed ? "" : "sudo chmod u+rwX " + shell_word(path);
  }
  if (S_ISBLK(status.st_mode)) return device_command(path);
  return fmt::format("sudo chown {} {}", shell_word(own_user()), shell_word(path));
}

}  // namespace

Error advise_on_opening(Error error, const std::string& path) {
  const std::string command = error.code == EACCES ? command_for(path) : "";
  if (!command.empty()) error.message += fmt::format("; to let the daemon in, run `{}`", command);
  return error;
}

Error advise_on_creating(Error error, const std::string& path) {
  const fs::path folder = fs::path(path).parent_path();
  if (error.code != EACCES || closed_folder(folder)) return advise_on_opening(error, folder);
  // The folder may be one such as /srv, which is not the daemon's to have.
  error.message += fmt::format("; put it in a new folder, made with `sudo install -d -o {} {}`",
                               shell_word(own_user()), shell_word((folder / "volumes").string()));
  if (const std::string command = command_for(folder); !command.empty()) {
    error.message += fmt::format(", or hand over this one with `{}`", command);
  }
  return error;
}

}  // namespace rdmatgt::service
