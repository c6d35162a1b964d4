#pragma once

#include <sys/types.h>

#include <string>
#include <vector>

#include "base/result.h"
#include "config/schema.h"

namespace rdmatgt::control {

enum class Role : uint8_t { kNone, kObserve, kAdminister };

const char* to_string(Role role);

// What the kernel says about the other end of a Unix socket.
struct Credentials {
  static Result<Credentials> of_peer(int socket);

  uid_t uid = 0;
  pid_t pid = 0;
  std::vector<gid_t> groups;
};

struct RoleGroups {
  static RoleGroups from(const config::Daemon& settings);
  bool operator==(const RoleGroups&) const = default;

  std::string administer;
  std::string observe;
};

struct Caller {
  Role role = Role::kNone;
  std::string user;
  pid_t pid = 0;
};

// Looks up no name, so it knows only root and the daemon's own user.
Caller identify_owner(const Credentials& credentials);
// It may block on a directory service.
Caller identify(const Credentials& credentials, const RoleGroups& groups);

}  // namespace rdmatgt::control
