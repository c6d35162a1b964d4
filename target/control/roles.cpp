#include "target/control/roles.h"

#include <grp.h>
#include <pwd.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>

#include "api/groups.h"

namespace rdmatgt::control {
namespace {

constexpr size_t kEntryBytesMax = 1 << 20;  // A group's entry lists all its members.

bool is_member(const Credentials& credentials, const std::string& name) {
  std::vector<char> storage(kEntryBytesMax);
  group entry{};
  group* found = nullptr;
  ::getgrnam_r(name.c_str(), &entry, storage.data(), storage.size(), &found);
  return found != nullptr && std::ranges::count(credentials.groups, entry.gr_gid) > 0;
}

}  // namespace

const char* to_string(Role role) {
  return role == Role::kAdminister ? "administer" : role == Role::kObserve ? "observe" : "none";
}

Result<Credentials> Credentials::of_peer(int socket) {
  ucred peer{};
  socklen_t bytes = sizeof peer;
  if (::getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &bytes) != 0) {
    return fail_errno(errno, "cannot learn who has connected");
  }
  bytes = 0;
  ::getsockopt(socket, SOL_SOCKET, SO_PEERGROUPS, nullptr, &bytes);
  std::vector<gid_t> groups(bytes / sizeof(gid_t));
  if (::getsockopt(socket, SOL_SOCKET, SO_PEERGROUPS, groups.data(), &bytes) != 0) groups.clear();
  groups.push_back(peer.gid);
  return Credentials{peer.uid, peer.pid, std::move(groups)};
}

RoleGroups RoleGroups::from(const config::Daemon& settings) {
  return {settings.admin_group.value_or(api::kAdminGroup),
          settings.observe_group.value_or(api::kObserveGroup)};
}

Caller identify_owner(const Credentials& credentials) {
  const bool owner = credentials.uid == 0 || credentials.uid == ::geteuid();
  return {owner ? Role::kAdminister : Role::kNone,
          credentials.uid == 0 ? "root" : fmt::format("uid {}", credentials.uid), credentials.pid};
}

Caller identify(const Credentials& credentials, const RoleGroups& groups) {
  Caller caller = identify_owner(credentials);
  std::array<char, 4096> storage{};
  passwd entry{};
  passwd* found = nullptr;
  ::getpwuid_r(credentials.uid, &entry, storage.data(), storage.size(), &found);
  if (found != nullptr) caller.user = entry.pw_name;
  if (caller.role == Role::kNone) {
    caller.role = is_member(credentials, groups.administer) ? Role::kAdminister
                  : is_member(credentials, groups.observe)  ? Role::kObserve
                                                            : Role::kNone;
  }
  return caller;
}

}  // namespace rdmatgt::control
