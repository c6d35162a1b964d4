#include "config/fields.h"

#include "config/keys.h"

namespace rdmatgt::config {
namespace {

template <class T>
void write(const T& member, const values::Kind<T>& kind, Field& field) {
  field.literal = kind.write(member);
}

template <class T>
void write(const std::optional<T>& member, const values::Kind<T>& kind, Field& field) {
  if (member) field.literal = kind.write(*member);
}

template <class T>
void write(const std::vector<T>& member, const values::Kind<T>& kind, Field& field) {
  for (const T& item : member) {
    field.items.push_back(kind.write(item));
    field.literal += (field.literal.empty() ? "[" : ", ") + field.items.back();
  }
  if (!member.empty()) field.literal += ']';
}

template <class Entry>
std::vector<Field> write_all(Entry entry, const std::vector<Field>& defaults, bool with_required) {
  std::vector<Field> fields;
  visit_keys(entry, [&](const char* name, auto& member, const auto& kind, bool required = false) {
    Field field{.key = name, .is_path = kind.is_path, .is_secret = kind.is_secret};
    if (with_required || !required) write(member, kind, field);
    if (!defaults.empty() && field.literal == defaults[fields.size()].literal)
      field.literal.clear();
    fields.push_back(std::move(field));
  });
  return fields;
}

template <class Entry>
std::vector<Field> describe(Entry entry) {
  static const std::vector<Field> defaults = write_all(Entry{}, {}, false);
  return write_all(std::move(entry), defaults, true);
}

}  // namespace

std::vector<Field> fields_of(Daemon daemon) { return describe(std::move(daemon)); }
std::vector<Field> fields_of(Portal portal) { return describe(std::move(portal)); }
std::vector<Field> fields_of(Volume volume) { return describe(std::move(volume)); }
std::vector<Field> fields_of(Host host) { return describe(std::move(host)); }
std::vector<Field> fields_of(Lun lun) { return describe(std::move(lun)); }

std::vector<Field> fields_of(const Target& target) {
  return describe(Target{.iqn = target.iqn, .srp_id = target.srp_id});
}

void sort_entries(Config& config) {
  std::ranges::stable_sort(config.volumes, {}, &Volume::name);
  std::ranges::stable_sort(config.hosts, {}, &Host::name);
  std::ranges::stable_sort(config.targets, {}, &Target::name);
  for (Target& target : config.targets) std::ranges::stable_sort(target.luns, {}, &Lun::lun);
}

}  // namespace rdmatgt::config
