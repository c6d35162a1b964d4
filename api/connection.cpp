#include "api/connection.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <sys/wait.h>

#include <array>
#include <csignal>

#include "base/text.h"

namespace rdmatgt::api {
namespace {

std::string_view advice_for(int error) {
  switch (error) {
    case ENOENT:
      return "; start rdmatgtd (`systemctl start rdmatgt`), or name its control_socket with "
             "--socket";
    case ECONNREFUSED: return "; rdmatgtd has stopped, so see its log and start it again";
    case EACCES: return "; run as root, or join the daemon's admin_group or observe_group";
    default: return "";
  }
}

Result<UniqueFd> connect_to(const std::string& path) {
  sockaddr_un address{.sun_family = AF_UNIX};
  if (path.size() >= sizeof address.sun_path) {
    return fail_errno(ENAMETOOLONG, "cannot reach the daemon at {}", path);
  }
  path.copy(address.sun_path, path.size());
  UniqueFd fd(::socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
  if (fd && ::connect(fd.get(), reinterpret_cast<sockaddr*>(&address), sizeof address) == 0) {
    return fd;
  }
  auto failure = fail_errno(errno, "cannot reach the daemon at {}", path);
  failure.value().message += advice_for(failure.value().code);
  return failure;
}

}  // namespace

std::vector<std::string> ssh_command(const Address& address) {
  // ssh hands its command to a shell.
  const std::string socket =
      address.socket.empty() ? "" : " --socket " + shell_word(address.socket);
  return {"ssh", "-T", "--", address.host, "rdmatgt" + socket + " proxy"};
}

Result<Connection> Connection::open(const Address& address) {
  if (!address.host.empty()) return spawn(ssh_command(address));
  auto fd = connect_to(address.socket.empty() ? std::string(kDefaultSocket) : address.socket);
  if (!fd) return pass_on(fd);
  return Connection(std::move(*fd), 0);
}

Result<Connection> Connection::spawn(std::vector<std::string> command) {
  std::array<int, 2> ends{};
  if (::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) {
    return fail_errno(errno, "cannot make a socket for {}", command[0]);
  }
  UniqueFd ours(ends[0]);
  const UniqueFd theirs(ends[1]);
  ::fcntl(ours.get(), F_SETFL, O_NONBLOCK);

  std::vector<char*> arguments;
  arguments.reserve(command.size() + 1);
  for (std::string& word : command) arguments.push_back(word.data());
  arguments.push_back(nullptr);
  posix_spawn_file_actions_t actions;
  ::posix_spawn_file_actions_init(&actions);
  ::posix_spawn_file_actions_adddup2(&actions, theirs.get(), STDIN_FILENO);
  ::posix_spawn_file_actions_adddup2(&actions, theirs.get(), STDOUT_FILENO);
  pid_t child = 0;
  const int error =
      ::posix_spawnp(&child, arguments[0], &actions, nullptr, arguments.data(), environ);
  ::posix_spawn_file_actions_destroy(&actions);
  if (error != 0) return fail_errno(error, "cannot run {}", command[0]);
  return Connection(std::move(ours), child);
}

Connection::Connection(Connection&& other) noexcept
    : fd_(std::move(other.fd_)), child_(std::exchange(other.child_, 0)) {}

Connection::~Connection() {
  if (child_ == 0) return;
  ::kill(child_, SIGTERM);
  fd_.reset();
  ::waitpid(child_, nullptr, 0);
}

}  // namespace rdmatgt::api
