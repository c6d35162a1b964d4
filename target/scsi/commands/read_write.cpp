#include <algorithm>

#include "target/scsi/commands/block_range.h"
#include "target/scsi/commands/handlers.h"
#include "target/scsi/commands/limits.h"

// SBC-3's commands that read, write and compare blocks.
namespace rdmatgt::scsi {
namespace {

using volume::IoStatus;
using volume::Range;

constexpr uint8_t kForceUnitAccess = 0x08;
constexpr uint32_t kCompareStepBytes = 256 * kKiB;
constexpr uint64_t kPrefetchBytesMax = 64 * kMiB;

enum class ByteCheck : uint8_t { kNone, kAllBlocks, kReserved, kOneBlock };

ByteCheck byte_check_of(Bytes cdb) { return static_cast<ByteCheck>((cdb[1] >> 1) & 3); }
bool has_fua(const Command& command) { return (flags_of(command.cdb()) & kForceUnitAccess) != 0; }

Outcome check_transfer(const Command& command, const BlockRange& range) {
  if ((flags_of(command.cdb()) & kProtectionField) != 0) return invalid_cdb_field(1);
  if (!range.fits(command.state().blocks)) return sense::kLbaOutOfRange;
  if (range.blocks * command.block_bytes() > kTransferBytesMax) {
    return invalid_cdb_field(range.count_field);
  }
  return {};
}

Outcome miscompare(uint32_t offset) {
  static_assert(kTransferBytesMax <= Outcome::kValueMax);
  return {sense::kMiscompare, Outcome::Detail::kInformation, offset};
}

std::optional<size_t> first_difference(Bytes one, Bytes other) {
  if (std::memcmp(one.data(), other.data(), one.size()) == 0) return std::nullopt;
  return std::ranges::mismatch(one, other).in1 - one.begin();
}

// Sets `range` to what a write is to write. An initiator that offers less than the CDB asks for
// gets its whole blocks written and an overflow (RFC 7143, 11.4.5.2).
Outcome plan_blocks(Command& command, Range& range) {
  const BlockRange blocks = BlockRange::of(command.cdb());
  const Outcome checked = check_transfer(command, blocks);
  if (!checked.good()) return checked;
  range = blocks.in_bytes(command.block_bytes());
  const uint64_t wanted = range.length;
  range.length = command.plan_write(wanted);
  if (range.length < wanted &&
      (range.length % command.block_bytes() != 0 || command.task().in_bytes != 0)) {
    return sense::kInvalidFieldInCommandIu;
  }
  return {};
}

Async<Outcome> write_planned(Command& command, bool durable) {
  Range range;
  Outcome outcome = plan_blocks(command, range);
  if (!outcome.good() || range.length == 0) co_return outcome;
  if (range.length > command.task().received_bytes)
    outcome = co_await command.receive(range.length);
  if (outcome.good()) outcome = begin_write(command, range);
  if (!outcome.good()) co_return outcome;
  const IoStatus status = co_await command.volume().write(command.executor(), range.offset,
                                                          command.buffer(range.length));
  if (status != IoStatus::kOk) co_return write_outcome(status);
  if (command.must_flush(durable)) outcome = co_await command.flush();
  co_return outcome;
}

// Reads the range. Unless `expected` is empty, the range must consist of copies of it.
Async<Outcome> compare(Command& command, Range range, Bytes expected) {
  const Buffer scratch = command.scratch(std::min<uint64_t>(range.length, kCompareStepBytes));
  if (!scratch) co_return Status::kBusy;
  for (uint64_t done = 0; done < range.length; done += kCompareStepBytes) {
    const Outcome begun = command.begin_disk();
    if (!begun.good()) co_return begun;
    const MutableBytes data =
        scratch.first(std::min<uint64_t>(range.length - done, kCompareStepBytes));
    const IoStatus status =
        co_await command.volume().read(command.executor(), range.offset + done, data);
    if (status != IoStatus::kOk) co_return read_outcome(status);
    const size_t piece = std::min(expected.size(), data.size());
    for (size_t at = 0; piece > 0 && at < data.size(); at += piece) {
      const size_t from = (done + at) % expected.size();
      const auto differs = first_difference(data.subspan(at, piece), expected.subspan(from, piece));
      if (differs) co_return miscompare(from + *differs);
    }
  }
  co_return Outcome();
}

}  // namespace

Async<Outcome> read_blocks(Command& command) {
  const BlockRange blocks = BlockRange::of(command.cdb());
  Outcome outcome = check_transfer(command, blocks);
  if (!outcome.good()) co_return outcome;
  const Range range = blocks.in_bytes(command.block_bytes());
  const uint32_t bytes = round_up(command.plan_read(range.length), command.block_bytes());
  if (bytes == 0) co_return outcome;
  if (has_fua(command)) outcome = co_await command.flush();
  if (outcome.good() && !command.take_buffer_at_once(bytes)) {
    outcome = co_await command.take_buffer(bytes);
  }
  if (outcome.good()) outcome = command.begin_disk();
  if (!outcome.good()) co_return outcome;
  const IoStatus status =
      co_await command.volume().read(command.executor(), range.offset, command.buffer(bytes));
  co_return read_outcome(status);
}

Async<Outcome> write_blocks(Command& command) { return write_planned(command, has_fua(command)); }

// IMMED is ignored: an answer before the data is durable would hide a failure.
Async<Outcome> synchronize_cache(Command& command) {
  if (!BlockRange::of(command.cdb()).fits(command.state().blocks)) co_return sense::kLbaOutOfRange;
  const Outcome outcome = co_await command.flush();
  co_return outcome;
}

Async<Outcome> prefetch(Command& command) {
  BlockRange blocks = BlockRange::of(command.cdb());
  if (!blocks.fits(command.state().blocks)) co_return sense::kLbaOutOfRange;
  if (blocks.blocks == 0) blocks.blocks = command.state().blocks - blocks.lba;
  Range range = blocks.in_bytes(command.block_bytes());
  range.length = std::min(range.length, kPrefetchBytesMax);
  const Outcome begun = command.begin_disk();
  if (begun.good() && range.length > 0)
    co_await command.volume().prefetch(command.executor(), range);
  co_return begun;
}

Async<Outcome> verify(Command& command) {
  const BlockRange blocks = BlockRange::of(command.cdb());
  const ByteCheck check = byte_check_of(command.cdb());
  Outcome outcome =
      check == ByteCheck::kReserved ? invalid_cdb_field(1) : check_transfer(command, blocks);
  if (!outcome.good() || blocks.blocks == 0) co_return outcome;
  const Range range = blocks.in_bytes(command.block_bytes());
  uint32_t expected_bytes = 0;
  if (check == ByteCheck::kAllBlocks) expected_bytes = range.length;
  if (check == ByteCheck::kOneBlock) expected_bytes = command.block_bytes();
  outcome = co_await command.receive(expected_bytes);
  if (outcome.good()) outcome = co_await compare(command, range, command.buffer(expected_bytes));
  co_return outcome;
}

Async<Outcome> write_and_verify(Command& command) {
  const ByteCheck check = byte_check_of(command.cdb());
  if (check > ByteCheck::kAllBlocks) co_return invalid_cdb_field(1);
  Range range;
  Outcome outcome = plan_blocks(command, range);
  if (outcome.good()) outcome = co_await write_planned(command, true);
  if (!outcome.good() || range.length == 0) co_return outcome;
  const Bytes expected = command.buffer(check == ByteCheck::kAllBlocks ? range.length : 0);
  outcome = co_await compare(command, range, expected);
  co_return outcome;
}

Async<Outcome> or_write(Command& command) {
  Range range;
  Outcome outcome = plan_blocks(command, range);
  if (outcome.good()) outcome = co_await command.receive(range.length);
  if (!outcome.good() || range.length == 0) co_return outcome;
  const Buffer scratch = command.scratch(std::min<uint64_t>(range.length, kCompareStepBytes));
  if (!scratch) co_return Status::kBusy;
  Bytes bits;
  MutableBytes data;
  const std::function<bool()> merge = [&] {
    std::ranges::transform(data, bits, data.begin(), std::bit_or<>());
    return true;
  };
  for (uint64_t done = 0; done < range.length; done += kCompareStepBytes) {
    outcome = begin_write(command, range);
    if (!outcome.good()) co_return outcome;
    data = scratch.first(std::min<uint64_t>(range.length - done, kCompareStepBytes));
    bits = command.buffer(range.length).subspan(done, data.size());
    const IoStatus status =
        co_await command.volume().modify(command.executor(), range.offset + done, data, merge);
    if (status != IoStatus::kOk) co_return write_outcome(status);
  }
  outcome = co_await command.commit(has_fua(command));
  co_return outcome;
}

uint32_t compare_and_write_blocks_max(const Command& command) {
  const auto& volume = command.unit().volume();
  return volume && volume->traits().shared ? volume::kSectorBytes / command.block_bytes()
                                           : kCompareAndWriteBlocksMax;
}

Async<Outcome> compare_and_write(Command& command) {
  const BlockRange blocks{load_be<8>(command.cdb(), 2), command.cdb()[13], 13};
  const Range range = blocks.in_bytes(command.block_bytes());
  if (command.task().out_bytes != 2 * range.length ||
      blocks.blocks > compare_and_write_blocks_max(command)) {
    co_return invalid_cdb_field(13);
  }
  Outcome outcome = check_transfer(command, blocks);
  if (!outcome.good() || range.length == 0) co_return outcome;
  outcome = co_await command.receive(command.plan_write(2 * range.length));
  if (outcome.good()) outcome = begin_write(command, range);
  if (!outcome.good()) co_return outcome;

  const Buffer scratch = command.scratch(range.length);
  if (!scratch) co_return Status::kBusy;
  const MutableBytes data = scratch.first(range.length);
  const Bytes both = command.buffer(2 * range.length);
  std::optional<size_t> differs;
  const std::function<bool()> exchange = [&] {
    differs = first_difference(data, both.first(data.size()));
    std::memcpy(data.data(), both.last(data.size()).data(), data.size());
    return !differs;
  };
  const IoStatus status =
      co_await command.volume().modify(command.executor(), range.offset, data, exchange);
  if (differs) co_return miscompare(*differs);
  if (status != IoStatus::kOk) co_return write_outcome(status);
  outcome = co_await command.commit(has_fua(command));
  co_return outcome;
}

}  // namespace rdmatgt::scsi
