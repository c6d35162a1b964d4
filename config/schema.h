#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/address.h"

// A configuration after parsing and validation. Names and IDs are in their normal form: IQNs in
// lower case, hex IDs as bare lower-case digits, paths absolute.
namespace rdmatgt::config {

constexpr std::string_view kAnyName = "*";
constexpr uint16_t kLunMax = 16383;

enum class Protocol : uint8_t { kSrp, kIser, kIscsi };
enum class AluaState : uint8_t { kOptimized, kNonOptimized, kStandby, kUnavailable };

constexpr std::string_view to_string(Protocol protocol) {
  return protocol == Protocol::kSrp ? "srp" : protocol == Protocol::kIser ? "iser" : "iscsi";
}

constexpr std::string_view to_string(AluaState state) {
  return state == AluaState::kOptimized      ? "optimized"
         : state == AluaState::kNonOptimized ? "non-optimized"
         : state == AluaState::kStandby      ? "standby"
                                             : "unavailable";
}

constexpr uint16_t default_port(Protocol protocol) {
  return protocol == Protocol::kSrp ? 5555 : 3260;
}

struct Daemon {
  std::string state_dir = "/var/lib/rdmatgt";
  std::string control_socket = "/run/rdmatgt/control.sock";
  std::vector<unsigned> cpus;  // Empty: every CPU that the process may use.
  bool io_uring = true;
  uint64_t buffer_memory_bytes = uint64_t{1} << 30;  // For data in flight, over all I/O threads.
  std::optional<Endpoint> metrics;
  // Unix groups that may use the control socket, beside root and the daemon's own user.
  std::optional<std::string> admin_group;
  std::optional<std::string> observe_group;
  bool operator==(const Daemon&) const = default;
};

// What an RDMA portal answers in its REP. The defaults are those of Linux's ib_srpt.
struct Rep {
  bool flow_control = true;
  uint8_t initiator_depth = 4;
  uint8_t responder_resources = 4;
  uint8_t rnr_retry_count = 7;
  bool srq = true;
  bool operator==(const Rep&) const = default;
};

struct Portal {
  Protocol protocol = Protocol::kSrp;
  Endpoint endpoint;
  Rep rep;
  uint16_t alua_group = 1;  // Portals of one group have one state.
  AluaState alua_state = AluaState::kOptimized;

  // Identifies the portal across configurations and in stored state.
  std::string name() const { return std::string(to_string(protocol)) + " " + endpoint.to_string(); }
  bool operator==(const Portal&) const = default;
};

struct Limits {  // 0 is no limit.
  uint64_t iops = 0;
  uint64_t bytes_per_second = 0;
  bool operator==(const Limits&) const = default;
};

struct Volume {
  std::string name;
  std::string path;
  std::optional<uint32_t> block_bytes;  // 512 or 4096. Left out: as recorded, or 512 when new.
  bool write_cache = true;
  bool thin = true;  // Where the store can punch holes.
  bool read_only = false;
  std::optional<std::string> wwn;  // An NAA designator: 32 hex digits, or 16.
  std::optional<std::string> serial;
  // For an image. Left out: as Ceph's own tools choose.
  std::optional<std::string> ceph_conf;
  std::optional<std::string> ceph_user;
  std::optional<std::string> ceph_keyring;
  Limits limits;
  bool operator==(const Volume&) const = default;
};

struct ChapCredentials {
  std::string user;
  std::string secret;  // Already read, where the configuration names a file for it.
  bool operator==(const ChapCredentials&) const = default;
};

struct Host {
  std::string name;
  std::vector<std::string> iqns;
  std::vector<std::string> srp_ids;            // 32 digits, 16 for a port GUID, or kAnyName.
  std::vector<Subnet> addresses;               // Empty: any.
  std::optional<ChapCredentials> chap;         // What the host must prove.
  std::optional<ChapCredentials> mutual_chap;  // What the target proves, if the host asks.
  std::optional<std::string> chap_secret_file;
  std::optional<std::string> mutual_chap_secret_file;
  Limits limits;
  bool operator==(const Host&) const = default;
};

struct Lun {
  uint16_t lun = 0;
  std::string volume;
  std::vector<std::string> hosts;
  std::vector<std::string> read_only_hosts;
  bool operator==(const Lun&) const = default;
};

struct Target {
  std::string name;
  std::optional<std::string> iqn;
  std::optional<uint64_t> srp_id;
  std::vector<Lun> luns;  // By number.
  bool operator==(const Target&) const = default;
};

// Portals are in the file's order; volumes, hosts and targets are sorted by name.
struct Config {
  Daemon daemon;
  std::vector<Portal> portals;
  std::vector<Volume> volumes;
  std::vector<Host> hosts;
  std::vector<Target> targets;
  bool operator==(const Config&) const = default;
};

// The volume, host or target of that name, or null.
template <class Entries>
auto* find_named(Entries& entries, std::string_view name) {
  const auto found =
      std::ranges::find_if(entries, [&](const auto& entry) { return entry.name == name; });
  return found == entries.end() ? nullptr : &*found;
}

}  // namespace rdmatgt::config
