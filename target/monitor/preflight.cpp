#include "target/monitor/preflight.h"

#include <netinet/in.h>

#include "base/file_io.h"
#include "config/load.h"
#include "target/service/place.h"

namespace rdmatgt::monitor {
namespace {

using Findings = std::vector<Finding>;

config::Config check_file(const std::string& path, Findings& findings) {
  if (path.empty()) {
    findings.push_back({"config", Finding::kInfo, "no configuration was checked",
                        "name one with `rdmatgt doctor --config FILE`"});
    return {};
  }
  auto document = config::load_file(path);
  if (document) {
    findings.push_back({"config", Finding::kOk, path + " is valid"});
    return std::move(document->config);
  }
  for (config::Problem& problem : document.error()) {
    const std::string fix = std::exchange(problem.suggestion, "");
    findings.push_back({"config", Finding::kError, problem.to_string(), fix});
  }
  return {};
}

// An errno value, or 0. A socket that is bound and does not listen takes no connection.
int try_binding(const Endpoint& endpoint) {
  const sockaddr_storage address = endpoint.to_sockaddr();
  const UniqueFd socket(::socket(address.ss_family, SOCK_STREAM | SOCK_CLOEXEC, 0));
  if (!socket) return errno;
  const int on = 1;
  ::setsockopt(socket.get(), SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
  ::setsockopt(socket.get(), IPPROTO_IPV6, IPV6_V6ONLY, &on, sizeof on);
  const auto* generic = reinterpret_cast<const sockaddr*>(&address);
  return ::bind(socket.get(), generic, sizeof address) == 0 ? 0 : errno;
}

void check_portals(const config::Config& config, Findings& findings) {
  for (const config::Portal& portal : config.portals) {
    // RDMA has ports of its own, so TCP can tell only whether its address is here.
    const bool is_tcp = portal.protocol == config::Protocol::kIscsi;
    const int error = try_binding(is_tcp ? portal.endpoint : Endpoint{portal.endpoint.address});
    if (error == 0) continue;
    findings.push_back(
        {"portal", Finding::kError,
         fmt::format("portal {} cannot listen: {}", portal.name(), errno_text(error)),
         error == EADDRINUSE
             ? fmt::format("see who has the port with `ss -ltnp sport = :{}`", portal.endpoint.port)
             : "use an address of this machine (`ip -brief address`) and a port that it may bind"});
  }
}

void check_stores(const config::Config& config, Findings& findings) {
  for (const config::Volume& volume : config.volumes) {
    if (const auto place = service::Place::of(volume); place.is_image()) {
      const auto facts = service::look_at(place, {}).at_path;
      if (facts) continue;
      findings.push_back(
          {"volume", Finding::kError,
           fmt::format("volume {} would be offline: {}", volume.name, facts.error().message),
           "see to that, or to `ceph status`"});
      continue;
    }
    if (::access(volume.path.c_str(), volume.read_only ? R_OK : R_OK | W_OK) == 0) continue;
    const int error = errno;
    findings.push_back({"volume", Finding::kError,
                        fmt::format("volume {} would be offline: {}: {}", volume.name, volume.path,
                                    errno_text(error)),
                        error == ENOENT ? "mount its file system, or correct the path"
                                        : "let the daemon's user read and write it"});
  }
}

std::string ring_problem(const config::Daemon& settings) {
  const auto loop = EventLoop::create({.use_io_uring = settings.io_uring});
  return loop ? (*loop)->file_io()->ring_problem() : loop.error().message;
}

}  // namespace

Findings preflight(const std::string& config_path, const std::string& sysfs_root) {
  Findings findings;
  const config::Config config = check_file(config_path, findings);
  check_portals(config, findings);
  check_stores(config, findings);
  std::ranges::move(check_machine(config, read_machine(sysfs_root, config_path)),
                    std::back_inserter(findings));
  findings.push_back(check_ring(config.daemon, {ring_problem(config.daemon)}));
  if (!config.hosts.empty()) std::ranges::move(check_access(config), std::back_inserter(findings));
  std::ranges::stable_sort(findings, std::greater{}, &Finding::level);
  return findings;
}

}  // namespace rdmatgt::monitor
