#include "cli/serve.h"

#include <sys/stat.h>

#include <boost/crc.hpp>
#include <filesystem>
#include <nlohmann/json.hpp>

#include "base/text.h"
#include "cli/daemon_process.h"
#include "cli/output.h"
#include "cli/secret.h"
#include "cli/units.h"
#include "config/edit.h"
#include "config/spelling.h"

namespace rdmatgt::cli {
namespace {

namespace fs = std::filesystem;
using config::Protocol;

constexpr const char* kName = "disk";  // Of the volume, and of its target.
constexpr const char* kChapUser = "rdmatgt";

struct Allowed {
  std::vector<Subnet> networks;
  std::vector<std::string> iqns;
  std::vector<std::string> srp_ids;
};

Result<Allowed> sort_allowed(const std::vector<std::string>& words) {
  Allowed allowed;
  for (const std::string& word : words) {
    const auto network = Subnet::parse(word);
    const auto srp_id = config::parse_hex_id(word);
    if (network && srp_id) {
      return wrong_usage(fmt::format(
          "--allow: \"{0}\" could be an IPv6 address or an SRP ID; write {0}/128 or {1}", word,
          *srp_id));
    }
    if (network) {
      allowed.networks.push_back(*network);
    } else if (srp_id) {
      allowed.srp_ids.push_back(*srp_id);
    } else if (const auto iqn = config::parse_iqn(word)) {
      allowed.iqns.push_back(*iqn);
    } else if (word.find('/') != std::string::npos) {
      return wrong_usage("--allow: " + network.error().message);
    } else {
      return wrong_usage(
          fmt::format("--allow: \"{}\" is no IP address, network, IQN or SRP ID", word));
    }
  }
  return allowed;
}

Result<std::vector<IpAddress>> listening_addresses(const ServeOptions& options,
                                                   const Allowed& allowed) {
  std::vector<std::string> words = options.addresses;
  if (words.empty()) {
    words.emplace_back(options.allowed.empty() ? "127.0.0.1" : "0.0.0.0");
    const Subnet any_v6 = *Subnet::parse("::/0");
    const auto is_v6 = [&](const Subnet& network) { return any_v6.overlaps(network); };
    if (std::ranges::any_of(allowed.networks, is_v6)) words.emplace_back("::");
  }
  std::vector<IpAddress> addresses;
  for (const std::string& word : words) {
    const auto address = IpAddress::parse(word);
    if (!address) return wrong_usage("--address: " + address.error().message);
    addresses.push_back(*address);
  }
  return addresses;
}

std::vector<Subnet> this_machine(const std::vector<IpAddress>& listening) {
  std::vector<Subnet> networks = {*Subnet::parse("127.0.0.0/8"), *Subnet::parse("::1")};
  for (const IpAddress& address : listening) {
    if (address.is_wildcard() || address.is_loopback()) continue;
    networks.push_back(*Subnet::parse(address.to_string()));
  }
  return networks;
}

// The same file gets the same folder each time, so that hosts see the same disk and secret.
Result<std::string> make_state_dir(const ServeOptions& options) {
  std::error_code error;
  fs::path folder = options.state_dir;
  if (folder.empty()) {
    const char* state = std::getenv("XDG_STATE_HOME");
    const char* home = std::getenv("HOME");
    const bool has_state = state != nullptr && *state == '/';
    if (!has_state && home == nullptr) return fail("HOME is not set; give --state-dir");
    const std::string file = fs::weakly_canonical(options.file, error);
    boost::crc_32_type hash;
    hash.process_bytes(file.data(), file.size());
    folder = (has_state ? fs::path(state) : fs::path(home) / ".local/state") / "rdmatgt" /
             fmt::format("{}-{:08x}", fs::path(file).filename().string(), hash.checksum());
  }
  if (fs::create_directories(folder, error)) fs::permissions(folder, fs::perms::owner_all, error);
  if (error) return fail("cannot make {}: {}; give --state-dir", folder.string(), error.message());
  return folder.string();
}

Result<std::string> stored_secret(const std::string& path) {
  auto secret = read_file(path, 256);
  if (secret) return secret->substr(0, secret->find('\n'));
  if (secret.error().code != ENOENT) return secret;
  std::string fresh = make_secret();
  if (const auto saved = replace_file(path, fresh + '\n'); !saved) return pass_on(saved);
  return fresh;
}

// Holds the configuration and the socket, whose path must be short.
struct RunFolder {
  RunFolder() = default;
  RunFolder(const RunFolder&) = delete;
  ~RunFolder() {
    std::error_code ignored;
    if (exists) fs::remove_all(path, ignored);
  }

  std::string path = fs::temp_directory_path() / "rdmatgt-serve-XXXXXX";
  bool exists = ::mkdtemp(path.data()) != nullptr;
};

Result<> check_file(const std::string& path) {
  struct stat status {};
  if (::stat(path.c_str(), &status) == 0) return {};
  if (errno != ENOENT) return fail_errno(errno, "cannot serve {}", path);
  return fail("{} does not exist; make an empty disk with `truncate -s 10G {}`", path,
              shell_word(path));
}

bool has_rdma_device() {
  std::error_code error;
  return fs::directory_iterator("/sys/class/infiniband", error) != fs::directory_iterator();
}

// What a host needs to know, or why there is nothing to connect to.
Result<Json> describe(Context& context, const config::Config& config) {
  Json facts = {{"socket", config.daemon.control_socket}};
  for (const char* method : {"volumes", "targets", "portals"}) {
    auto result = context.call(method, {});
    if (!result) return result;
    facts[method] = (*result)[method];
  }
  const Value volume(facts["volumes"][0]);
  if (!volume["online"].flag()) {
    return fail("cannot serve {}: {}", volume["path"].text(), volume["problem"].text());
  }
  for (const Value portal : Value(facts["portals"]).items()) {
    if (portal["listening"].flag() || portal["protocol"].text() == "iser") continue;
    return fail("cannot listen on {}: {}", portal["name"].text(), portal["problem"].text());
  }
  if (const auto& chap = config.hosts[0].chap) {
    facts["chap_user"] = chap->user;
    facts["chap_secret"] = chap->secret;
  }
  return Result<Json>(tl::in_place, std::move(facts));
}

void show_login(const config::Config& config, const std::string& target) {
  const config::Portal& first = config.portals[0];
  const std::string address =
      first.endpoint.address.is_wildcard() ? "ADDRESS" : first.endpoint.address.to_string();
  const auto portal = first.endpoint.address.is_wildcard()
                          ? fmt::format("{}:{}", address, first.endpoint.port)
                          : first.endpoint.to_string();
  const auto offers = [&](Protocol protocol) {
    return std::ranges::count(config.portals, protocol, &config::Portal::protocol) > 0;
  };
  if (offers(Protocol::kSrp)) say("\nOver SRP:\n  rdmatgt discover {} --connect", address);

  const auto& chap = config.hosts[0].chap;
  const std::string node =
      fmt::format("iscsiadm -m node -T {} -p {}", shell_word(target), shell_word(portal));
  say("\nWith open-iscsi{}:",
      offers(Protocol::kIser) ? " (add -I iser to each line for RDMA)" : "");
  say("  {} -o new", node);
  if (chap) {
    say("  {} -o update -n node.session.auth.authmethod -v CHAP \\", node);
    say("    -n node.session.auth.username -v {} -n node.session.auth.password -v {}", chap->user,
        shell_word(chap->secret));
  }
  say("  {} --login", node);
  say("With QEMU or libiscsi:\n  iscsi://{}{}/{}/0",
      chap ? fmt::format("{}%{}@", chap->user, chap->secret) : "", portal, target);
}

void show_served(Value facts, const config::Config& config, const ServeOptions& options) {
  const std::string target = facts["targets"].items().at(0)["iqn"].text();
  say("Serving {} ({}{})", printable(options.file),
      bytes_text(facts["volumes"].items().at(0)["size_bytes"].number()),
      options.read_only ? ", read-only" : "");
  say_labelled("  Target       ", target);
  for (const Value portal : facts["portals"].items()) {
    if (portal["listening"].flag()) say_labelled("  Portal       ", portal["name"].text());
  }
  if (options.allowed.empty()) say("  Admits       only this machine; --allow admits others");
  for (const std::string& word : options.allowed) say_labelled("  Admits       ", word);
  say_labelled("  CHAP user    ", facts["chap_user"].text());
  say_labelled("  CHAP secret  ", facts["chap_secret"].text());
  show_login(config, target);
  say("\nWatch it with `rdmatgt --socket {} top`. Ctrl-C stops it.",
      shell_word(config.daemon.control_socket));
}

Result<config::Document> prepare(const ServeOptions& options, const std::string& run_folder,
                                 const std::string& socket) {
  const auto state_dir = make_state_dir(options);
  if (!state_dir) return pass_on(state_dir);
  const auto secret = stored_secret(*state_dir + "/chap-secret");
  if (!secret) return pass_on(secret);
  auto wanted = serve_config(options, *secret, has_rdma_device());
  if (!wanted) return pass_on(wanted);
  wanted->daemon.state_dir = *state_dir + "/state";
  wanted->daemon.control_socket =
      socket.empty() ? run_folder + "/control.sock" : fs::absolute(socket).string();
  return config::rewrite({.path = run_folder + "/rdmatgt.toml"}, *wanted)
      .map_error(config::to_error);
}

}  // namespace

Result<config::Config> serve_config(const ServeOptions& options, const std::string& secret,
                                    bool has_rdma) {
  const auto allowed = sort_allowed(options.allowed);
  if (!allowed) return pass_on(allowed);
  const auto addresses = listening_addresses(options, *allowed);
  if (!addresses) return pass_on(addresses);
  if (options.srp && allowed->networks.empty() && allowed->srp_ids.empty()) {
    return wrong_usage(
        "SRP has no authentication, so --srp needs --allow with an address or an SRP ID");
  }
  const auto or_any = [](const std::vector<std::string>& names) {
    return names.empty() ? std::vector{std::string(config::kAnyName)} : names;
  };
  const bool offers_srp = options.srp || !allowed->srp_ids.empty();

  // SRP IDs alone open nothing of iSCSI to other machines.
  const bool local = allowed->networks.empty() && allowed->iqns.empty();
  config::Config config{
      .volumes = {{.name = kName, .path = options.file, .read_only = options.read_only}}};
  config.hosts.push_back({.name = "iscsi",
                          .iqns = or_any(allowed->iqns),
                          .addresses = local ? this_machine(*addresses) : allowed->networks});
  if (options.chap) config.hosts[0].chap = {kChapUser, secret};
  if (offers_srp) {
    config.hosts.push_back(
        {.name = "srp", .srp_ids = or_any(allowed->srp_ids), .addresses = allowed->networks});
  }
  for (const IpAddress& address : *addresses) {
    config.portals.push_back({Protocol::kIscsi, {address, options.port}});
    if (has_rdma && !address.is_loopback())
      config.portals.push_back({Protocol::kIser, {address, options.port}});
    if (offers_srp)
      config.portals.push_back({Protocol::kSrp, {address, default_port(Protocol::kSrp)}});
  }
  config::Lun lun{.volume = kName};
  for (const config::Host& host : config.hosts) lun.hosts.push_back(host.name);
  config.targets.push_back({.name = kName, .luns = {lun}});
  return config;
}

Result<int> serve(Context& context, const ServeOptions& options) {
  if (const auto there = check_file(options.file); !there) return pass_on(there);
  if (!context.address.socket.empty() && context.client()) {
    return fail("a daemon is running at {} already; give another --socket", context.address.socket);
  }
  const RunFolder folder;
  if (!folder.exists) return fail_errno(errno, "cannot make {}", folder.path);
  const auto document = prepare(options, folder.path, context.address.socket);
  if (!document) return pass_on(document);
  if (const auto saved = replace_file(document->path, document->text); !saved)
    return pass_on(saved);

  context.address.socket = document->config.daemon.control_socket;
  DaemonProcess daemon(document->path);
  while (!context.client()) {
    if (daemon.wait(std::chrono::milliseconds(20))) return fail("rdmatgtd has stopped");
  }
  const auto facts = describe(context, document->config);
  if (!facts) return pass_on(facts);
  context.json ? print_json(*facts, -1) : show_served(Value(*facts), document->config, options);
  std::fflush(stdout);
  const int status = daemon.wait();
  if (status != 0) return fail("rdmatgtd has ended with status {}", status);
  return kDone;
}

}  // namespace rdmatgt::cli
