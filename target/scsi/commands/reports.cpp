#include <map>

#include "target/scsi/command_table.h"
#include "target/scsi/commands/handlers.h"
#include "target/scsi/commands/parameter_data.h"

// SPC-4's REPORT commands.
namespace rdmatgt::scsi {
namespace {

uint32_t allocation_of(const Command& command) { return load_be<4>(command.cdb(), 6); }

bool is_offered(const Command& command, const CommandInfo* info) {
  return info != nullptr && (command.state().thin || !info->has(kOnlyIfThin));
}

// Zeros say that no timeout is specified.
void put_timeouts(ParameterData& data) { data.put<2>(10).zeros(10); }

void put_all_commands(const Command& command, bool timeouts, ParameterData& data) {
  data.zeros(4);
  for (const CommandInfo& info : all_commands()) {
    if (!is_offered(command, &info)) continue;
    data.put<1>(info.opcode()).zeros(1).put<2>(info.service_action.value_or(0)).zeros(1);
    data.put<1>((timeouts ? 0x02 : 0) | (info.service_action ? 0x01 : 0)).put<2>(info.cdb_bytes());
    if (timeouts) put_timeouts(data);
  }
  data.set_length<4>(0);
}

}  // namespace

Outcome report_luns(Command& command) {
  constexpr uint8_t kWellKnownOnly = 1;
  const uint8_t select = command.cdb()[2];
  if (select > 2) return invalid_cdb_field(2);
  command.nexus().luns_changed = false;
  ParameterData data;
  data.zeros(8);
  if (select != kWellKnownOnly) {
    for (const LunGrant& lun : command.grant().luns) data.put<8>(encode_lun(lun.lun));
  }
  return command.reply(data.set<4>(0, data.size() - 8).bytes(), allocation_of(command));
}

Outcome report_target_port_groups(Command& command) {
  constexpr uint8_t kSupportedStates = 0x0f;  // Unavailable, standby and both active ones.
  constexpr size_t kPortsInGroupMax = 255;
  const uint8_t format = command.cdb()[1] >> 5;
  if (format > 1) return invalid_cdb_field(1);
  std::map<uint16_t, std::vector<const TargetPort*>> groups;
  const auto all_ports = command.unit().all_ports(*command.view().grant.ports);
  for (const TargetPort& port : all_ports) {
    if (groups[port.group].size() < kPortsInGroupMax) groups[port.group].push_back(&port);
  }

  ParameterData data;
  data.zeros(4);
  if (format == 1) data.put<1>(0x10).zeros(3);
  for (const auto& [group, ports] : groups) {
    data.put<1>(static_cast<uint8_t>(ports[0]->state)).put<1>(kSupportedStates).put<2>(group);
    data.zeros(3).put<1>(ports.size());
    for (const TargetPort* port : ports) data.put<4>(port->relative_id);
  }
  return command.reply(data.set_length<4>(0).bytes(), allocation_of(command));
}

Outcome report_supported_operation_codes(Command& command) {
  enum Option : uint8_t { kAll, kByOpcode, kByServiceAction, kByEither };
  const Bytes cdb = command.cdb();
  const bool timeouts = (cdb[2] & 0x80) != 0;
  const uint8_t option = cdb[2] & 0x07;
  ParameterData data;
  if (option == kAll) {
    put_all_commands(command, timeouts, data);
    return command.reply(data.bytes(), allocation_of(command));
  }

  const uint16_t service_action = load_be<2>(cdb, 4);
  const CommandInfo* info = find_command(cdb[3], service_action);
  const bool is_plain = info != nullptr && !info->service_action;
  if (option > kByEither || (option == kByOpcode && has_service_actions(cdb[3])) ||
      (option == kByServiceAction && is_plain)) {
    return invalid_cdb_field(2);
  }
  if (!is_offered(command, info) || (option == kByEither && is_plain && service_action != 0)) {
    data.put<2>(0x01).zeros(2);  // Not supported.
  } else {
    data.put<2>(timeouts ? 0x83 : 0x03).put<2>(info->cdb_bytes());
    data.put(Bytes(info->usage).first(info->cdb_bytes()));
    if (timeouts) put_timeouts(data);
  }
  return command.reply(data.bytes(), allocation_of(command));
}

Outcome report_supported_task_management(Command& command) {
  constexpr uint8_t kAbortsAndLunReset = 0xd8;  // ABORT TASK, ABORT and CLEAR TASK SET, LUN RESET
  const bool extended = (command.cdb()[2] & 0x80) != 0;
  ParameterData data;
  data.put<1>(kAbortsAndLunReset).pad_to(extended ? 16 : 4).set_length<1>(3);
  return command.reply(data.bytes(), allocation_of(command));
}

}  // namespace rdmatgt::scsi
