#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "config/schema.h"
#include "target/scsi/nexus.h"

// Who may reach what: the one access check of all transports.
namespace rdmatgt::access {

class Quota;

struct Host {
  config::Host rules;
  // These two last from one configuration to the next. Null is no limit.
  std::shared_ptr<scsi::Throttle> limit;
  std::shared_ptr<Quota> quota;
};

struct Target {
  std::string name;
  std::string iqn;
  uint64_t srp_id = 0;  // Both halves of the SRP target port ID.
  std::vector<config::Lun> luns;
  std::vector<uint16_t> port_ids;  // The stored relative port ID on each of the portals.
};

// What a peer has presented.
struct Login {
  config::Protocol transport = config::Protocol::kSrp;
  std::string portal;                // config::Portal::name()
  std::optional<IpAddress> address;  // Native InfiniBand has none.
  std::string initiator;             // The IQN in any case, or the SRP port ID as 32 hex digits.
  std::string isid;                  // For iSCSI and iSER: 12 hex digits.
  std::string target;                // The IQN, or the SRP target port ID as 32 hex digits.
};

enum class Rule : uint8_t {
  kProtocol,   // The login is malformed, or asks for what is not offered.
  kName,       // No host has the initiator's name.
  kAddress,    // A host has the name, but not the address.
  kChap,       // Authentication failed or was skipped.
  kTarget,     // There is no such target, or portal.
  kExport,     // The target has no LUN for the host.
  kResources,  // A limit was reached.
  kDeadline,   // The login took too long.
};

// "protocol", "name", "address", "chap", "target", "export", "resources" or "deadline".
const char* to_string(Rule rule);

struct Refusal {
  Rule rule = Rule::kProtocol;
  std::string cause;  // The rule that was missed, in words, and how to meet it.
  std::string host;   // If one matched.
};

template <class T>
using Checked = tl::expected<T, Refusal>;

struct Admission {
  Login login;
  std::string target;  // Its name in the configuration.
  scsi::NexusId nexus;
  scsi::Grant grant;
  std::optional<config::ChapCredentials> chap;  // What the transport must have verified.
  std::shared_ptr<Quota> quota;
};

// One configuration, joined with its stored identities and open units. It never changes, and all
// threads share it.
class Exports {
 public:
  // `units` has an entry for every volume that a target names.
  Exports(std::vector<config::Portal> portals, std::vector<Host> hosts, std::vector<Target> targets,
          std::map<std::string, std::shared_ptr<scsi::Unit>> units);
  Exports(const Exports&) = delete;

  const std::vector<config::Portal>& portals() const { return portals_; }
  const std::vector<Host>& hosts() const { return hosts_; }
  const std::vector<Target>& targets() const { return targets_; }

  // The one host that a login's name and address match. The most exact name decides, and a failed
  // address check never falls through to a looser name.
  Checked<const Host*> identify(const Login& login) const;
  // identify(), and then the target. iSCSI authenticates between the two, so that a stranger
  // learns nothing about targets.
  Checked<Admission> admit(const Login& login) const;
  // The target that the login asks for, or null.
  const Target* find_target(const Login& login) const;
  // The targets that have a LUN for the host.
  std::vector<const Target*> targets_for(const Host& host) const;
  // Those through which the volume is exported.
  std::vector<scsi::TargetPort> ports_of(const std::string& volume) const;

 private:
  using HostIndex = std::multimap<std::string, const Host*, std::less<>>;
  struct Exported {
    std::shared_ptr<scsi::Unit> unit;
    std::shared_ptr<const std::vector<scsi::TargetPort>> ports;
  };
  scsi::TargetPort port_of(const Target& target, size_t portal) const;

  std::vector<config::Portal> portals_;
  std::vector<Host> hosts_;
  std::vector<Target> targets_;
  HostIndex by_iqn_;
  HostIndex by_srp_id_;
  std::map<std::string, const Target*> targets_by_iqn_;
  std::map<std::string, const Target*> targets_by_port_id_;
  std::map<std::string, Exported> volumes_;
};

}  // namespace rdmatgt::access
