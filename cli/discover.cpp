#include "cli/discover.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>

#include <nlohmann/json.hpp>

#include "api/srp_discovery.h"
#include "base/text.h"
#include "base/unique_fd.h"
#include "cm/sidr_client.h"
#include "config/spelling.h"

namespace rdmatgt::cli {
namespace {

constexpr std::chrono::seconds kTimeout{10};
// Ends the paging against a peer that makes targets up. A daemon has 65535 target ports at most.
constexpr size_t kTargetsMax = 65535;

struct Findings {
  cm::LocalPort from;
  std::vector<api::DiscoveredTarget> targets;
};

Result<Findings> ask(const Endpoint& portal) {
  Findings findings;
  api::DiscoveryQuery query;
  const auto request = [&query](const cm::LocalPort& from) {
    query.port_guid = from.guid;
    return api::encode(query);
  };
  while (findings.targets.size() <= kTargetsMax) {
    const auto reply = cm::resolve_service(portal, request, kTimeout);
    if (!reply && reply.error().code == ECONNREFUSED) {
      return fail("{}. See that rdmatgtd runs there, with an SRP portal on that address and port",
                  reply.error().message);
    }
    if (!reply) return pass_on(reply);
    const auto page = api::decode_discovery_page(reply->private_data, query);
    if (!page) return pass_on(page);
    findings.from = reply->from;
    findings.targets.insert(findings.targets.end(), page->targets.begin(), page->targets.end());
    if (!page->more) return findings;
    query.first_srp_id = page->targets.back().srp_id + 1;
  }
  return fail("{} lists more than {} targets", portal.to_string(), kTargetsMax);
}

// Few hosts load ib_srp by themselves. A failure shows as the missing add_target file.
void load_srp_initiator() {
  if (::access("/sys/class/infiniband_srp", F_OK) == 0) return;
  std::string program = "modprobe";
  std::string module = "ib_srp";
  char* const arguments[] = {program.data(), module.data(), nullptr};
  pid_t child = 0;
  if (::posix_spawnp(&child, arguments[0], nullptr, nullptr, arguments, environ) == 0) {
    ::waitpid(child, nullptr, 0);
  }
}

// Says whether the login is new.
Result<bool> log_in(const cm::LocalPort& from, const std::string& line) {
  load_srp_initiator();
  const std::string path =
      fmt::format("/sys/class/infiniband_srp/srp-{}-{}/add_target", from.device, from.port);
  const UniqueFd file(::open(path.c_str(), O_WRONLY | O_CLOEXEC));
  if (!file && errno == ENOENT) return fail("{} is missing: run `modprobe ib_srp` first", path);
  if (!file) return fail_errno(errno, "cannot open {}, for which one must be root", path);
  if (::write(file.get(), line.data(), line.size()) >= 0) return true;
  if (errno == EEXIST) return false;
  return fail_errno(errno, "ib_srp could not log in (see `dmesg`, and the target's events)");
}

void complain(const std::string& message) {
  fmt::print(stderr, "rdmatgt: {}\n", printable(message));
}

}  // namespace

int discover(const DiscoverOptions& options) {
  const auto portal = config::parse_endpoint(options.address, default_port(config::Protocol::kSrp));
  const Result<Findings> found = portal ? ask(*portal) : pass_on(portal);
  if (!found) {
    complain(found.error().message);
    return portal ? 1 : 2;
  }

  bool failed = found->targets.empty() && options.connect;
  nlohmann::json listed = nlohmann::json::array();
  for (const api::DiscoveredTarget& target : found->targets) {
    const std::string line = api::add_target_line(target.srp_id, target.initiator_ext, *portal);
    nlohmann::json& entry = listed.emplace_back();
    entry["srp_id"] = fmt::format("{:016x}", target.srp_id);
    entry["add_target"] = line;
    if (!options.json) fmt::print("{}\n", line);
    if (!options.connect) continue;
    const Result<bool> fresh = log_in(found->from, line);
    entry["login"] = !fresh ? "failed" : *fresh ? "new" : "existing";
    if (fresh) continue;
    entry["error"] = fresh.error().message;
    complain(fresh.error().message);
    failed = true;
  }
  if (options.json) {
    const nlohmann::json result = {
        {"device", printable(found->from.device)}, {"port", found->from.port}, {"targets", listed}};
    fmt::print("{}\n", result.dump(2));
  }
  if (found->targets.empty()) {
    complain(
        fmt::format("{} has no target for this host, whose port GUID is {:016x} and whose "
                    "address is {}",
                    portal->to_string(), found->from.guid, found->from.address.to_string()));
  }
  return failed ? 1 : 0;
}

}  // namespace rdmatgt::cli
