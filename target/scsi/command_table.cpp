#include "target/scsi/command_table.h"

#include "target/scsi/commands/handlers.h"

namespace rdmatgt::scsi {
namespace {

template <Outcome (*Handler)(Command&)>
Async<Outcome> at_once(Command& command) {
  co_return Handler(command);
}

constexpr uint8_t kAll = 0xff;
using Usage16 = std::array<uint8_t, 16>;

// The usage of the commands that have a block address and a count; `flags` is their second byte.
constexpr Usage16 block6(uint8_t opcode) { return {opcode, 0x1f, kAll, kAll, kAll}; }
constexpr Usage16 block10(uint8_t opcode, uint8_t flags) {
  return {opcode, flags, kAll, kAll, kAll, kAll, 0, kAll, kAll};
}
constexpr Usage16 block12(uint8_t opcode, uint8_t flags) {
  return {opcode, flags, kAll, kAll, kAll, kAll, kAll, kAll, kAll, kAll};
}
constexpr Usage16 block16(uint8_t opcode, uint8_t flags) {
  return {opcode, flags, kAll, kAll, kAll, kAll, kAll, kAll, kAll, kAll, kAll, kAll, kAll, kAll};
}

constexpr CommandInfo reserve_in(uint8_t action) {
  return {{0x5e, action, 0, 0, 0, 0, 0, kAll, kAll},
          kInStandby,
          at_once<persistent_reserve_in>,
          action};
}
constexpr CommandInfo reserve_out(uint8_t action) {
  return {{0x5f, action, kAll, 0, 0, kAll, kAll, kAll, kAll},
          kInStandby,
          persistent_reserve_out,
          action};
}

constexpr uint8_t kDpoFua = 0x18;
constexpr uint8_t kDpoByteCheck = 0x16;
constexpr unsigned kFlushes = kNeedsMedium | kCountsAsWrite;
// Standby answers READ CAPACITY too, so that a host can set up a path before it needs it.
constexpr unsigned kCapacity = kNeedsMedium | kPassesReserve | kInStandby;

// In order of operation code.
// clang-format off
constexpr auto kCommands = std::to_array<CommandInfo>({
    {{0x00}, kNeedsMedium, at_once<test_unit_ready>},
    {{0x03, 0x01, 0, 0, kAll}, kAlwaysAnswered, at_once<request_sense>},
    {block6(0x08), kReadsMedium, read_blocks},
    {block6(0x0a), kWritesMedium, write_blocks},
    {{0x12, 0x01, kAll, kAll, kAll}, kAlwaysAnswered, at_once<inquiry>},
    {{0x15, 0x11, 0, 0, kAll}, kCountsAsWrite | kInStandby, mode_select},
    {{0x16}, kPassesReserve, reserve_unit},
    {{0x17}, kPassesReserve, release_unit},
    {{0x1a, 0x08, kAll, kAll, kAll}, kCountsAsRead | kInStandby, at_once<mode_sense>},
    {{0x1b, 0x01, 0, 0x0f, 0xf7}, kNeedsMedium | kPassesReserve, start_stop_unit},
    {{0x1d, 0x07}, kNeedsMedium | kCountsAsWrite | kInStandby, at_once<send_diagnostic>},
    {{0x1e, 0, 0, 0, 0x03}, kPassesReserve, at_once<prevent_allow_medium_removal>},
    {{0x25}, kCapacity, at_once<read_capacity10>},
    {block10(0x28, kDpoFua), kReadsMedium, read_blocks},
    {block10(0x2a, kDpoFua), kWritesMedium, write_blocks},
    {block10(0x2e, kDpoByteCheck), kWritesMedium, write_and_verify},
    {block10(0x2f, kDpoByteCheck), kReadsMedium, verify},
    {block10(0x34, 0x02), kReadsMedium, prefetch},
    {block10(0x35, 0x02), kFlushes, synchronize_cache},
    {{0x37, 0, 0x1f, 0, 0, 0, 0, kAll, kAll}, kReadsMedium, at_once<read_defect_data>},
    {block10(0x41, 0x08), kWritesMedium, write_same},
    {{0x42, 0, 0, 0, 0, 0, 0, kAll, kAll}, kWritesMedium | kOnlyIfThin, unmap},
    {{0x55, 0x11, 0, 0, 0, 0, 0, kAll, kAll}, kCountsAsWrite | kInStandby, mode_select},
    {{0x56}, kPassesReserve, reserve_unit},
    {{0x57}, kPassesReserve, release_unit},
    {{0x5a, 0x18, kAll, kAll, 0, 0, 0, kAll, kAll}, kCountsAsRead | kInStandby, at_once<mode_sense>},
    reserve_in(0), reserve_in(1), reserve_in(2), reserve_in(3),
    reserve_out(0), reserve_out(1), reserve_out(2), reserve_out(3),
    reserve_out(4), reserve_out(5), reserve_out(6), reserve_out(7),
    {{0x83, 0x00, 0, 0, 0, 0, 0, 0, 0, 0, kAll, kAll, kAll, kAll}, kFlushes, extended_copy, 0x00},
    {{0x84, 0x00, kAll, 0, 0, 0, 0, 0, 0, 0, kAll, kAll, kAll, kAll}, kCountsAsRead, at_once<receive_copy_status>, 0x00},
    {{0x84, 0x03, 0, 0, 0, 0, 0, 0, 0, 0, kAll, kAll, kAll, kAll}, kCountsAsRead, at_once<receive_copy_parameters>, 0x03},
    {block16(0x88, kDpoFua), kReadsMedium, read_blocks},
    {{0x89, kDpoFua, kAll, kAll, kAll, kAll, kAll, kAll, kAll, kAll, 0, 0, 0, kAll}, kWritesMedium, compare_and_write},
    {block16(0x8a, kDpoFua), kWritesMedium, write_blocks},
    {block16(0x8b, kDpoFua), kWritesMedium, or_write},
    {block16(0x8e, kDpoByteCheck), kWritesMedium, write_and_verify},
    {block16(0x8f, kDpoByteCheck), kReadsMedium, verify},
    {block16(0x90, 0x02), kReadsMedium, prefetch},
    {block16(0x91, 0x02), kFlushes, synchronize_cache},
    {block16(0x93, 0x09), kWritesMedium, write_same},
    {{0x9e, 0x10, 0, 0, 0, 0, 0, 0, 0, 0, kAll, kAll, kAll, kAll}, kCapacity, at_once<read_capacity16>, 0x10},
    {block16(0x9e, 0x12), kReadsMedium, get_lba_status, 0x12},
    {{0xa0, 0, kAll, 0, 0, 0, kAll, kAll, kAll, kAll}, kAlwaysAnswered, at_once<report_luns>},
    {{0xa3, 0xea, 0, 0, 0, 0, kAll, kAll, kAll, kAll}, kPassesReserve | kInAnyPortState, at_once<report_target_port_groups>, 0x0a},
    {{0xa3, 0x0c, 0x87, kAll, kAll, kAll, kAll, kAll, kAll, kAll}, kPassesReserve | kInStandby, at_once<report_supported_operation_codes>, 0x0c},
    {{0xa3, 0x0d, 0x80, 0, 0, 0, kAll, kAll, kAll, kAll}, kPassesReserve | kInStandby, at_once<report_supported_task_management>, 0x0d},
    {block12(0xa8, kDpoFua), kReadsMedium, read_blocks},
    {block12(0xaa, kDpoFua), kWritesMedium, write_blocks},
    {block12(0xae, kDpoByteCheck), kWritesMedium, write_and_verify},
    {block12(0xaf, kDpoByteCheck), kReadsMedium, verify},
    {{0xb7, 0x1f, 0, 0, 0, 0, kAll, kAll, kAll, kAll}, kReadsMedium, at_once<read_defect_data>},
});
// clang-format on

// For each operation code, its first row, or the table's size.
constexpr auto kFirstRow = [] {
  std::array<uint8_t, 256> rows{};
  rows.fill(kCommands.size());
  for (size_t row = kCommands.size(); row-- > 0;) rows[kCommands[row].usage[0]] = row;
  return rows;
}();

}  // namespace

std::span<const CommandInfo> all_commands() { return kCommands; }

bool has_service_actions(uint8_t opcode) {
  return kFirstRow[opcode] < kCommands.size() && kCommands[kFirstRow[opcode]].service_action;
}

const CommandInfo* find_command(uint8_t opcode, uint16_t service_action) {
  for (const CommandInfo& info : all_commands().subspan(kFirstRow[opcode])) {
    if (info.opcode() != opcode) break;
    if (!info.service_action || *info.service_action == service_action) return &info;
  }
  return nullptr;
}

}  // namespace rdmatgt::scsi
