#pragma once

#include <string>
#include <string_view>

#include "base/text.h"

// The Unix groups that give the API's roles, unless the configuration names others.
namespace rdmatgt::api {

constexpr const char* kAdminGroup = "rdmatgt-admin";
constexpr const char* kObserveGroup = "rdmatgt-observe";

inline std::string how_to_join(std::string_view user, std::string_view group = kAdminGroup) {
  return "run `sudo usermod -aG " + shell_word(group) + ' ' + shell_word(user) +
         "` and log in again";
}

}  // namespace rdmatgt::api
