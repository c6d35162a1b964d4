#pragma once

#include <optional>
#include <string>

#include "config/load.h"

// An edit has two steps: change a copy of the Config in any way (add, change or remove portals,
// volumes, hosts, targets, LUNs or limits), then have rewrite() carry that into the text.
namespace rdmatgt::config {

// Splices the difference into the text, and leaves every other byte as it was. The result is
// loaded again, so it has passed every check, and is compared with `intended`. In `intended`, the
// order of named entries and the spelling of IQNs and IDs are free. Nothing is written to disk.
Checked<Document> rewrite(const Document& original, Config intended);

// The same configuration as the contents of another path. If the folder differs, relative paths
// are spelt out, so that they still mean the same files.
Checked<Document> relocate(const Document& original, const std::string& path);

// The configuration as a file of its own, with no comments, and "(secret)" for each secret.
std::string redacted_text(const Config& config);

struct Export {
  std::string volume;
  std::vector<std::string> hosts;
  // Left out: the target that has the volume already, else the only target, else a new one if
  // there is none. A named target is added if it is missing.
  std::optional<std::string> target;
  std::optional<uint16_t> lun;  // Left out: the volume's LUN in that target, or the lowest free.
  bool read_only = false;
};

struct Placement {
  std::string target;
  uint16_t lun = 0;
};

// Each of these refuses an unknown name with a suggestion, and leaves `config` alone if it fails.
Result<Placement> export_volume(Config& config, const Export& request);
// With no hosts, from every host; with no target, from every target. A LUN that is left with no
// host is removed.
Result<> unexport_volume(Config& config, const std::string& volume,
                         const std::vector<std::string>& hosts,
                         const std::optional<std::string>& target);
// Both also take the name out of every LUN.
Result<> remove_volume(Config& config, const std::string& name);
Result<> remove_host(Config& config, const std::string& name);

}  // namespace rdmatgt::config
