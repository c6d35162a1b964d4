// Queries about what is configured.
#include <nlohmann/json.hpp>

#include "config/spelling.h"
#include "target/control/methods/methods.h"

namespace rdmatgt::control {
namespace {

Json to_json(const config::Limits& limits) {
  return {{"iops", limits.iops}, {"bytes_per_second", limits.bytes_per_second}};
}

// Every export, listed under its `key`: "volume" or "host".
class ExportIndex {
 public:
  ExportIndex(const config::Config& config, const char* key) {
    for (const config::Target& target : config.targets) {
      for (const config::Lun& lun : target.luns) {
        for (const bool read_only : {false, true}) {
          for (const std::string& host : read_only ? lun.read_only_hosts : lun.hosts) {
            const Json entry{{"target", target.name},
                             {"lun", lun.lun},
                             {"volume", lun.volume},
                             {"host", host},
                             {"read_only", read_only}};
            lists_[entry[key]].push_back(entry);
          }
        }
      }
    }
  }

  Json take(const std::string& name) { return std::move(lists_[name]); }

 private:
  std::map<std::string, Json::array_t> lists_;
};

// Refuses a name that is given and unknown.
template <class Entries>
Result<> check_filter(const Entries& entries, std::string_view kind,
                      const std::optional<std::string>& name) {
  if (!name) return {};
  return config::require_named(entries, kind, *name).map([](const auto*) {});
}

Json to_json(const service::ServedVolume& volume) {
  const service::Facts* facts = volume.facts();
  const volume::Volume* bytes = volume.unit->volume().get();
  Json json{{"name", volume.config.name},
            {"path", volume.config.path},
            {"online", volume.online()},
            {"state", to_string(volume.state)},
            {"problem", volume.problem},
            {"fix", volume.fix},
            {"size_bytes", volume.identity.size_bytes},
            {"block_bytes", volume.identity.block_bytes},
            {"is_device", facts != nullptr && facts->is_device},
            {"wwn", volume.identity.wwn},
            {"serial", volume.identity.serial},
            {"read_only", volume.config.read_only || (bytes && bytes->traits().read_only)},
            {"write_cache", volume.config.write_cache},
            {"thin", volume.config.thin && (!bytes || bytes->traits().can_deallocate)},
            {"limits", to_json(volume.config.limits)}};
  if (facts != nullptr && facts->free_bytes) json["free_bytes"] = *facts->free_bytes;
  if (const auto& gateway = volume.open.gateway) {
    json["stalled"] = volume.is_stalled;
    const cluster::Ledger ledger = gateway->ledger();
    for (const cluster::Member& member : ledger.members) {
      const bool is_self = member.number == gateway->gateway();
      json["gateways"].push_back(
          {{"number", member.number},
           {"host", member.host_name},
           {"present", is_self ? gateway->client_for_io(false) != nullptr : member.present()},
           {"self", is_self}});
    }
  }
  if (const auto failure = bytes ? bytes->sync_failure() : std::nullopt) {
    json["sync_failure"] = *failure;
  }
  return json;
}

Reply volumes(Parts& parts, Call& call) {
  const auto only = call.params.text("name");
  const Result<> known = check_filter(parts.service.config().volumes, "volume", only);
  if (!known) co_return pass_on(known);
  ExportIndex exports(parts.service.config(), "volume");
  Json list = Json::array();
  for (const auto& [name, volume] : parts.service.volumes()) {
    if (only && *only != name) continue;
    list.push_back(to_json(volume));
    list.back()["exports"] = exports.take(name);
  }
  co_return wrap("volumes", std::move(list));
}

Json to_json(const config::Host& host) {
  Json json{{"name", host.name},
            {"iqn", host.iqns},
            {"srp_id", host.srp_ids},
            {"address", Json::array()},
            {"limits", to_json(host.limits)}};
  for (const Subnet& subnet : host.addresses) json["address"].push_back(subnet.to_string());
  if (host.chap) json["chap_user"] = host.chap->user;
  if (host.mutual_chap) json["mutual_chap_user"] = host.mutual_chap->user;
  return json;
}

Reply hosts(Parts& parts, Call& call) {
  const auto sessions = co_await service::list_sessions(parts.service.threads());
  const auto only = call.params.text("name");
  const Result<> known = check_filter(parts.service.config().hosts, "host", only);
  if (!known) co_return pass_on(known);
  std::map<std::string, size_t> counts;
  for (const service::SessionView& session : sessions) ++counts[session.host];
  ExportIndex exports(parts.service.config(), "host");
  Json list = Json::array();
  for (const config::Host& host : parts.service.config().hosts) {
    if (only && *only != host.name) continue;
    list.push_back(to_json(host));
    list.back()["exports"] = exports.take(host.name);
    list.back()["sessions"] = counts[host.name];
  }
  co_return wrap("hosts", std::move(list));
}

Json to_json(const access::Target& target, const std::vector<config::Portal>& portals) {
  Json json{{"name", target.name},
            {"iqn", target.iqn},
            {"srp_id", fmt::format("{:016x}", target.srp_id)},
            {"luns", Json::array()},
            {"ports", Json::array()}};
  for (const config::Lun& lun : target.luns) {
    json["luns"].push_back({{"lun", lun.lun},
                            {"volume", lun.volume},
                            {"hosts", lun.hosts},
                            {"read_only_hosts", lun.read_only_hosts}});
  }
  for (size_t i = 0; i < portals.size(); ++i) {
    json["ports"].push_back({{"portal", portals[i].name()}, {"relative_id", target.port_ids[i]}});
  }
  return json;
}

Reply targets(Parts& parts, Call&) {
  const access::Exports& exports = *parts.service.exports();
  Json list = Json::array();
  for (const auto& target : exports.targets()) list.push_back(to_json(target, exports.portals()));
  co_return wrap("targets", std::move(list));
}

Json to_json(const service::PortalStatus& portal) {
  return {{"name", portal.config.name()},
          {"protocol", to_string(portal.config.protocol)},
          {"address", portal.config.endpoint.address.to_string()},
          {"port", portal.config.endpoint.port},
          {"listening", portal.state.listening},
          {"problem", portal.state.problem},
          {"device", portal.state.device},
          {"alua_group", portal.config.alua_group},
          {"alua_state", to_string(portal.config.alua_state)}};
}

Reply portals(Parts& parts, Call&) {
  Json list = Json::array();
  for (const auto& portal : parts.service.portals()) list.push_back(to_json(portal));
  co_return wrap("portals", std::move(list));
}

Json to_json(const scsi::Registration& registration, const scsi::Reservations& reservations,
             const scsi::Unit& unit, const access::Exports& exports) {
  const scsi::NexusId& nexus = registration.nexus;
  Json json{{"key", fmt::format("{:#018x}", registration.key)},
            {"holder", reservations.holds(nexus)},
            {"initiator", nexus.initiator_port},
            {"relative_port", nexus.relative_port}};
  for (const access::Target& target : exports.targets()) {
    const auto port = std::ranges::find(target.port_ids, nexus.relative_port,
                                        [&](uint16_t id) { return unit.shown(id); });
    if (port == target.port_ids.end()) continue;
    json["portal"] = exports.portals()[port - target.port_ids.begin()].name();
  }
  if (unit.sharing() != nullptr) json["gateway"] = nexus.relative_port >> scsi::kLocalPortBits;
  const bool srp = nexus.protocol == scsi::Protocol::kSrp;
  const auto host = exports.identify(
      {.transport = srp ? config::Protocol::kSrp : config::Protocol::kIscsi,
       .initiator = nexus.initiator_port.substr(0, nexus.initiator_port.rfind(",i,"))});
  // A registration has no address, so the address rule's refusal also names the host.
  const std::string& name = host ? (*host)->rules.name : host.error().host;
  if (!name.empty()) json["host"] = name;
  return json;
}

Reply reservations(Parts& parts, Call& call) {
  const auto only = call.params.text("volume");
  const Result<> known = check_filter(parts.service.config().volumes, "volume", only);
  if (!known) co_return pass_on(known);
  Json list = Json::array();
  for (const auto& [name, volume] : parts.service.volumes()) {
    const scsi::Reservations held = volume.unit->host_state().reservations;
    const auto reserver = volume.unit->reserved_by();
    const bool reserved = volume.unit->is_reserved();
    if (only ? *only != name : held.registrations.empty() && !reserved) continue;
    Json json;
    json["volume"] = name;
    json["generation"] = held.generation;
    json["persistent"] = held.persist;
    if (held.type != scsi::ReservationType::kNone) json["type"] = to_string(held.type);
    if (reserved)
      json["reserved_by"] = reserver ? reserver->initiator_port : "a host of another gateway";
    Json& registrations = json["registrations"] = Json::array();
    for (const scsi::Registration& each : held.registrations) {
      registrations.push_back(to_json(each, held, *volume.unit, *parts.service.exports()));
    }
    list.push_back(std::move(json));
  }
  co_return wrap("reservations", std::move(list));
}

Json to_json(const service::Snapshot& snapshot) {
  return {{"volume", snapshot.volume},
          {"path", snapshot.path},
          {"time_ms", snapshot.time_ms},
          {"size_bytes", snapshot.size_bytes}};
}

Reply snapshots(Parts& parts, Call& call) {
  const auto all = co_await parts.snapshots.list();
  const auto only = call.params.text("volume");
  Json list = Json::array();
  for (const service::Snapshot& each : all) {
    if (!only || *only == each.volume) list.push_back(to_json(each));
  }
  co_return wrap("snapshots", std::move(list));
}

}  // namespace

void add_inventory_methods(Parts& parts) {
  add_query(parts, "volumes", volumes, {{"name"}});
  add_query(parts, "hosts", hosts, {{"name"}});
  add_query(parts, "targets", targets);
  add_query(parts, "portals", portals);
  add_query(parts, "reservations", reservations, {{"volume"}});
  add_query(parts, "snapshots", snapshots, {{"volume"}});
}

}  // namespace rdmatgt::control
