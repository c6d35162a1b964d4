#include <gtest/gtest.h>

#include <map>
#include <random>

#include "config/diff.h"
#include "config/edit.h"

namespace rdmatgt::config {
namespace {

using Pairs = std::vector<std::pair<std::string, std::string>>;

// Writes one configuration in a random mix of TOML's forms, and edits it at random.
class Scribe {
 public:
  explicit Scribe(unsigned seed) : random_(seed), newline_(chance(2) ? "\n" : "\r\n") {}

  std::string write() {
    std::string top = chance(3) ? "\xef\xbb\xbf" : "";
    write_group("volume",
                {{"v0", {{"path", "'/é0'"}}}, {"v1", {{"max_iops", "7"}, {"path", "'/1'"}}}}, top);
    write_group("host",
                {{"h0", {{"iqn", list({"'iqn.a'", "\"IQN.B\""})}}}, {"h1", {{"max_iops", "7"}}}},
                top);
    write_tables("portal",
                 {{{"protocol", "'srp'"}, {"address", "'::1'"}},
                  {{"protocol", "'iser'"}, {"address", "'::1'"}}},
                 top);
    const std::vector<Pairs> luns = {
        {{"lun", "3"}, {"volume", "'v0'"}, {"hosts", list({"'h0'", "'h1'"})}},
        {{"volume", "'v1'"}, {"hosts", "'h1'"}, {"lun", "0"}}};
    write_tables("target.t.luns", luns, top);
    std::shuffle(sections_.begin(), sections_.end(), random_);
    for (const std::string& section : sections_) top += section;
    if (chance(3)) top.resize(top.size() - newline_.size());
    return top;
  }

  // The text of each volume and host, and each comment that stands between entries.
  const std::multimap<std::string, std::string>& pieces() const { return pieces_; }

  void edit(Config& config) {
    const std::string volume = fmt::format("v{}", random_() % 3);
    const std::string host = fmt::format("h{}", random_() % 3);
    Volume* old_volume = find_named(config.volumes, volume);
    Host* old_host = find_named(config.hosts, host);
    switch (random_() % 9) {
      case 0:
        if (old_volume == nullptr)
          config.volumes.push_back({.name = volume, .path = "/\"" + volume});
        if (old_volume != nullptr) old_volume->limits.iops = random_() % 2;
        return;
      case 1:
        if (old_host == nullptr) config.hosts.push_back({.name = host});
        if (old_host != nullptr) old_host->limits.iops = random_() % 2;
        return;
      case 2:
        if (old_host != nullptr) churn(old_host->iqns, fmt::format("iqn.{}", ++serial_));
        return;
      case 3: return churn(config.portals, {.endpoint = {*IpAddress::parse("::1"), ++serial_}});
      case 4:
        config.daemon.io_uring = chance(2);
        if (!config.portals.empty()) config.portals[0].rep.srq = chance(2);
        config.targets[0].srp_id = chance(2) ? std::optional<uint64_t>(1) : std::nullopt;
        return;
      case 5:
        std::ignore = chance(2) ? remove_volume(config, volume) : remove_host(config, host);
        return;
      case 6:
        std::ignore = unexport_volume(config, volume, std::vector(random_() % 2, host), {});
        return;
      default:
        std::ignore = export_volume(config, {volume, {host}, chance(4) ? "u" : "t", {}, chance(3)});
    }
  }

  bool chance(unsigned one_in) { return random_() % one_in == 0; }

 private:
  template <class T>
  void churn(std::vector<T>& items, T fresh) {
    if (!items.empty() && chance(2))
      items.erase(items.begin() + static_cast<int>(random_() % items.size()));
    if (chance(2)) items.push_back(std::move(fresh));
  }

  std::string space() { return std::string(random_() % 3, chance(4) ? '\t' : ' '); }
  std::string line_end() { return space() + (chance(3) ? "# ü, ]} \"" : "") + newline_; }
  std::string gap() { return (chance(3) ? line_end() : "") + space(); }
  std::string pair(const std::string& key, const std::string& value) {
    return key + space() + '=' + space() + value;
  }

  std::string between_entries() {
    std::string text = chance(2) ? newline_ : "";
    if (chance(2))
      text += pieces_.emplace("", fmt::format("# note {} [x]", ++serial_))->second + newline_;
    return text + (chance(3) ? newline_ : "");
  }

  std::string list(const std::vector<std::string>& items) {
    std::string text = "[" + gap();
    for (const std::string& item : items) {
      text += item + (chance(4) ? gap() : "") + (&item != &items.back() || chance(2) ? "," : "") +
              gap();
    }
    return text + ']';
  }

  std::string braces(const Pairs& pairs) {
    std::string text;
    for (const auto& [key, value] : pairs)
      text += (text.empty() ? "{" : ",") + space() + pair(key, value) + space();
    return text + '}';
  }

  std::string lines(const std::string& prefix, const Pairs& pairs) {
    std::string text;
    for (const auto& [key, value] : pairs) text += space() + pair(prefix + key, value) + line_end();
    return text;
  }

  std::string piece(const std::string& name, std::string text) {
    pieces_.emplace(name, text.substr(0, text.find_last_not_of("\r\n") + 1));
    return text;
  }

  void write_group(const std::string& kind, const std::map<std::string, Pairs>& entries,
                   std::string& top) {
    const unsigned form = random_() % 4;
    Pairs members;
    std::string body;
    for (const auto& [name, pairs] : entries) {
      const std::string path =
          (form == 1 ? "" : kind + space() + '.') + (chance(3) ? '"' + name + '"' : name);
      if (form == 0 && chance(2)) {
        members.emplace_back(name, piece(name, braces(pairs)));
      } else if (form == 0) {
        for (const auto& [key, value] : pairs)
          members.emplace_back(fmt::format("{}.{}", name, key), piece(name, value));
      } else if (form > 1 && chance(2)) {
        sections_.push_back(between_entries() + piece(name, space() + '[' + path + ']' +
                                                                line_end() + lines("", pairs)));
      } else {
        body += between_entries();
        body +=
            piece(name, chance(2) ? lines(path + '.', pairs) : lines("", {{path, braces(pairs)}}));
      }
    }
    if (form == 0) top += lines("", {{kind, braces(members)}});
    if (form == 1) sections_.push_back('[' + kind + ']' + line_end() + body);
    if (form > 1) top += body;
  }

  void write_tables(const std::string& path, const std::vector<Pairs>& tables, std::string& top) {
    if (chance(2)) {
      top += lines("", {{path, list({braces(tables[0]), braces(tables[1])})}});
      return;
    }
    for (const Pairs& table : tables) {
      sections_.push_back(between_entries() + "[[" + path + "]]" + line_end() + lines("", table));
    }
    if (path != "portal" && chance(2)) sections_.push_back("[target.t]" + line_end());
  }

  std::mt19937 random_;
  std::string newline_;
  std::vector<std::string> sections_;
  std::multimap<std::string, std::string> pieces_;
  uint16_t serial_ = 0;
};

size_t count_bare_newlines(const std::string& text) {
  return std::ranges::count(text, '\n') - std::ranges::count(text, '\r');
}

TEST(RewriteProperty, EditsSucceedInEveryFormAndLeaveOtherEntriesAlone) {
  for (unsigned seed = 0; seed < 3000; ++seed) {
    Scribe scribe(seed);
    const std::string first_text = scribe.write();
    auto document = load_text(first_text, "/a.toml");
    ASSERT_TRUE(document) << to_error(document.error()).message << '\n' << first_text;
    auto untouched = scribe.pieces();
    for (int step = 0; step < 5; ++step) {
      Config intended = document->config;
      do scribe.edit(intended);
      while (scribe.chance(2));
      const auto changes = diff(document->config, intended);
      std::string story = fmt::format("seed {}\n{}\n", seed, document->text);
      for (const Change& change : changes) {
        story += change.to_string() + '\n';
        if (!change.name.empty()) untouched.erase(change.name);
      }

      auto next = rewrite(*document, intended);
      ASSERT_TRUE(next) << story << to_error(next.error()).message;
      ASSERT_TRUE(diff(next->config, intended).empty()) << story;
      ASSERT_TRUE(intended != document->config || next->text == document->text) << story;
      ASSERT_EQ(next->text.starts_with('\xef'), first_text.starts_with('\xef')) << story;
      ASSERT_TRUE(count_bare_newlines(first_text) > 0 || count_bare_newlines(next->text) == 0 ||
                  document->text.find('\r') == std::string::npos)
          << story;
      for (const auto& [name, piece] : untouched) {
        ASSERT_NE(next->text.find(piece), std::string::npos) << story << piece << '\n'
                                                             << next->text;
      }
      document = std::move(next);
    }
  }
}

}  // namespace
}  // namespace rdmatgt::config
