#include <algorithm>

#include "base/text.h"
#include "target/scsi/commands/handlers.h"
#include "target/scsi/commands/parameter_data.h"

// The wire side of reservations. Their rules are in reservations.cpp.
namespace rdmatgt::scsi {
namespace {

using Action = ReservationRequest::Action;

constexpr size_t kBasicListBytes = 24;
constexpr size_t kListBytesMax = 64 * kKiB;
constexpr size_t kSrpTransportIdBytes = 24;
constexpr uint8_t kIscsiNameOnly = 0x05;
constexpr uint8_t kIscsiNameAndIsid = 0x45;
constexpr size_t kIscsiPortNameBytesMax = 223 + 17;
constexpr std::string_view kIsidSeparator = ",i,0x";

// SPC-4, 7.6.4.
ParameterData transport_id(const NexusId& nexus) {
  ParameterData id;
  if (nexus.protocol == Protocol::kSrp) {
    id.put<1>(static_cast<uint8_t>(Protocol::kSrp)).zeros(7);
    return id.put(from_hex(nexus.initiator_port).value_or(ByteVector(16)));
  }
  id.put<1>(kIscsiNameAndIsid).zeros(3).terminated_text(nexus.initiator_port);
  return id.pad_to(std::max<size_t>(id.size(), 24)).set_length<2>(2);
}

// Takes one TransportID off the front of `list`, and adds its initiator ports on each of `ports`
// that has its protocol. An iSCSI name without an ISID stands for that initiator's present
// sessions.
bool take_transport_id(const Unit& unit, Bytes& list, const std::vector<TargetPort>& ports,
                       std::vector<NexusId>& found) {
  if (list.size() < 4) return false;
  const bool srp = list[0] == static_cast<uint8_t>(Protocol::kSrp);
  const size_t bytes = srp ? kSrpTransportIdBytes : 4 + load_be<2>(list, 2);
  if (list.size() < bytes) return false;
  const Bytes id = list.first(bytes);
  list = list.subspan(bytes);
  const std::string_view text = bytes_text(id.subspan(4));
  const std::string name = srp ? to_hex(id.last(16)) : ascii_lower(text.substr(0, text.find('\0')));
  const bool whole = srp || (id[0] == kIscsiNameAndIsid && name.size() <= kIscsiPortNameBytesMax &&
                             name.find(kIsidSeparator) != std::string::npos);

  const size_t before = found.size();
  const std::vector<NexusId> present =
      id[0] == kIscsiNameOnly ? unit.attached() : std::vector<NexusId>();
  for (const TargetPort& port : ports) {
    if (srp != (port.protocol == Protocol::kSrp)) continue;
    if (whole) found.push_back({port.protocol, name, port.relative_id});
    std::ranges::copy_if(present, std::back_inserter(found), [&](const NexusId& each) {
      return each.relative_port == port.relative_id &&
             each.initiator_port.starts_with(name + std::string(kIsidSeparator));
    });
  }
  return found.size() > before && found.size() <= Reservations::kRegistrationsMax;
}

Outcome parse_move(const Command& command, Bytes list, ReservationRequest& request) {
  request.unregister = (list[17] & 0x02) != 0;
  request.persist = (list[17] & 0x01) != 0;
  const uint32_t id_bytes = load_be<4>(list, 20);
  if (id_bytes > list.size() - kBasicListBytes) return sense::kParameterListLength;
  const auto ports = command.unit().all_ports(*command.view().grant.ports);
  const auto port = std::ranges::find(ports, load_be<2>(list, 18), &TargetPort::relative_id);
  Bytes id = list.subspan(kBasicListBytes, id_bytes);
  if (port == ports.end() || !take_transport_id(command.unit(), id, {*port}, request.others)) {
    return sense::kInvalidFieldInParameters;
  }
  return {};
}

Outcome parse_list(const Command& command, Bytes list, ReservationRequest& request) {
  request.key = load_be<8>(list, 0);
  request.action_key = load_be<8>(list, 8);
  if (request.action == Action::kRegisterAndMove) return parse_move(command, list, request);
  const bool lists_initiators = (list[20] & 0x08) != 0;
  const bool all_ports = (list[20] & 0x04) != 0;
  request.persist = (list[20] & 0x01) != 0;

  std::vector<TargetPort> ports = {command.unit().shown(command.grant().port)};
  if (all_ports) ports = command.unit().all_ports(*command.view().grant.ports);
  const NexusId& sender = request.nexus;
  for (const TargetPort& port : ports) {
    if (port.protocol != sender.protocol || port.relative_id == sender.relative_port) continue;
    request.other_ports.push_back({sender.protocol, sender.initiator_port, port.relative_id});
  }

  if (!lists_initiators)
    return list.size() == kBasicListBytes ? Outcome() : sense::kParameterListLength;
  if (request.action != Action::kRegister) return sense::kInvalidFieldInParameters;
  if (list.size() < 28 || load_be<4>(list, 24) > list.size() - 28)
    return sense::kParameterListLength;
  for (Bytes ids = list.subspan(28, load_be<4>(list, 24)); !ids.empty();) {
    if (!take_transport_id(command.unit(), ids, ports, request.others)) {
      return sense::kInvalidFieldInParameters;
    }
  }
  return {};
}

void put_full_status(const Reservations& state, ParameterData& data) {
  for (const Registration& each : state.registrations) {
    const bool holds = state.holds(each.nexus);
    const ParameterData id = transport_id(each.nexus);
    data.put<8>(each.key).zeros(4).put<1>(holds ? 1 : 0);
    data.put<1>(holds ? static_cast<uint8_t>(state.type) : 0).zeros(4);
    data.put<2>(each.nexus.relative_port).put<4>(id.size()).put(id.bytes());
  }
}

void report_change(const Command& command, const ReservationRequest& request) {
  const char* type = to_string(request.type);
  switch (request.action) {
    case Action::kReserve:
      return command.report("reservation", fmt::format("took a reservation ({})", type));
    case Action::kRelease: return command.report("reservation", "released its reservation");
    case Action::kClear: return command.report("reservation", "cleared all registrations");
    case Action::kRegisterAndMove: return command.report("reservation", "moved its reservation");
    case Action::kPreempt:
    case Action::kPreemptAndAbort:
      return command.report("reservation", fmt::format("preempted key {:#x}", request.action_key));
    case Action::kRegister:
    case Action::kRegisterIgnoringKey: break;  // Clusters repeat these all day.
  }
}

// Registering another initiator, or releasing what all registrants hold, could undo a fence.
bool affects_others(const ReservationRequest& request, const Reservations& state) {
  return !request.others.empty() || (request.action == Action::kRelease &&
                                     state.holds(request.nexus) && state.sole_holder() == nullptr);
}

// Extents and third parties are obsolete. A host that may only read must not lock out writers.
Outcome check_plain_reserve(const Command& command) {
  if ((command.cdb()[1] & 0x1f) != 0) return invalid_cdb_field(1);
  return command.view().grant.read_only ? sense::kWriteProtected : Outcome();
}

}  // namespace

Async<Outcome> reserve_unit(Command& command) {
  Outcome outcome = check_plain_reserve(command);
  if (!outcome.good()) co_return outcome;
  outcome = co_await command.unit().reserve(command.executor(), command.view().nexus);
  co_return outcome;
}

Async<Outcome> release_unit(Command& command) {
  if ((command.cdb()[1] & 0x1f) != 0) co_return invalid_cdb_field(1);
  const Outcome outcome = command.unit().release(command.view().nexus);
  const bool told = co_await command.unit().drop_idle_claim(command.executor());
  co_return told ? outcome : Status::kBusy;
}

Outcome persistent_reserve_in(Command& command) {
  enum ServiceAction : uint8_t { kReadKeys, kReadReservation, kCapabilities, kFullStatus };
  if (command.unit().is_reserved()) return Status::kReservationConflict;
  const Reservations state = command.unit().host_state().reservations;
  const uint8_t action = command.cdb()[1] & 0x1f;
  const uint32_t allocation_bytes = load_be<2>(command.cdb(), 7);
  ParameterData data;
  if (action == kCapabilities) {
    data.put<2>(8).put<1>(0x1d);                  // CRH, SPEC_I_PT, ALL_TG_PT and APTPL.
    data.put<1>(0xb0 | (state.persist ? 1 : 0));  // A type mask follows; ALLOW COMMANDS is 3.
    return command.reply(data.put<2>(0xea01).zeros(2).bytes(), allocation_bytes);
  }

  data.put<4>(state.generation).zeros(4);
  if (action == kReadKeys) {
    for (const Registration& each : state.registrations) data.put<8>(each.key);
  } else if (action == kFullStatus) {
    put_full_status(state, data);
  } else if (state.type != ReservationType::kNone) {
    const Registration* holder = state.sole_holder();
    data.put<8>(holder != nullptr ? holder->key : 0).zeros(5);
    data.put<1>(static_cast<uint8_t>(state.type)).zeros(2);
  }
  return command.reply(data.set_length<4>(4).bytes(), allocation_bytes);
}

Async<Outcome> persistent_reserve_out(Command& command) {
  const Bytes cdb = command.cdb();
  ReservationRequest request;
  request.action = static_cast<Action>(cdb[1] & 0x1f);
  request.nexus = command.unit().shown(command.nexus_id());
  // The scope is in the top bits, and only the whole unit, 0, exists.
  if (is_reservation_type(cdb[2])) request.type = static_cast<ReservationType>(cdb[2]);
  const bool needs_type = request.action == Action::kReserve || request.action == Action::kRelease;
  if (needs_type && request.type == ReservationType::kNone) co_return invalid_cdb_field(2);
  // A host that may only read may register, to be let in, but not lock out or fence others.
  const bool registers =
      request.action == Action::kRegister || request.action == Action::kRegisterIgnoringKey;
  if (command.view().grant.read_only && !registers && request.action != Action::kRelease) {
    co_return sense::kWriteProtected;
  }
  const uint32_t list_bytes = load_be<4>(cdb, 5);
  if (list_bytes < kBasicListBytes || list_bytes > kListBytesMax)
    co_return sense::kParameterListLength;

  Outcome outcome = co_await command.receive(list_bytes);
  if (outcome.good()) outcome = parse_list(command, command.buffer(list_bytes), request);
  if (outcome.good()) outcome = command.begin_change();
  if (!outcome.good()) co_return outcome;

  bool changed = false;
  const Unit::Edit edit = [&](HostState& state, ReservationEffects& effects) -> Outcome {
    if (command.task().aborted()) return Status::kTaskAborted;
    if (command.unit().is_reserved()) return Status::kReservationConflict;
    const Reservations before = state.reservations;
    if (command.view().grant.read_only && affects_others(request, before)) {
      return sense::kWriteProtected;
    }
    const Outcome applied = state.reservations.apply(request, effects);
    if (command.view().grant.read_only) state.reservations.persist |= before.persist;
    changed = state.reservations != before;
    return applied;
  };
  ReservationEffects effects;
  outcome = co_await command.unit().change(command.executor(), command.view().nexus, edit, effects);
  if (!outcome.good()) co_return outcome;
  if (changed) report_change(command, request);
  if (!effects.to_abort.empty()) co_await command.abort_tasks_of(effects.to_abort);
  co_return outcome;
}

}  // namespace rdmatgt::scsi
