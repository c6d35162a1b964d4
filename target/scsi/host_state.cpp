#include <nlohmann/json.hpp>

#include "base/text.h"
#include "target/scsi/unit.h"

// The stored form of HostState. Every later release must read what this writes.
namespace rdmatgt::scsi {
namespace {

using nlohmann::json;

// Initiator ports are stored as hex, because a peer's name need not be valid UTF-8.
json registration_json(const Registration& registration) {
  return {{"protocol", registration.nexus.protocol == Protocol::kSrp ? "srp" : "iscsi"},
          {"initiator_port_hex", to_hex(text_bytes(registration.nexus.initiator_port))},
          {"relative_port", registration.nexus.relative_port},
          {"key", registration.key},
          {"holder", registration.holder}};
}

Result<Reservations> read_reservations(const json& stored) {
  Reservations state;
  const unsigned type = stored.at("type");
  if (type != 0 && !is_reservation_type(type)) return fail("{} is no reservation type", type);
  state.type = static_cast<ReservationType>(type);
  state.generation = stored.at("generation");
  state.persist = stored.at("aptpl");
  for (const json& each : stored.at("registrations")) {
    const bool srp = each.at("protocol") == "srp";
    const auto port = from_hex(each.at("initiator_port_hex").get<std::string>());
    if (!port || (!srp && each.at("protocol") != "iscsi"))
      return fail("a registration is unreadable");
    const NexusId nexus{srp ? Protocol::kSrp : Protocol::kIscsi, std::string(bytes_text(*port)),
                        each.at("relative_port")};
    state.registrations.push_back({nexus, each.at("key"), each.at("holder")});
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
    registrations.push_back(registration_json(each));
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
  } catch (const json::exception& error) {
    return fail("{}", error.what());
  }
  // Only a reboot is a power cycle to the hosts.
  if (!stored.same_boot) {
    if (!state.reservations.persist) state.reservations = {};
    state.reservations.generation = 0;
  }
  return state;
}

}  // namespace rdmatgt::scsi
