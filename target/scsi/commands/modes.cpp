#include <algorithm>

#include "target/scsi/command_table.h"
#include "target/scsi/commands/handlers.h"
#include "target/scsi/commands/parameter_data.h"

// MODE SENSE and MODE SELECT (SPC-4, 7.5). Every change is saved, whether or not the host asks:
// a host that has turned the cache off goes on believing so.
namespace rdmatgt::scsi {
namespace {

constexpr uint8_t kSavable = 0x80;
constexpr uint8_t kHasSubpage = 0x40;
constexpr uint8_t kCodeMask = 0x3f;
constexpr uint8_t kCaching = 0x08;
constexpr uint8_t kControl = 0x0a;
constexpr uint8_t kWriteCacheBit = 0x04;       // Caching, byte 2.
constexpr uint8_t kDescriptorSenseBit = 0x04;  // Control, byte 2.
constexpr uint8_t kWriteProtectBit = 0x08;     // Control, byte 4.

// Every page, with its fixed bits and the given values.
std::vector<ByteVector> pages_for(const Modes& modes) {
  const auto page = [](ByteVector start, size_t bytes) {
    start.resize(bytes);
    return start;
  };
  const auto bit = [](bool on, uint8_t value, uint8_t others = 0) -> uint8_t {
    return others | (on ? value : 0);
  };
  constexpr uint8_t kTaskSetForEachNexus = 0x20;
  constexpr uint8_t kUnrestrictedReordering = 0x10;
  constexpr uint8_t kAbortedTasksGetStatus = 0x40;
  return {
      page({0x01, 10}, 12),  // Error recovery
      page({kSavable | kCaching, 18, bit(modes.write_cache, kWriteCacheBit)}, 20),
      page({kSavable | kControl, 10,
            bit(modes.descriptor_sense, kDescriptorSenseBit, kTaskSetForEachNexus),
            kUnrestrictedReordering, bit(modes.write_protect, kWriteProtectBit),
            kAbortedTasksGetStatus, 0, 0, 0xff, 0xff},
           12),
      page({kHasSubpage | kControl, 0x01, 0, 28, 0x01}, 32),  // Implicit ALUA is on.
      page({0x1c, 10, 0x08}, 12),                             // Informational exceptions are off.
  };
}

uint8_t code_of(Bytes page) { return page[0] & kCodeMask; }
uint8_t subpage_of(Bytes page) { return (page[0] & kHasSubpage) != 0 ? page[1] : 0; }
size_t header_bytes_of(Bytes page) { return (page[0] & kHasSubpage) != 0 ? 4 : 2; }

Modes current_modes(const Unit::Snapshot& state) {
  return {state.write_cache, state.write_protect, state.descriptor_sense};
}

// A host cannot turn on a cache that the administrator has turned off.
std::vector<ByteVector> changeable_bits(const Unit::Snapshot& state) {
  std::vector<ByteVector> pages = pages_for({state.write_cache_allowed, true, true});
  const std::vector<ByteVector> fixed = pages_for({false, false, false});
  for (size_t i = 0; i < pages.size(); ++i) {
    for (size_t at = header_bytes_of(pages[i]); at < pages[i].size(); ++at)
      pages[i][at] ^= fixed[i][at];
  }
  return pages;
}

void put_block_descriptor(const Command& command, bool is_long, bool as_mask, ParameterData& data) {
  const uint64_t blocks = as_mask ? 0 : command.state().blocks;
  const uint32_t block_bytes = as_mask ? 0 : command.block_bytes();
  if (is_long) {
    data.put<8>(blocks).zeros(4).put<4>(block_bytes);
  } else {
    data.put<4>(std::min<uint64_t>(blocks, UINT32_MAX)).put<4>(block_bytes);
  }
}

// Checks a MODE SELECT's header and block descriptor, and leaves `list` at its first page.
Outcome skip_header(const Command& command, bool is_short, Bytes& list) {
  const size_t header_bytes = is_short ? 4 : 8;
  if (list.size() < header_bytes) return sense::kParameterListLength;
  const size_t descriptor_bytes = is_short ? list[3] : load_be<2>(list, 6);
  if (list.size() < header_bytes + descriptor_bytes) return sense::kParameterListLength;
  if (descriptor_bytes != 0) {
    const bool is_long = !is_short && (list[4] & 0x01) != 0;
    if (descriptor_bytes != (is_long ? 16 : 8) ||
        load_be<3>(list, header_bytes + descriptor_bytes - 3) != command.block_bytes()) {
      return sense::kInvalidFieldInParameters;
    }
  }
  list = list.subspan(header_bytes + descriptor_bytes);
  return {};
}

Outcome apply_pages(const Unit::Snapshot& state, Bytes list, Modes& modes) {
  const std::vector<ByteVector> current = pages_for(current_modes(state));
  const std::vector<ByteVector> changeable = changeable_bits(state);
  while (!list.empty()) {
    const size_t header_bytes = header_bytes_of(list);
    if (list.size() < header_bytes) return sense::kParameterListLength;
    const size_t bytes = header_bytes + (header_bytes == 2 ? list[1] : load_be<2>(list, 2));
    if (list.size() < bytes) return sense::kParameterListLength;
    const auto known = std::ranges::find_if(current, [&](const ByteVector& each) {
      return code_of(each) == code_of(list) && subpage_of(each) == subpage_of(list) &&
             header_bytes_of(each) == header_bytes && each.size() == bytes;
    });
    if (known == current.end()) return sense::kInvalidFieldInParameters;
    const ByteVector& mask = changeable[known - current.begin()];
    for (size_t at = header_bytes; at < bytes; ++at) {
      if (((list[at] ^ (*known)[at]) & ~mask[at]) != 0) return sense::kInvalidFieldInParameters;
    }
    if (code_of(list) == kCaching && state.write_cache_allowed) {
      modes.write_cache = (list[2] & kWriteCacheBit) != 0;
    } else if (code_of(list) == kControl && subpage_of(list) == 0) {
      modes.descriptor_sense = (list[2] & kDescriptorSenseBit) != 0;
      modes.write_protect = (list[4] & kWriteProtectBit) != 0;
    }
    list = list.subspan(bytes);
  }
  return {};
}

}  // namespace

Outcome mode_sense(Command& command) {
  enum Control : uint8_t { kCurrent, kChangeable, kDefault, kSaved };
  const Bytes cdb = command.cdb();
  const Unit::Snapshot& state = command.state();
  const bool is_short = cdb_bytes_of(cdb[0]) == 6;
  const bool is_long_lba = !is_short && (cdb[1] & 0x10) != 0;
  const uint8_t control = cdb[2] >> 6;
  const uint8_t code = cdb[2] & kCodeMask;

  const bool is_protected =
      state.read_only || state.write_protect || command.view().grant.read_only;
  const uint8_t device_flags = 0x10 | (is_protected ? 0x80 : 0);  // DPO and FUA are supported.
  ParameterData data;
  data.zeros(is_short ? 2 : 3).put<1>(device_flags).pad_to(is_short ? 4 : 8);
  if ((cdb[1] & 0x08) == 0) {
    put_block_descriptor(command, is_long_lba, control == kChangeable, data);
    is_short ? data.set_length<1>(3) : data.set_length<2>(6).set<1>(4, is_long_lba ? 1 : 0);
  }

  const size_t before_pages = data.size();
  const Modes modes = control == kDefault ? Modes{state.write_cache_allowed} : current_modes(state);
  for (const ByteVector& page :
       control == kChangeable ? changeable_bits(state) : pages_for(modes)) {
    if ((code == kCodeMask || code == code_of(page)) &&
        (cdb[3] == 0xff || cdb[3] == subpage_of(page))) {
      data.put(page);
    }
  }
  if (data.size() == before_pages) return invalid_cdb_field(cdb[3] != 0 ? 3 : 2);
  is_short ? data.set_length<1>(0) : data.set_length<2>(0);
  return command.reply(data.bytes(), is_short ? cdb[4] : load_be<2>(cdb, 7));
}

Async<Outcome> mode_select(Command& command) {
  const Bytes cdb = command.cdb();
  const bool is_short = cdb_bytes_of(cdb[0]) == 6;
  const uint32_t list_bytes = is_short ? cdb[4] : load_be<2>(cdb, 7);
  if (list_bytes == 0) co_return Outcome();
  if ((cdb[1] & 0x10) == 0) co_return invalid_cdb_field(1);  // Only the standard's page format.
  // Modes are shared, so a host that may only read could otherwise stop the others from writing.
  if (command.view().grant.read_only) co_return sense::kWriteProtected;
  Outcome outcome = co_await command.receive(list_bytes);
  if (!outcome.good()) co_return outcome;
  Bytes list = command.buffer(list_bytes);
  outcome = skip_header(command, is_short, list);
  if (outcome.good()) outcome = command.begin_change();
  if (!outcome.good()) co_return outcome;

  bool must_flush = false;
  const Unit::Edit edit = [&](HostState& state, ReservationEffects&) -> Outcome {
    if (command.task().aborted()) return Status::kTaskAborted;
    const Outcome applied = apply_pages(command.view().refresh(), list, state.modes);
    // Also where nothing changes: an earlier attempt may have been aborted before its flush.
    must_flush = !state.modes.write_cache || state.modes.write_protect;
    return applied;
  };
  ReservationEffects effects;
  outcome = co_await command.unit().change(command.executor(), command.view().nexus, edit, effects);
  if (outcome.good() && must_flush && command.state().ready) outcome = co_await command.flush();
  co_return outcome;
}

}  // namespace rdmatgt::scsi
