#include "target/monitor/doctor.h"

#include <fmt/format.h>
#include <linux/capability.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include <filesystem>

#include "base/file_io.h"
#include "base/text.h"
#include "config/spelling.h"

namespace rdmatgt::monitor {
namespace {

using Findings = std::vector<Finding>;

// RoCE uses the largest InfiniBand MTU that fits a frame with its headers.
constexpr int kRoceJumboMtuBytes = 4200;
constexpr uint64_t kSpareDescriptors = 2048;

bool may_lock_memory() {
  __user_cap_header_struct header{_LINUX_CAPABILITY_VERSION_3, 0};
  std::array<__user_cap_data_struct, _LINUX_CAPABILITY_U32S_3> data{};
  return ::syscall(SYS_capget, &header, data.data()) == 0 &&
         (data[0].effective & (1U << CAP_IPC_LOCK)) != 0;
}

bool is_rdma(const config::Portal& portal) { return portal.protocol != config::Protocol::kIscsi; }

Finding check_memlock(const config::Config& config, const Machine& machine) {
  if (!machine.memlock_bytes) return {"memlock", Finding::kOk, "locked memory has no limit"};
  const std::string limit =
      "locked memory is limited to " + config::format_size(*machine.memlock_bytes);
  if (*machine.memlock_bytes >= 2 * config.daemon.buffer_memory_bytes) {
    return {"memlock", Finding::kOk, limit};
  }
  return {"memlock",
          std::ranges::any_of(config.portals, is_rdma) ? Finding::kWarning : Finding::kInfo,
          limit + ", so RDMA logins and transfers can fail under load",
          "set LimitMEMLOCK=infinity in the service, or run `ulimit -l unlimited` first"};
}

Finding check_descriptors(const config::Config& config, const Machine& machine) {
  const std::string limit = fmt::format("the daemon may open {} files", machine.descriptors_max);
  if (machine.descriptors_max >= config.volumes.size() + kSpareDescriptors) {
    return {"descriptors", Finding::kOk, limit};
  }
  return {"descriptors", Finding::kWarning,
          limit + ", and needs one for each volume and connection",
          "set LimitNOFILE=65536 in the service"};
}

Finding check_devices(const config::Config& config, const Machine& machine) {
  if (!machine.rdma_devices.empty()) {
    return {"devices", Finding::kOk,
            fmt::format("RDMA devices: {}", fmt::join(machine.rdma_devices, ", "))};
  }
  return {"devices",
          std::ranges::any_of(config.portals, is_rdma) ? Finding::kError : Finding::kInfo,
          "there is no RDMA device, so only iSCSI over TCP can be served",
          "load the adapter's driver, or try Soft-RoCE: `rdma link add rxe0 type rxe netdev NAME`"};
}

void check_links(const config::Config& config, const Machine& machine, Findings& findings) {
  std::map<std::string, std::pair<Interface, bool>> used;  // With whether RDMA uses it.
  for (const config::Portal& portal : config.portals) {
    for (const Interface& each : interfaces_of(portal.endpoint.address, machine.interfaces)) {
      used[each.name].first = each;
      used[each.name].second |= is_rdma(portal);
    }
  }
  for (const auto& [name, use] : used) {
    const auto& [interface, rdma] = use;
    findings.push_back(interface.up ? Finding{"link", Finding::kOk, name + " is up"}
                                    : Finding{"link", Finding::kError, name + " is down",
                                              "check its cable and switch port, and run `ip link "
                                              "set " +
                                                  shell_word(name) + " up`"});
    const std::string mtu = fmt::format("{} has an MTU of {}", name, interface.mtu_bytes);
    findings.push_back(
        !rdma || interface.mtu_bytes >= kRoceJumboMtuBytes
            ? Finding{"mtu", Finding::kOk, mtu}
            : Finding{"mtu", Finding::kInfo, mtu + "; on RoCE that keeps packets under 4096 bytes",
                      "for large transfers set 9000 here, on the switches and on every host"});
  }
}

void check_stores(const service::ServedVolumes& volumes, Findings& findings) {
  const size_t before = findings.size();
  for (const auto& [name, volume] : volumes) {
    if (!volume.online() || volume.config.read_only) continue;
    if (volume.config.thin && !volume.unit->volume()->traits().can_deallocate) {
      findings.push_back({"hole-punching", Finding::kInfo,
                          "volume " + name + " cannot give space back, so it is not thin",
                          "move it to XFS, ext4, btrfs or a device with discard"});
    }
  }
  if (findings.size() == before) {
    findings.push_back({"hole-punching", Finding::kOk, "every thin volume can give space back"});
  }
  for (const auto& [name, volume] : volumes) {
    if (!volume.open.file || !volume.open.file->file().is_in_memory()) continue;
    findings.push_back({"durability", Finding::kInfo,
                        "volume " + name + " is in memory, and a reboot empties it",
                        "move it to a disk if its data matters"});
  }
}

std::string read_ring_problem(service::IoThread& thread) {
  return thread.loop->file_io()->ring_problem();
}

void add_problems(const std::vector<Problem>& problems, Findings& findings) {
  for (const Problem& problem : problems) {
    findings.push_back({problem.kind,
                        problem.severity == Severity::kError ? Finding::kError : Finding::kWarning,
                        problem.message, problem.fix});
  }
  for (const auto& [kind, message] :
       {std::pair{"portal", "every portal listens, with no port conflict"},
        {"volume", "every volume is online"},
        {"space", "no volume is short of space"}}) {
    if (std::ranges::count(problems, kind, &Problem::kind) == 0) {
      findings.push_back({kind, Finding::kOk, message});
    }
  }
}

}  // namespace

Findings check_machine(const config::Config& config, const Machine& machine) {
  Findings findings{check_memlock(config, machine), check_descriptors(config, machine),
                    check_devices(config, machine)};
  check_links(config, machine, findings);
  const bool holds_secret = std::ranges::any_of(config.hosts, [](const config::Host& host) {
    return (host.chap && !host.chap_secret_file) ||
           (host.mutual_chap && !host.mutual_chap_secret_file);
  });
  if (holds_secret && machine.config_is_public) {
    findings.push_back({"chap", Finding::kWarning,
                        "every user can read the CHAP secrets in the configuration file",
                        "run `chmod o-r` on it, or use chap_secret_file"});
  }
  return findings;
}

Findings check_access(const config::Config& config) {
  Findings findings;
  std::map<std::string_view, bool> has_chap;
  for (const config::Host& host : config.hosts) has_chap[host.name] = host.chap.has_value();
  std::set<std::string> served;
  for (const auto& [volume, hosts] : hosts_by_volume(config)) {
    served.insert(hosts.begin(), hosts.end());
    const auto proves = [&](const std::string& host) { return has_chap[host]; };
    const auto open = std::ranges::find_if_not(hosts, proves);
    if (open == hosts.end() || std::ranges::none_of(hosts, proves)) continue;
    findings.push_back(
        {"chap", Finding::kWarning,
         fmt::format("volume {} needs CHAP from some hosts, but not from {}, whose "
                     "name anyone can claim",
                     volume, *open),
         fmt::format("give host {} CHAP too, or unexport the volume from it", *open)});
  }
  if (findings.empty()) {
    findings.push_back({"chap", Finding::kOk, "no volume is reachable both with and without CHAP"});
  }
  for (const config::Host& host : config.hosts) {
    const bool any_name = std::ranges::count(host.iqns, config::kAnyName) > 0 ||
                          std::ranges::count(host.srp_ids, config::kAnyName) > 0;
    if (!served.contains(host.name)) {
      findings.push_back({"access", Finding::kInfo, "host " + host.name + " has no LUN",
                          "run `rdmatgt export VOLUME " + host.name + "`"});
    } else if (any_name && host.addresses.empty() && !host.chap) {
      findings.push_back({"access", Finding::kInfo,
                          "host " + host.name + " admits anyone who can reach a portal",
                          "list its names in place of \"*\", or give it an address"});
    }
  }
  return findings;
}

Finding check_ring(const config::Daemon& settings, const std::vector<std::string>& problems) {
  const std::string problem = std::ranges::max(problems);
  if (problem.empty()) return {"io_uring", Finding::kOk, "io_uring is in use"};
  return {"io_uring", settings.io_uring ? Finding::kWarning : Finding::kInfo,
          "helper threads do the disk I/O that misses the cache, which is slower: " + problem,
          settings.io_uring
              ? "allow it: see the sysctl kernel.io_uring_disabled, and a container's "
                "seccomp profile"
              : "remove `io_uring = false` from [daemon]"};
}

Machine read_machine(const std::string& sysfs_root, const std::string& config_path) {
  Machine machine;
  std::error_code problem;
  for (std::filesystem::directory_iterator at(sysfs_root + "/class/infiniband", problem), end;
       !problem && at != end; at.increment(problem)) {
    machine.rdma_devices.push_back(at->path().filename());
  }
  std::ranges::sort(machine.rdma_devices);
  machine.interfaces = list_interfaces();
  rlimit limit{};
  ::getrlimit(RLIMIT_MEMLOCK, &limit);
  if (limit.rlim_cur != RLIM_INFINITY && !may_lock_memory()) machine.memlock_bytes = limit.rlim_cur;
  ::getrlimit(RLIMIT_NOFILE, &limit);
  machine.descriptors_max = limit.rlim_cur;
  struct stat status {};
  machine.config_is_public =
      ::stat(config_path.c_str(), &status) == 0 && (status.st_mode & S_IROTH) != 0;
  return machine;
}

class Doctor::Look final : public service::Errand {
 public:
  Look(std::string sysfs_root, std::string config_path)
      : sysfs_root_(std::move(sysfs_root)), config_path_(std::move(config_path)) {}

  Machine machine;

 private:
  void run() override { machine = read_machine(sysfs_root_, config_path_); }

  const std::string sysfs_root_;
  const std::string config_path_;
};

Async<std::optional<Machine>> Doctor::look_at_machine() {
  if (!look_ || look_->done()) {
    look_ = std::make_shared<Look>(sysfs_root_, service_.document().path);
    service_.errands().run({look_}).detach();
  }
  // Callers at the same time share one look, so that a stuck one costs one thread.
  const std::shared_ptr<Look> look = look_;
  const Instant end = service_.loop().now() + std::chrono::milliseconds(400);
  while (!look->done() && service_.loop().now() < end) {
    co_await service_.loop().sleep(std::chrono::milliseconds(2));
  }
  co_return look->done() ? std::optional(look->machine) : std::nullopt;
}

Async<Findings> Doctor::examine() {
  Async<std::optional<Machine>> looking = look_at_machine();
  co_await service::ends_within(service_.loop(), std::chrono::milliseconds(300),
                                service_.refresh(service::Volumes::Survey::Scope::kAll));
  const std::vector<Problem> problems = co_await diagnosis_.problems();
  const auto ring_problems = co_await service_.threads().collect(read_ring_problem);
  const std::optional<Machine> machine = co_await looking;

  const config::Config& config = service_.config();
  Findings findings;
  if (machine) {
    findings = check_machine(config, *machine);
  } else {
    findings.push_back({"devices", Finding::kError, "the kernel does not answer about its devices",
                        "look for a stuck driver in `dmesg`"});
  }
  add_problems(problems, findings);
  findings.push_back(check_ring(config.daemon, ring_problems));
  check_stores(service_.volumes(), findings);
  for (const Source& source : sources_) std::ranges::move(source(), std::back_inserter(findings));
  std::ranges::move(check_access(config), std::back_inserter(findings));
  std::ranges::stable_sort(findings, std::greater{}, &Finding::level);
  co_return findings;
}

}  // namespace rdmatgt::monitor
