#pragma once

#include <string>
#include <vector>

#include "config/schema.h"

namespace rdmatgt::config {

// One key of an entry, as a file would have it.
struct Field {
  std::string_view key;
  std::string literal;             // Empty where the key is left out.
  std::vector<std::string> items;  // The literals in it, if it is a list.
  bool is_path = false;
  bool is_secret = false;

  // The literal, unless it is a secret.
  std::string shown() const { return is_secret && !literal.empty() ? "(secret)" : literal; }
};

// Every key that the kind of entry has, always in the same order. Defaults are left out.
std::vector<Field> fields_of(Daemon daemon);
std::vector<Field> fields_of(Portal portal);
std::vector<Field> fields_of(Volume volume);
std::vector<Field> fields_of(Host host);
std::vector<Field> fields_of(const Target& target);  // Without its LUNs.
std::vector<Field> fields_of(Lun lun);

// Calls `visit(before, after)` for each value of the member `key` in two lists that are sorted by
// it. One side is null where the entry is only on the other.
template <class Entry, class Key, class Visit>
void pair_up(const std::vector<Entry>& before, const std::vector<Entry>& after, Key Entry::*key,
             Visit visit) {
  for (size_t i = 0, j = 0; i < before.size() || j < after.size();) {
    const bool in_before =
        j == after.size() || (i < before.size() && before[i].*key <= after[j].*key);
    const bool in_after =
        i == before.size() || (j < after.size() && after[j].*key <= before[i].*key);
    visit(in_before ? &before[i++] : nullptr, in_after ? &after[j++] : nullptr);
  }
}

// Puts named entries and LUNs in the order that a loaded configuration has.
void sort_entries(Config& config);

}  // namespace rdmatgt::config
