#include "config/diff.h"

#include <array>

#include "base/text.h"
#include "config/fields.h"

namespace rdmatgt::config {
namespace {

template <class Entry>
void compare(const Entry* before, const Entry* after, Change change, std::vector<Change>& changes) {
  if (before != nullptr && after != nullptr && *before == *after) return;
  change.action = before == nullptr  ? Action::kAdd
                  : after == nullptr ? Action::kRemove
                                     : Action::kChange;
  const std::vector<Field> old_fields = before ? fields_of(*before) : std::vector<Field>();
  const std::vector<Field> new_fields = after ? fields_of(*after) : std::vector<Field>();
  const Field absent;
  for (size_t i = 0; i < std::max(old_fields.size(), new_fields.size()); ++i) {
    const Field& was = before ? old_fields[i] : absent;
    const Field& now = after ? new_fields[i] : absent;
    if (was.literal == now.literal) continue;
    change.keys.push_back({std::string(before ? was.key : now.key), was.shown(), now.shown()});
  }
  if (change.action != Action::kChange || !change.keys.empty())
    changes.push_back(std::move(change));
}

template <class Entry>
void compare_named(const std::vector<Entry>& before, const std::vector<Entry>& after,
                   Section section, std::vector<Change>& changes) {
  pair_up(before, after, &Entry::name, [&](const Entry* was, const Entry* now) {
    const std::string& name = (was ? was : now)->name;
    compare(was, now, {.section = section, .name = name}, changes);
    if constexpr (std::is_same_v<Entry, Target>) {
      const std::vector<Lun> none;
      pair_up(was ? was->luns : none, now ? now->luns : none, &Lun::lun,
              [&](const Lun* old_lun, const Lun* new_lun) {
                const uint16_t number = (old_lun ? old_lun : new_lun)->lun;
                compare(old_lun, new_lun, {.section = Section::kLun, .name = name, .lun = number},
                        changes);
              });
    }
  });
}

const Portal* find_twin(const std::vector<Portal>& portals, const Portal& portal) {
  const auto found = std::ranges::find_if(portals, [&](const Portal& other) {
    return other.protocol == portal.protocol && other.endpoint == portal.endpoint;
  });
  return found == portals.end() ? nullptr : &*found;
}

// Those that the entry's title has said already.
bool is_in_title(Section section, std::string_view key) {
  return key == "lun" ||
         (section == Section::kPortal && (key == "protocol" || key == "address" || key == "port"));
}

}  // namespace

std::string_view to_string(Action action) {
  return std::array{"add", "change", "remove"}.at(static_cast<size_t>(action));
}

std::string_view to_string(Section section) {
  return std::array{"daemon", "portal", "volume", "host", "target", "lun"}.at(
      static_cast<size_t>(section));
}

std::string Change::to_string() const {
  std::string text = fmt::format("{} ", config::to_string(action));
  text += lun ? fmt::format("LUN {} of target", *lun) : std::string(config::to_string(section));
  if (!name.empty()) text += ' ' + name;
  const auto or_unset = [](const std::string& value) { return value.empty() ? "(unset)" : value; };
  const char* separator = ": ";
  for (const KeyChange& key : keys) {
    if (is_in_title(section, key.key)) continue;
    text += std::exchange(separator, ", ") + key.key + ' ';
    if (action != Action::kChange) {
      text += key.before + key.after;
    } else if (key.before == key.after) {
      text += "is replaced";
    } else {
      text += or_unset(key.before) + " -> " + or_unset(key.after);
    }
  }
  return printable(text);
}

std::vector<Change> diff(const Config& before, const Config& after) {
  Config was = before;
  Config now = after;
  sort_entries(was);
  sort_entries(now);
  std::vector<Change> changes;
  compare(&was.daemon, &now.daemon, {.section = Section::kDaemon}, changes);
  for (const Portal& portal : was.portals) {
    compare(&portal, find_twin(now.portals, portal),
            {.section = Section::kPortal, .name = portal.name()}, changes);
  }
  for (const Portal& portal : now.portals) {
    if (find_twin(was.portals, portal) != nullptr) continue;
    compare<Portal>(nullptr, &portal, {.section = Section::kPortal, .name = portal.name()},
                    changes);
  }
  compare_named(was.volumes, now.volumes, Section::kVolume, changes);
  compare_named(was.hosts, now.hosts, Section::kHost, changes);
  compare_named(was.targets, now.targets, Section::kTarget, changes);
  return changes;
}

}  // namespace rdmatgt::config
