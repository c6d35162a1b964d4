#include "config/rbd_path.h"

#include <algorithm>
#include <ranges>
#include <vector>

namespace rdmatgt::config {

Result<RbdPath> RbdPath::parse(std::string_view path) {
  const std::string_view whole = is_rbd_path(path) ? path.substr(4) : "";
  if (whole.find_first_of(":=") != std::string_view::npos) {
    return fail("\"{}\" has options in it; use the keys ceph_conf, ceph_user and ceph_keyring",
                path);
  }
  const std::string_view names = whole.substr(0, whole.find('@'));
  std::vector<std::string> parts;
  for (const auto part : std::views::split(names, '/'))
    parts.emplace_back(part.begin(), part.end());
  const auto is_odd = [](const std::string& part) { return part.empty() || part.front() == ' '; };
  if (parts.size() < 2 || parts.size() > 3 || std::ranges::any_of(parts, is_odd) ||
      whole.ends_with('@')) {
    return fail(R"("{}" names no image; write "rbd:POOL/IMAGE" or "rbd:POOL/NAMESPACE/IMAGE")",
                path);
  }
  return RbdPath{parts.front(), parts.size() == 3 ? parts[1] : "", parts.back(),
                 std::string(whole.substr(std::min(whole.size(), names.size() + 1)))};
}

}  // namespace rdmatgt::config
