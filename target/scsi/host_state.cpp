#include <nlohmann/json.hpp>

#include "base/text.h"
#include "target/scsi/notice.h"
#include "target/scsi/unit.h"

// The stored forms of HostState and Notice. Every later release must read what this writes.
namespace rdmatgt::scsi {
namespace {

using nlohmann::json;

// Initiator ports are stored as hex, because a peer's name need not be valid UTF-8.
json nexus_json(const NexusId& nexus, json more = json::object()) {
  more["protocol"] = nexus.protocol == Protocol::kSrp ? "srp" : "iscsi";
  more["initiator_port_hex"] = to_hex(text_bytes(nexus.initiator_port));
  more["relative_port"] = nexus.relative_port;
  return more;
}

NexusId read_nexus(const json& stored) {
  const bool srp = stored.at("protocol") == "srp";
  const auto port = from_hex(stored.at("initiator_port_hex").get<std::string>());
  if (!port || (!srp && stored.at("protocol") != "iscsi")) {
    throw std::invalid_argument("an initiator port is unreadable");
  }
  return {srp ? Protocol::kSrp : Protocol::kIscsi, std::string(bytes_text(*port)),
          stored.at("relative_port")};
}

Result<Reservations> read_reservations(const json& stored) {
  Reservations state;
  const unsigned type = stored.at("type");
  if (type != 0 && !is_reservation_type(type)) return fail("{} is no reservation type", type);
  state.type = static_cast<ReservationType>(type);
  state.generation = stored.at("generation");
  state.persist = stored.at("aptpl");
  for (const json& each : stored.at("registrations")) {
    state.registrations.push_back({read_nexus(each), each.at("key"), each.at("holder")});
  }
  const auto holds = [&](const Registration& each) { return state.holds(each.nexus); };
  if ((type != 0) != std::ranges::any_of(state.registrations, holds)) {
    return fail("the reservation and its holder disagree");
  }
  return state;
}

}  // namespace

std::string HostState::serialize() const {
  json registrations = json::array();
  for (const auto& each : reservations.registrations)
    registrations.push_back(nexus_json(each.nexus, {{"key", each.key}, {"holder", each.holder}}));
  return json{{"reservations",
               {{"type", static_cast<unsigned>(reservations.type)},
                {"generation", reservations.generation},
                {"aptpl", reservations.persist},
                {"registrations", registrations}}},
              {"modes",
               {{"write_cache", modes.write_cache},
                {"write_protect", modes.write_protect},
                {"descriptor_sense", modes.descriptor_sense}}}}
      .dump();
}

Result<HostState> HostState::parse(const state::Record::Loaded& stored) {
  HostState state;
  if (stored.contents.empty()) return state;
  try {
    const json root = json::parse(stored.contents);
    const auto reservations = read_reservations(root.at("reservations"));
    if (!reservations) return pass_on(reservations);
    const json& modes = root.at("modes");
    state = {*reservations,
             {modes.at("write_cache"), modes.at("write_protect"), modes.at("descriptor_sense")}};
  } catch (const std::exception& error) {
    return fail("{}", error.what());
  }
  // Only a reboot is a power cycle to the hosts.
  if (!stored.same_boot) {
    if (!state.reservations.persist) state.reservations = {};
    state.reservations.generation = 0;
  }
  return state;
}

std::string Notice::serialize() const {
  json root{{"reset_by", reset_by}, {"attentions", json::array()}, {"aborts", json::array()}};
  if (sender) root["sender"] = nexus_json(*sender);
  for (const auto& [nexus, cause] : effects.attentions) {
    root["attentions"].push_back(
        nexus_json(nexus, {{"sense", {cause.key, cause.code, cause.qualifier}}}));
  }
  for (const NexusId& nexus : effects.to_abort) root["aborts"].push_back(nexus_json(nexus));
  return root.dump();
}

Result<Notice> Notice::parse(const std::string& text) {
  Notice notice;
  try {
    const json root = json::parse(text);
    notice.reset_by = root.at("reset_by");
    if (root.contains("sender")) notice.sender = read_nexus(root.at("sender"));
    for (const json& each : root.at("attentions")) {
      const json& cause = each.at("sense");
      notice.effects.attentions.emplace_back(read_nexus(each),
                                             Sense{cause.at(0), cause.at(1), cause.at(2)});
    }
    for (const json& each : root.at("aborts")) notice.effects.to_abort.push_back(read_nexus(each));
  } catch (const std::exception& error) {
    return fail("{}", error.what());
  }
  return notice;
}

}  // namespace rdmatgt::scsi
