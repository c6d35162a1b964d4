#include "config/reader.h"

#include <sys/stat.h>

#include "base/files.h"
#include "config/keys.h"
#include "config/spelling.h"

namespace rdmatgt::config {
namespace {

constexpr size_t kSecretFileBytesMax = 4096;
constexpr size_t kPortalsMax = 256;

using Names = std::vector<std::string_view>;

template <class Entry>
Names key_names() {
  Names names;
  Entry entry;
  visit_keys(entry, [&](const char* name, auto&&...) { names.emplace_back(name); });
  if constexpr (std::is_same_v<Entry, Target>) names.emplace_back("luns");
  return names;
}

bool has(const Names& names, std::string_view name) {
  return std::ranges::find(names, name) != names.end();
}

// A header that was left out or commented out puts keys in the section above.
std::string_view home_of(std::string_view key) {
  if (has(key_names<Daemon>(), key)) return "[daemon]";
  if (has(key_names<Host>(), key)) return "[host.NAME]";
  if (has(key_names<Portal>(), key)) return "[[portal]]";
  if (has(key_names<Volume>(), key)) return "[volume.NAME]";
  if (has(key_names<Target>(), key)) return "[target.NAME]";
  return has(key_names<Lun>(), key) ? "a target's luns" : "";
}

std::string advice_for_unknown(const Node& node, const Names& known) {
  if (node.key == "size" && has(known, "block_size")) {
    return "a volume is as large as its file, which `rdmatgt volume resize` changes";
  }
  const std::string_view home = home_of(node.key);
  std::string advice = suggest(node.key, known);
  if (!home.empty())
    return fmt::format("it belongs in {}{}{}", home, advice.empty() ? "" : ", or ", advice);
  if (!advice.empty()) return advice;
  for (const std::string_view name : known) {
    advice += fmt::format("{}{}", advice.empty() ? "the keys here are " : ", ", name);
  }
  return advice;
}

Result<std::string> read_secret(const std::string& path) {
  struct stat status {};
  if (::stat(path.c_str(), &status) == 0 && !S_ISREG(status.st_mode)) {
    return fail("{} is not a regular file", path);
  }
  const auto contents = read_file(path, kSecretFileBytesMax);
  if (!contents) return pass_on(contents);
  std::string_view secret = *contents;
  if (secret.starts_with(kByteOrderMark)) secret.remove_prefix(kByteOrderMark.size());
  secret = secret.substr(0, secret.find_last_not_of("\r\n") + 1);
  auto checked = values::check_secret(secret);
  if (checked) return checked;
  return fail(
      "{} holds no usable secret; write one line of 1 to 255 bytes, with no space at either end",
      path);
}

class Reader {
 public:
  Reader(const std::string& folder, Findings& findings) : folder_(folder), findings_(findings) {}

  Config read(const Node& root) {
    Config config;
    const Names sections = {"daemon", "portal", "volume", "host", "target"};
    report_unknown(root, sections, "the top of the file");
    if (const Node* daemon = root.find("daemon")) read_entry(*daemon, "[daemon]", config.daemon);
    if (const Node* portals = root.find("portal")) read_portals(*portals, config.portals);
    read_named(root, "volume", config.volumes);
    read_named(root, "host", config.hosts);
    read_named(root, "target", config.targets);
    return config;
  }

 private:
  void report_unknown(const Node& table, const Names& known, const std::string& where) {
    for (const Node& child : table.children) {
      if (has(known, child.key) || findings_.full()) continue;
      findings_.add(child.line, "\"{}\" is unknown in {}; {}", child.key.substr(0, 64), where,
                    advice_for_unknown(child, known));
    }
  }

  template <class T>
  void read_value(const Node& node, const char* name, T& member, const values::Kind<T>& kind) {
    auto value = kind.read(node);
    if (!value) return findings_.add(node.line, "{}: {}", name, value.error().message);
    member = std::move(*value);
    if constexpr (std::is_same_v<T, std::string>) {
      if (kind.is_path) member = values::resolve_path(folder_, member);
    }
  }

  template <class T>
  void read_value(const Node& node, const char* name, std::optional<T>& member,
                  const values::Kind<T>& kind) {
    read_value(node, name, member.emplace(), kind);
  }

  // One value stands for a list of one.
  template <class T>
  void read_value(const Node& node, const char* name, std::vector<T>& member,
                  const values::Kind<T>& kind) {
    if (node.kind != Node::Kind::kArray) return read_value(node, name, member.emplace_back(), kind);
    for (const Node& item : node.children) read_value(item, name, member.emplace_back(), kind);
  }

  template <class Entry>
  void read_entry(const Node& table, const std::string& where, Entry& entry) {
    if (table.kind != Node::Kind::kTable) {
      return findings_.add(table.line, "{} is not a table of keys; {}", where,
                           std::is_same_v<Entry, Lun>
                               ? R"(write { lun = 0, volume = "NAME", hosts = ["NAME"] })"
                               : "write that header on a line of its own, with its keys below it");
    }
    static const Names known = key_names<Entry>();
    const size_t found_before = findings_.count();
    report_unknown(table, known, where);
    const bool misspelt = findings_.count() > found_before;
    visit_keys(entry, [&](const char* name, auto& member, const auto& kind, bool required = false) {
      if (const Node* node = table.find(name)) {
        read_value(*node, name, member, kind);
      } else if (required && !misspelt) {
        findings_.add(table.line, "{} has no \"{}\"; add that key", where, name);
      }
    });
    complete(table, entry, findings_.count() == found_before);
  }

  void read_portals(const Node& list, std::vector<Portal>& portals) {
    if (list.kind != Node::Kind::kArray) {
      return findings_.add(list.line, "portals are a list; start each one with [[portal]]");
    }
    if (list.children.size() > kPortalsMax) {
      return findings_.add(list.line, "there are more than {} portals", kPortalsMax);
    }
    for (const Node& item : list.children) read_entry(item, "[[portal]]", portals.emplace_back());
  }

  template <class Entry>
  void read_named(const Node& root, std::string_view section, std::vector<Entry>& entries) {
    const Node* group = root.find(section);
    if (group == nullptr) return;
    const auto is_table = [](const Node& node) { return node.kind == Node::Kind::kTable; };
    if (!is_table(*group) || (!group->children.empty() && group->form == Node::Form::kHeader &&
                              std::ranges::none_of(group->children, is_table))) {
      return findings_.add(group->line, "each {0} needs a name; start it with [{0}.NAME]", section);
    }
    entries.reserve(group->children.size());
    for (const Node& table : group->children) {
      const auto name = parse_name(table.key);
      if (!name) findings_.add(table.line, name.error().message);
      entries.push_back({.name = table.key});
      read_entry(table, fmt::format("[{}.{}]", section, key_literal(table.key)), entries.back());
    }
  }

  // What takes more than one key to read. `sound` says that each key was good by itself.
  void complete(const Node&, auto&, bool) {}

  void complete(const Node& table, Portal& portal, bool) {
    if (portal.endpoint.port == 0) portal.endpoint.port = default_port(portal.protocol);
    if (portal.protocol != Protocol::kIscsi) return;
    for (const std::string_view name : key_names<Rep>()) {
      if (const Node* node = table.find(name)) {
        findings_.add(node->line, "{} is for RDMA, and this portal is TCP; remove the key", name);
      }
    }
  }

  void complete(const Node& table, Host& host, bool sound) {
    if (!sound) return;
    complete_chap(table, "chap", host.chap, host.chap_secret_file);
    complete_chap(table, "mutual_chap", host.mutual_chap, host.mutual_chap_secret_file);
    if (const Node* addresses = table.find("address"); addresses && host.addresses.empty()) {
      findings_.add(addresses->line,
                    "an empty address list could mean none or any; for any, leave the key out");
    }
  }

  void complete(const Node& table, Target& target, bool) {
    const Node* luns = table.find("luns");
    if (luns == nullptr) return;
    if (luns->kind != Node::Kind::kArray) {
      return findings_.add(luns->line, "luns is a list; write luns = [{ lun = 0, ... }]");
    }
    const std::string where = fmt::format("a LUN of target {}", target.name);
    for (const Node& item : luns->children) read_entry(item, where, target.luns.emplace_back());
  }

  void complete_chap(const Node& table, const std::string& prefix,
                     std::optional<ChapCredentials>& chap, const std::optional<std::string>& file) {
    const Node* user = table.find(prefix + "_user");
    const Node* secret = table.find(prefix + "_secret");
    const Node* source = file ? table.find(prefix + "_secret_file") : secret;
    if (user == nullptr && source == nullptr) return;
    if (user == nullptr) {
      findings_.add(source->line, "{} comes with no user name; add {}_user", source->key, prefix);
    } else if (source == nullptr) {
      findings_.add(user->line, "{0}_user comes with no secret; add {0}_secret or {0}_secret_file",
                    prefix);
    } else if (file && secret != nullptr) {
      findings_.add(source->line, "{0}_secret and {0}_secret_file are both set; keep one", prefix);
    } else if (file) {
      auto contents = read_secret(*file);
      if (!contents)
        return findings_.add(source->line, "{}: {}", source->key, contents.error().message);
      chap->secret = std::move(*contents);
    }
  }

  const std::string& folder_;
  Findings& findings_;
};

}  // namespace

Config read_config(const Node& root, const std::string& folder, Findings& findings) {
  return Reader(folder, findings).read(root);
}

}  // namespace rdmatgt::config
