#pragma once

#include <string>
#include <vector>

#include "config/schema.h"

namespace rdmatgt::config {

enum class Action : uint8_t { kAdd, kChange, kRemove };
enum class Section : uint8_t { kDaemon, kPortal, kVolume, kHost, kTarget, kLun };

std::string_view to_string(Action action);    // "add", "change" or "remove"
std::string_view to_string(Section section);  // "daemon", "portal", ... or "lun"

// Values are as a file would have them, and empty where the key is left out. A secret shows as
// "(secret)".
struct KeyChange {
  std::string key;
  std::string before;
  std::string after;
  bool operator==(const KeyChange&) const = default;
};

struct Change {
  Action action = Action::kChange;
  Section section = Section::kDaemon;
  std::string name;  // Portal::name() for a portal; the target's name for a LUN.
  std::optional<uint16_t> lun;
  std::vector<KeyChange> keys;

  // As in `change volume db: max_iops 1000 -> 2000`.
  std::string to_string() const;
};

std::vector<Change> diff(const Config& before, const Config& after);

}  // namespace rdmatgt::config
