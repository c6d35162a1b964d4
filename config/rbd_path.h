#pragma once

#include <string>
#include <string_view>

#include "base/result.h"

namespace rdmatgt::config {

// "rbd:POOL/IMAGE" or "rbd:POOL/NAMESPACE/IMAGE", perhaps followed by "@SNAPSHOT".
struct RbdPath {
  static Result<RbdPath> parse(std::string_view path);

  std::string pool;
  std::string space;
  std::string image;
  std::string snapshot;
};

// The highest port ID and ALUA group through which an image can be exported.
constexpr uint16_t kImagePortMax = 511;

inline std::string bare_ceph_user(std::string_view user) {
  constexpr std::string_view kPrefix = "client.";
  return std::string(user.substr(user.starts_with(kPrefix) ? kPrefix.size() : 0));
}

inline bool is_rbd_path(std::string_view path) { return path.starts_with("rbd:"); }

}  // namespace rdmatgt::config
