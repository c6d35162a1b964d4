#include "target/control/socket_file.h"

#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>

#include <filesystem>

namespace rdmatgt::control {
namespace {

UniqueFd make_socket() {
  return UniqueFd(::socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
}

template <class Call>
int call_with_path(Call call, const UniqueFd& socket, const std::string& path) {
  sockaddr_un address{.sun_family = AF_UNIX};
  path.copy(address.sun_path, sizeof address.sun_path - 1);
  return call(socket.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address);
}

Result<> remove_stale(const std::string& path) {
  struct stat status {};
  if (::lstat(path.c_str(), &status) != 0) return {};
  if (!S_ISSOCK(status.st_mode)) {
    return fail("{} exists and is not a socket; choose another control_socket", path);
  }
  if (call_with_path(::connect, make_socket(), path) == 0 || errno != ECONNREFUSED) {
    return fail("another daemon answers on {}; stop it, or choose another control_socket", path);
  }
  if (::unlink(path.c_str()) != 0) return fail_errno(errno, "cannot remove {}", path);
  return {};
}

}  // namespace

Result<SocketFile> SocketFile::prepare(const std::string& path) {
  const std::string hidden = path + "~";
  constexpr size_t kPathBytesMax = sizeof(sockaddr_un::sun_path) - 2;
  if (path.size() > kPathBytesMax) {
    return fail("control_socket {} is longer than {} bytes", path, kPathBytesMax);
  }
  std::error_code ignored;  // bind() tells.
  std::filesystem::create_directories(std::filesystem::path(path).parent_path(), ignored);
  for (const std::string& each : {path, hidden}) {
    if (const auto removed = remove_stale(each); !removed) return pass_on(removed);
  }
  UniqueFd fd = make_socket();
  if (call_with_path(::bind, fd, hidden) != 0) return fail_errno(errno, "cannot create {}", path);
  SocketFile file(std::move(fd), path, hidden);
  if (::chmod(hidden.c_str(), 0666) != 0 || ::listen(file.fd(), SOMAXCONN) != 0) {
    return fail_errno(errno, "cannot listen on {}", path);
  }
  return file;
}

SocketFile::~SocketFile() {
  if (fd_) ::unlink(current_path_.c_str());
}

Result<> SocketFile::publish() {
  if (::rename(current_path_.c_str(), path_.c_str()) != 0) {
    return fail_errno(errno, "cannot create {}", path_);
  }
  current_path_ = path_;
  return {};
}

}  // namespace rdmatgt::control
