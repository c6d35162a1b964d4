#include "target/monitor/diagnosis.h"

#include "base/text.h"
#include "target/monitor/space.h"

namespace rdmatgt::monitor {
namespace {

using namespace std::chrono_literals;
using Problems = std::vector<Problem>;

constexpr Duration kSlowCommand = 3s;
constexpr int64_t kRecentMs = 5min / 1ms;
constexpr size_t kRefusalsShown = 10;

void add_volume_problems(const service::Service& service, Problems& problems) {
  auto users = hosts_by_volume(service.config());
  for (const auto& [name, volume] : service.volumes()) {
    const std::set<std::string>& hosts = users[name];
    if (!volume.problem.empty()) {
      problems.push_back({volume.serves() || hosts.empty() ? Severity::kWarning : Severity::kError,
                          "volume", name,
                          fmt::format("volume {}{}: {}", name, volume.online() ? "" : " is offline",
                                      volume.problem),
                          volume.fix, hosts});
    }
    if (const auto failure =
            volume.open.store ? volume.unit->volume()->sync_failure() : std::nullopt) {
      problems.push_back(
          {Severity::kError, "volume", name,
           fmt::format("volume {} refuses writes, because a sync failed ({})", name, *failure),
           "mend the disk, check the hosts' file systems, then run `rdmatgt volume "
           "clear-sync-failure " +
               name + "`",
           hosts});
    }
    if (const auto severity = space_severity(volume)) {
      problems.push_back({*severity, "space", name, describe_space(volume),
                          "free space there, or run fstrim on the hosts; once it is full, writes "
                          "to new blocks fail",
                          hosts});
    }
  }
}

void add_portal_problems(const service::Service& service, Problems& problems) {
  const auto portals = service.portals();
  const bool any_listens =
      std::ranges::any_of(portals, [](const auto& portal) { return portal.state.listening; });
  for (const service::PortalStatus& portal : portals) {
    if (portal.state.problem.empty()) continue;
    Problem problem{any_listens ? Severity::kWarning : Severity::kError, "portal",
                    portal.config.name(),
                    fmt::format("portal {}: {}", portal.config.name(), portal.state.problem),
                    "mend that, and it listens by itself"};
    const bool srp = portal.config.protocol == config::Protocol::kSrp;
    for (const config::Host& host : service.config().hosts) {
      if (!(srp ? host.srp_ids : host.iqns).empty()) problem.hosts.insert(host.name);
    }
    problems.push_back(std::move(problem));
  }
  if (portals.empty()) {
    problems.push_back({Severity::kWarning, "portal", "",
                        "there is no portal, so no host can log in",
                        "add one with `rdmatgt portal set PROTOCOL ADDRESS`"});
  }
}

void add_slow_commands(const std::vector<service::CommandView>& commands, Problems& problems) {
  std::map<std::string, Problem> by_volume;
  for (const service::CommandView& command : commands) {
    if (command.age < kSlowCommand) break;
    if (command.phase == scsi::Phase::kLimit) continue;
    const auto [entry, oldest] = by_volume.try_emplace(command.volume);
    if (oldest) {
      const bool disk = command.phase == scsi::Phase::kDisk;
      entry->second = {disk ? Severity::kError : Severity::kWarning, "command", command.volume,
                       fmt::format("a command for volume {} has been under way for {} s, and waits "
                                   "for {}",
                                   command.volume, command.age / 1s, waits_for(command.phase)),
                       disk ? "check the volume's disk; `rdmatgt inflight` lists what waits"
                            : "check the host and its link; `rdmatgt inflight` lists what waits"};
    }
    entry->second.hosts.insert(command.host);
  }
  for (auto& [volume, problem] : by_volume) problems.push_back(std::move(problem));
}

// Of those who gave a name, and have not logged in since.
void add_refusals(const EventLog& log, Problems& problems) {
  const int64_t since_ms = wall_clock_ms() - kRecentMs;
  std::set<std::string_view> seen;
  size_t shown = 0;
  for (size_t i = log.events().size(); i-- > 0 && shown < kRefusalsShown;) {
    const LoggedEvent& event = log.events()[i];
    if (event.time_ms < since_ms) break;
    if (event.initiator.empty() || (event.kind != "login" && event.kind != "refusal")) continue;
    if (!seen.insert(event.initiator).second || event.kind == "login") continue;
    const std::string& who = event.host.empty() ? event.initiator : event.host;
    problems.push_back({Severity::kWarning, "refusal", who, event.message,
                        fmt::format("see `rdmatgt why {}`", shell_word(who))});
    if (!event.host.empty()) problems.back().hosts.insert(event.host);
    ++shown;
  }
}

void add_daemon_problems(const service::Service& service, const EventLog& log, Problems& problems) {
  if (service.file_differs()) {
    const std::string& path = service.document().path;
    problems.push_back({Severity::kWarning, "config", path,
                        path + " is not what runs, and a restart would use it",
                        fmt::format("see the difference with `rdmatgt plan {0}`, then run `rdmatgt "
                                    "apply {0}` or undo it",
                                    shell_word(path))});
  }
  for (const std::string& problem : {service.state_problem(), log.file_problem()}) {
    if (problem.empty()) continue;
    problems.push_back({Severity::kError, "daemon", service.directory().path(), problem,
                        "make the state directory writable, with room to spare"});
  }
}

}  // namespace

std::map<std::string, std::set<std::string>> hosts_by_volume(const config::Config& config) {
  std::map<std::string, std::set<std::string>> hosts;
  for (const config::Target& target : config.targets) {
    for (const config::Lun& lun : target.luns) {
      hosts[lun.volume].insert(lun.hosts.begin(), lun.hosts.end());
      hosts[lun.volume].insert(lun.read_only_hosts.begin(), lun.read_only_hosts.end());
    }
  }
  return hosts;
}

const char* waits_for(scsi::Phase phase) {
  switch (phase) {
    case scsi::Phase::kOrder: return "the commands before it";
    case scsi::Phase::kLimit: return "a limit on IOPS or bandwidth";
    case scsi::Phase::kBuffer: return "a buffer";
    case scsi::Phase::kFence: return "the commands that it has aborted";
    case scsi::Phase::kHostData: return "the host's data";
    case scsi::Phase::kDisk: return "the disk";
    case scsi::Phase::kReply: break;
  }
  return "the fabric to deliver its reply";
}

Async<Problems> Diagnosis::problems() {
  Async<> look = service_.look_at_file();
  const auto commands = co_await service::list_commands(service_.threads());
  co_await look;
  Problems problems;
  add_volume_problems(service_, problems);
  add_slow_commands(commands, problems);
  add_portal_problems(service_, problems);
  for (const Inquiry& inquiry : inquiries_) {
    Problems found = co_await inquiry();
    std::ranges::move(found, std::back_inserter(problems));
  }
  for (const Source& source : sources_) std::ranges::move(source(), std::back_inserter(problems));
  add_daemon_problems(service_, log_, problems);
  add_refusals(log_, problems);
  std::ranges::stable_sort(problems, std::greater{}, &Problem::severity);
  co_return problems;
}

}  // namespace rdmatgt::monitor
