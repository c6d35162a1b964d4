#include <filesystem>

#include "config/edit.h"
#include "config/fields.h"
#include "config/keys.h"
#include "config/splicer.h"

namespace rdmatgt::config {
namespace {

using Form = Node::Form;

// Walks two configurations beside the text of the first.
class Rewriter {
 public:
  Rewriter(std::string_view text, bool show_secrets)
      : splicer_(text), show_secrets_(show_secrets) {}

  std::string run(const Node& root_node, const Config& before, const Config& after) {
    const Place root = Place::root(root_node);
    if (const Node* daemon = root_node.find("daemon")) {
      change(root.enter(*daemon), before.daemon, after.daemon);
    } else if (after.daemon != Daemon{}) {
      splicer_.add_section("[daemon]", pairs_of(after.daemon), nullptr);
    }
    change_portals(root, before.portals, after.portals);
    change_named(root, "volume", before.volumes, after.volumes);
    change_named(root, "host", before.hosts, after.hosts);
    change_named(root, "target", before.targets, after.targets);
    return splicer_.finish();
  }

 private:
  template <class Entry>
  std::vector<Pair> pairs_of(const Entry& entry) const {
    std::vector<Pair> pairs;
    for (const Field& field : fields_of(entry)) {
      if (field.literal.empty()) continue;
      const bool hidden = field.is_secret && !show_secrets_;
      pairs.push_back(
          {std::string(field.key), hidden ? string_literal(field.shown()) : field.literal});
    }
    if constexpr (std::is_same_v<Entry, Target>) {
      if (!entry.luns.empty()) pairs.push_back(luns_pair(entry.luns));
    }
    return pairs;
  }

  Pair luns_pair(const std::vector<Lun>& luns) const {
    std::string literal = "[\n";
    for (const Lun& lun : luns) literal += "  " + inline_table(pairs_of(lun)) + ",\n";
    return {"luns", literal + ']'};
  }

  // Items that stay keep their spelling and their comments.
  void change_list(const Place& list, const Field& before, const Field& after) {
    size_t kept = 0;
    for (size_t i = 0; i < before.items.size(); ++i) {
      if (kept < after.items.size() && before.items[i] == after.items[kept]) {
        ++kept;
      } else {
        splicer_.remove(list, list.node->children[i]);
      }
    }
    for (; kept < after.items.size(); ++kept) splicer_.add_item(*list.node, after.items[kept]);
  }

  template <class Entry>
  void change(const Place& table, const Entry& before, const Entry& after) {
    if (before == after) return;
    const std::vector<Field> old_fields = fields_of(before);
    const std::vector<Field> new_fields = fields_of(after);
    size_t keys_left = table.node->children.size();
    for (size_t i = 0; i < new_fields.size(); ++i) {
      const Field& field = new_fields[i];
      if (field.literal == old_fields[i].literal) continue;
      const Node* node = table.node->find(field.key);
      if (node == nullptr) {
        splicer_.add_pair(table, {std::string(field.key), field.literal});
        ++keys_left;
      } else if (field.literal.empty()) {
        splicer_.remove(table, *node);
        --keys_left;
      } else if (node->kind == Node::Kind::kArray) {
        change_list(table.enter(*node), old_fields[i], field);
      } else {
        splicer_.replace(*node, field.literal);
      }
    }
    if constexpr (std::is_same_v<Entry, Target>) {
      const Node* luns = table.node->find("luns");
      change_luns(table, luns, before.luns, after.luns);
      if (luns == nullptr && !after.luns.empty()) ++keys_left;
      if (luns != nullptr && luns->form == Form::kImplied && after.luns.empty()) --keys_left;
    }
    // An entry with no header exists only through its keys.
    if (keys_left > 0 || table.node->form != Form::kImplied) return;
    if (std::is_same_v<Entry, Target>) splicer_.add_pair(table, {"luns", "[]"});
    if (std::is_same_v<Entry, Host>) splicer_.add_pair(table, {"iqn", "[]"});
  }

  // To an array of tables, in brackets or under headers.
  void append(const Place& list, const std::vector<Pair>& pairs) {
    if (list.node->form == Form::kValue) return splicer_.add_item(*list.node, inline_table(pairs));
    splicer_.add_section("[[" + list.path + "]]", pairs, list.node);
  }

  void change_luns(const Place& target, const Node* list_node, const std::vector<Lun>& before,
                   const std::vector<Lun>& after) {
    if (list_node == nullptr) {
      if (!after.empty()) splicer_.add_pair(target, luns_pair(after));
      return;
    }
    const Place list = target.enter(*list_node);
    std::map<int64_t, const Node*> nodes;
    for (const Node& item : list_node->children) {
      nodes[*values::read_integer(*item.find("lun"), 0, kLunMax)] = &item;
    }
    pair_up(before, after, &Lun::lun, [&](const Lun* was, const Lun* now) {
      if (was == nullptr) return append(list, pairs_of(*now));
      if (now == nullptr) return splicer_.remove(list, *nodes[was->lun]);
      if (*was != *now) change(list.enter(*nodes[was->lun]), *was, *now);
    });
  }

  void change_portals(const Place& root, const std::vector<Portal>& before,
                      const std::vector<Portal>& after) {
    const Node* list_node = root.node->find("portal");
    if (list_node == nullptr) {
      for (const Portal& portal : after)
        splicer_.add_section("[[portal]]", pairs_of(portal), nullptr);
      return;
    }
    const Place list = root.enter(*list_node);
    size_t kept = 0;
    for (size_t i = 0; i < before.size(); ++i) {
      const bool in_step =
          before.size() == after.size() && kept == i &&
          std::ranges::find(before, after[i].name(), &Portal::name) == before.end();
      if (in_step || (kept < after.size() && before[i].name() == after[kept].name())) {
        change(list.enter(list_node->children[i]), before[i], after[kept++]);
      } else {
        splicer_.remove(list, list_node->children[i]);
      }
    }
    for (; kept < after.size(); ++kept) append(list, pairs_of(after[kept]));
  }

  template <class Entry>
  void change_named(const Place& root, std::string_view section, const std::vector<Entry>& before,
                    const std::vector<Entry>& after) {
    const Node* node = root.node->find(section);
    const Place group = node != nullptr ? root.enter(*node) : Place{};
    const bool is_inline =
        node != nullptr && (node->form == Form::kValue ||
                            std::ranges::count(node->children, Form::kValue, &Node::form) > 0);
    pair_up(before, after, &Entry::name, [&](const Entry* was, const Entry* now) {
      if (now == nullptr) return splicer_.remove(group, *node->find(was->name));
      if (was != nullptr) {
        if (*was != *now) change(group.enter(*node->find(was->name)), *was, *now);
      } else if (is_inline) {
        splicer_.add_pair(group, {key_literal(now->name), inline_table(pairs_of(*now))});
      } else {
        splicer_.add_section(fmt::format("[{}.{}]", section, key_literal(now->name)),
                             pairs_of(*now), node);
      }
    });
  }

  Splicer splicer_;
  bool show_secrets_;
};

// Calls `visit(text, kind)` for each string in the entry.
template <class Entry>
void visit_strings(Entry& entry, const auto& visit) {
  visit_keys(entry, [&]<class Member>(const char*, Member& member, const auto& kind, bool = false) {
    if constexpr (std::is_same_v<Member, std::string>) {
      visit(member, kind);
    } else if constexpr (std::is_same_v<Member, std::optional<std::string>>) {
      if (member) visit(*member, kind);
    } else if constexpr (std::is_same_v<Member, std::vector<std::string>>) {
      for (std::string& item : member) visit(item, kind);
    }
  });
}

// Spells it as the loader would. What is invalid stays, for the loader to name.
void normalise(Config& config, const std::string& folder) {
  const auto respell = [&](std::string& text, const values::Kind<std::string>& kind) {
    const auto value = kind.read(Node{.kind = Node::Kind::kString, .text = text});
    if (value) text = kind.is_path ? values::resolve_path(folder, *value) : *value;
  };
  visit_strings(config.daemon, respell);
  for (Volume& volume : config.volumes) visit_strings(volume, respell);
  for (Host& host : config.hosts) visit_strings(host, respell);
  for (Target& target : config.targets) visit_strings(target, respell);
  for (Portal& portal : config.portals) {
    if (portal.endpoint.port == 0) portal.endpoint.port = default_port(portal.protocol);
  }
  sort_entries(config);
}

template <class Entry>
void find_repeats(const std::vector<Entry>& sorted, std::string_view kind, Problems& problems) {
  const auto repeat = std::ranges::adjacent_find(sorted, {}, &Entry::name);
  if (repeat == sorted.end()) return;
  problems.push_back({.cause = fmt::format("there is a {} \"{}\" already", kind, repeat->name),
                      .suggestion = "choose another name"});
}

// Secrets that are kept in files are no part of the text.
Config without_read_secrets(Config config) {
  for (Host& host : config.hosts) {
    if (host.chap && host.chap_secret_file) host.chap->secret.clear();
    if (host.mutual_chap && host.mutual_chap_secret_file) host.mutual_chap->secret.clear();
  }
  return config;
}

Checked<Document> load_and_compare(std::string text, const std::string& path,
                                   const Config& intended) {
  auto edited = load_text(std::move(text), path);
  if (!edited) {
    for (Problem& problem : edited.error()) {
      problem.file.clear();
      problem.line = 0;
    }
  } else if (without_read_secrets(edited->config) != intended) {
    return tl::unexpected(Problems{{.file = path,
                                    .cause = "the edited text would not mean what was asked",
                                    .suggestion = "make this change by hand"}});
  }
  return edited;
}

std::string folder_of(const std::string& path) { return std::filesystem::path(path).parent_path(); }

template <class Entry>
void spell_out_paths(const Node& table, const std::string& folder, Splicer& splicer) {
  static const std::vector<Field> fields = fields_of(Entry{});
  for (const Field& field : fields) {
    const Node* node = field.is_path ? table.find(field.key) : nullptr;
    if (node == nullptr || node->text.starts_with('/')) continue;
    splicer.replace(*node, string_literal(values::resolve_path(folder, node->text)));
  }
}

}  // namespace

Checked<Document> rewrite(const Document& original, Config intended) {
  normalise(intended, folder_of(original.path));
  Problems repeats;
  find_repeats(intended.volumes, "volume", repeats);
  find_repeats(intended.hosts, "host", repeats);
  find_repeats(intended.targets, "target", repeats);
  if (!repeats.empty()) return tl::unexpected(std::move(repeats));

  const auto root = parse_toml(original.text);
  CHECK(root.has_value());
  intended = without_read_secrets(std::move(intended));
  std::string text =
      Rewriter(original.text, true).run(*root, without_read_secrets(original.config), intended);
  return load_and_compare(std::move(text), original.path, intended);
}

Checked<Document> relocate(const Document& original, const std::string& path) {
  if (folder_of(path) == folder_of(original.path)) {
    return Document{.path = path, .text = original.text, .config = original.config};
  }
  const auto root = parse_toml(original.text);
  CHECK(root.has_value());
  const Config& config = original.config;
  const std::string folder = folder_of(original.path);
  Splicer splicer(original.text);
  if (const Node* daemon = root->find("daemon")) spell_out_paths<Daemon>(*daemon, folder, splicer);
  for (const Volume& volume : config.volumes) {
    spell_out_paths<Volume>(*root->find("volume")->find(volume.name), folder, splicer);
  }
  for (const Host& host : config.hosts) {
    spell_out_paths<Host>(*root->find("host")->find(host.name), folder, splicer);
  }
  return load_and_compare(splicer.finish(), path, without_read_secrets(config));
}

std::string redacted_text(const Config& config) {
  return Rewriter("", false).run(Node{}, Config{}, without_read_secrets(config));
}

}  // namespace rdmatgt::config
