#include "config/load.h"

#include <filesystem>

#include "base/files.h"
#include "config/reader.h"
#include "config/validate.h"

namespace rdmatgt::config {
namespace {

tl::unexpected<Problems> refuse(Problem problem, const std::string& path) {
  problem.file = path;
  return tl::unexpected(Problems{std::move(problem)});
}

Problem too_large() {
  return {.cause = fmt::format("the file is larger than the limit of {} MiB", kFileBytesMax >> 20)};
}

}  // namespace

Checked<Document> load_file(const std::string& path) {
  auto text = read_file(path, kFileBytesMax);
  if (text) return load_text(std::move(*text), path);
  if (text.error().code == EFBIG) return refuse(too_large(), path);
  return refuse({.cause = "cannot read the file: " + errno_text(text.error().code)}, path);
}

Checked<Document> load_text(std::string text, const std::string& path) {
  if (text.size() > kFileBytesMax) return refuse(too_large(), path);
  const auto root = parse_toml(text);
  if (!root) return refuse(root.error(), path);

  std::error_code error;
  const std::filesystem::path whole_path = std::filesystem::absolute(path, error);
  if (error) return refuse({.cause = "cannot find the file's folder: " + error.message()}, path);

  Findings findings(path);
  Config config = read_config(*root, whole_path.parent_path(), findings);
  if (findings.count() == 0) validate(config, *root, findings);
  if (findings.count() > 0) return tl::unexpected(findings.take());
  for (Target& target : config.targets) std::ranges::sort(target.luns, {}, &Lun::lun);
  return Document{.path = whole_path, .text = std::move(text), .config = std::move(config)};
}

}  // namespace rdmatgt::config
