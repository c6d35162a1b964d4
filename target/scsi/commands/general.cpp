#include <algorithm>
#include <bit>

#include "target/scsi/command_table.h"
#include "target/scsi/commands/handlers.h"
#include "target/scsi/commands/limits.h"
#include "target/scsi/commands/parameter_data.h"

// The commands about a unit's condition and size.
namespace rdmatgt::scsi {

// The checks before every handler are all that it asks for.
Outcome test_unit_ready(Command&) { return {}; }

Outcome request_sense(Command& command) {
  Sense condition = sense::kLunNotSupported;
  if (command.has_unit()) {
    const auto attention = command.take_attention();
    condition = attention
                    ? *attention
                    : command.check_access(command.view(), kNeedsMedium | kPassesReserve).sense();
  }
  SenseData data;
  data.encode(condition, (command.cdb()[1] & 0x01) != 0);
  return command.reply(data.bytes(), command.cdb()[4]);
}

// Only the default self-test, which fails if the volume has lost data.
Outcome send_diagnostic(Command& command) {
  if ((command.cdb()[1] & 0xe0) != 0) return invalid_cdb_field(1);
  if (load_be<2>(command.cdb(), 3) != 0) return invalid_cdb_field(3);
  const bool self_test = (command.cdb()[1] & 0x04) != 0;
  return self_test && command.volume().sync_failure() ? sense::kInternalFailure : Outcome();
}

// The medium is fixed, so there is nothing to prevent.
Outcome prevent_allow_medium_removal(Command& command) {
  const uint8_t prevent = command.cdb()[4] & 0x03;
  if (prevent > 1) return invalid_cdb_field(4);
  return prevent == 0 ? Outcome() : command.check_access(command.view(), kCountsAsWrite);
}

// A stop flushes, but the unit stays ready: one host that shuts down must not stop the others'
// disk.
Async<Outcome> start_stop_unit(Command& command) {
  constexpr uint8_t kStart = 0x01;
  constexpr uint8_t kLoadEject = 0x02;
  constexpr uint8_t kNoFlush = 0x04;
  const uint8_t flags = command.cdb()[4];
  const bool sets_power = (flags >> 4) != 0;
  if (!sets_power && (flags & kLoadEject) != 0) co_return invalid_cdb_field(4);
  if (!sets_power && (flags & kStart) != 0) co_return Outcome();
  Outcome outcome = command.check_access(command.view(), kCountsAsWrite);
  if (outcome.good() && (flags & kNoFlush) == 0) outcome = co_await command.flush();
  co_return outcome;
}

Outcome read_capacity10(Command& command) {
  ParameterData data;
  data.put<4>(std::min<uint64_t>(command.state().blocks - 1, UINT32_MAX));
  data.put<4>(command.block_bytes());
  return command.reply(data.bytes(), data.size());
}

Outcome read_capacity16(Command& command) {
  constexpr uint8_t kThinAndReadsZeros = 0xc0;
  ParameterData data;
  data.put<8>(command.state().blocks - 1).put<4>(command.block_bytes()).zeros(1);
  data.put<1>(std::countr_zero(kPhysicalBlockBytes / command.block_bytes()));
  data.put<1>(command.state().thin ? kThinAndReadsZeros : 0).pad_to(32);
  return command.reply(data.bytes(), load_be<4>(command.cdb(), 10));
}

// The lists that were asked for are valid, and empty.
Outcome read_defect_data(Command& command) {
  const Bytes cdb = command.cdb();
  const bool is_short = cdb_bytes_of(cdb[0]) == 10;
  ParameterData data;
  data.zeros(1).put<1>(cdb[is_short ? 2 : 1] & 0x1f).pad_to(is_short ? 4 : 8);
  return command.reply(data.bytes(), is_short ? load_be<2>(cdb, 7) : load_be<4>(cdb, 6));
}

}  // namespace rdmatgt::scsi
