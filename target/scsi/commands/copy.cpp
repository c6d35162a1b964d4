#include <algorithm>
#include <bit>

#include "target/scsi/commands/block_range.h"
#include "target/scsi/commands/handlers.h"
#include "target/scsi/commands/limits.h"
#include "target/scsi/commands/parameter_data.h"

// EXTENDED COPY (LID1) between the LUNs of one session (SPC-4, 6.4).
namespace rdmatgt::scsi {
namespace {

using volume::IoStatus;
using volume::Range;

constexpr size_t kHeaderBytes = 16;
constexpr uint32_t kCopyStepBytes = 4 * kStepBytes;

struct Segment {
  std::shared_ptr<Unit> source;
  std::shared_ptr<Unit> destination;
  Range from;
  uint64_t to_offset = 0;
};

struct CopyPlan {
  std::optional<uint8_t> list_id;
  std::vector<std::shared_ptr<Unit>> devices;  // Null for one that the session cannot reach.
  std::vector<Segment> segments;
};

Outcome parse_devices(Command& command, Bytes list, CopyPlan& plan) {
  constexpr uint8_t kNaaOfUnit = 0x03;
  if (list.size() > kCopyDevicesMax * kCopyDeviceBytes) return sense::kTooManyTargetDescriptors;
  for (; !list.empty(); list = list.subspan(kCopyDeviceBytes)) {
    if (list[0] != kIdentifiedCopyDevice) return sense::kUnsupportedTargetDescriptor;
    if (list.size() < kCopyDeviceBytes) return sense::kParameterListLength;
    const bool is_disk = (list[1] & 0x1f) == 0;
    if (!is_disk || list[7] > 20) return sense::kInvalidFieldInParameters;
    const LunView* view =
        (list[5] & 0x3f) == kNaaOfUnit ? command.find_view(list.subspan(8, list[7])) : nullptr;
    const uint32_t block_bytes = load_be<3>(list, 29);
    if (view != nullptr && block_bytes != 0 &&
        block_bytes != view->grant.unit->identity().block_bytes) {
      return sense::kInvalidFieldInParameters;
    }
    plan.devices.push_back(view != nullptr ? view->grant.unit : nullptr);
  }
  return {};
}

// The place in bytes, if the unit has it.
std::optional<Range> locate(const Unit& unit, uint64_t lba, uint64_t bytes) {
  const uint32_t block_bytes = unit.identity().block_bytes;
  const BlockRange blocks{lba, bytes / block_bytes};
  if (bytes % block_bytes != 0 || !blocks.fits(unit.settings().size_bytes / block_bytes)) {
    return std::nullopt;
  }
  return blocks.in_bytes(block_bytes);
}

Outcome parse_segments(Bytes list, CopyPlan& plan) {
  for (; !list.empty(); list = list.subspan(kCopySegmentBytes)) {
    if (list[0] != kBlockToBlockSegment) return sense::kUnsupportedSegmentDescriptor;
    if (list.size() < kCopySegmentBytes) return sense::kParameterListLength;
    if (plan.segments.size() == kCopySegmentsMax) return sense::kTooManySegmentDescriptors;
    if (load_be<2>(list, 2) != kCopySegmentBytes - 4) return sense::kInvalidFieldInParameters;
    const auto device = [&](size_t field) {
      const size_t index = load_be<2>(list, field);
      return index < plan.devices.size() ? plan.devices[index] : nullptr;
    };
    Segment segment{device(4), device(6)};
    if (!segment.source || !segment.destination) return sense::kCopyTargetUnreachable;
    const Unit& counted = (list[1] & 0x02) != 0 ? *segment.destination : *segment.source;
    const uint64_t bytes = uint64_t{load_be<2>(list, 10)} * counted.identity().block_bytes;
    const auto from = locate(*segment.source, load_be<8>(list, 12), bytes);
    const auto to = locate(*segment.destination, load_be<8>(list, 20), bytes);
    if (!from || !to) return sense::kCopyAborted;
    segment.from = *from;
    segment.to_offset = to->offset;
    plan.segments.push_back(std::move(segment));
  }
  return {};
}

Outcome parse_plan(Command& command, Bytes list, CopyPlan& plan) {
  constexpr uint8_t kWithoutListId = 3;
  if (list.size() < kHeaderBytes) return sense::kParameterListLength;
  const uint64_t device_bytes = load_be<2>(list, 2);
  const uint64_t segment_bytes = load_be<4>(list, 8);
  if (device_bytes + segment_bytes > list.size() - kHeaderBytes) return sense::kParameterListLength;
  if (load_be<4>(list, 12) != 0) return sense::kInlineDataTooLong;
  if (((list[1] >> 3) & 3) != kWithoutListId) plan.list_id = list[0];
  const Outcome outcome = parse_devices(command, list.subspan(kHeaderBytes, device_bytes), plan);
  if (!outcome.good()) return outcome;
  return parse_segments(list.subspan(kHeaderBytes + device_bytes, segment_bytes), plan);
}

// Access is checked at each step, since a copy can outlast a fence or a change of configuration.
Outcome begin_step(Command& command, const Segment& segment, const Range& to) {
  LunView* source = command.find_view(segment.source->identity().naa);
  LunView* destination = command.find_view(segment.destination->identity().naa);
  if (source == nullptr || source->grant.unit != segment.source || destination == nullptr ||
      destination->grant.unit != segment.destination) {
    return sense::kCopyTargetUnreachable;
  }
  Outcome outcome = command.check_access(*source, kReadsMedium);
  if (outcome.good()) outcome = begin_write(command, *destination, to);
  // NOT READY would seem to be about the LUN that got the command.
  return outcome.sense() == sense::kNeedsIntervention ? sense::kCopyTargetUnreachable : outcome;
}

Async<Outcome> copy_segment(Command& command, const Segment& segment, uint32_t step) {
  const uint64_t length = segment.from.length;
  // Backwards where a forward copy would overwrite what it has yet to read.
  const bool backwards = segment.source == segment.destination &&
                         segment.to_offset > segment.from.offset &&
                         segment.to_offset < segment.from.end();
  Outcome outcome;
  for (uint64_t done = 0; done < length; done += step) {
    const uint64_t bytes = std::min<uint64_t>(length - done, step);
    const uint64_t at = backwards ? length - done - bytes : done;
    const Range from{segment.from.offset + at, bytes};
    const Range to{segment.to_offset + at, bytes};
    if (command.is_limited()) outcome = co_await command.pace(bytes);
    if (outcome.good()) outcome = begin_step(command, segment, to);
    if (!outcome.good()) co_return outcome;
    volume::Volume& destination = *segment.destination->volume();
    IoStatus status = co_await destination.copy(command.executor(), *segment.source->volume(), from,
                                                to.offset, command.buffer(step));
    if (status == IoStatus::kOk &&
        !segment.destination->snapshot(command.view().nexus).write_cache) {
      status = co_await destination.flush(command.executor());
    }
    if (status != IoStatus::kOk) co_return write_outcome(status);
  }
  co_return outcome;
}

}  // namespace

Async<Outcome> extended_copy(Command& command) {
  const uint32_t list_bytes = load_be<4>(command.cdb(), 10);
  if (list_bytes == 0) co_return Outcome();
  if (list_bytes > kHeaderBytes + kCopyListBytesMax) co_return sense::kParameterListLength;
  CopyPlan plan;
  Outcome outcome = co_await command.receive(list_bytes);
  if (outcome.good()) outcome = parse_plan(command, command.buffer(list_bytes), plan);
  if (!outcome.good()) co_return outcome;

  uint32_t step = kPhysicalBlockBytes;
  for (const Segment& each : plan.segments) {
    step =
        std::clamp<uint64_t>(round_up(each.from.length, kPhysicalBlockBytes), step, kCopyStepBytes);
  }
  CopyProgress progress;
  outcome = co_await command.take_work_buffer(step);
  for (size_t i = 0; outcome.good() && i < plan.segments.size(); ++i) {
    ++progress.segments;
    if (plan.list_id) command.nexus().set_copy_progress(*plan.list_id, progress);
    outcome = co_await copy_segment(command, plan.segments[i], step);
    if (outcome.good()) progress.bytes += plan.segments[i].from.length;
  }
  progress.state = outcome.good() ? CopyProgress::State::kDone : CopyProgress::State::kFailed;
  if (plan.list_id) command.nexus().set_copy_progress(*plan.list_id, progress);
  co_return outcome;
}

Outcome receive_copy_status(Command& command) {
  const auto progress = command.nexus().copy_progress(command.cdb()[2]);
  if (!progress) return invalid_cdb_field(2);
  const bool in_kibibytes = progress->bytes > UINT32_MAX;
  ParameterData data;
  data.zeros(4).put<1>(static_cast<uint8_t>(progress->state)).put<2>(progress->segments);
  data.put<1>(in_kibibytes ? 1 : 0).put<4>(progress->bytes / (in_kibibytes ? kKiB : 1));
  return command.reply(data.set_length<4>(0).bytes(), load_be<4>(command.cdb(), 10));
}

Outcome receive_copy_parameters(Command& command) {
  ParameterData data;
  data.zeros(4).put<1>(0x01).zeros(3);  // A copy needs no list ID.
  data.put<2>(kCopyDevicesMax).put<2>(kCopySegmentsMax).put<4>(kCopyListBytesMax);
  data.put<4>(kCopySegmentDataBytesMax).pad_to(34);
  data.put<2>(kConcurrentCopiesMax).put<1>(kConcurrentCopiesMax);
  data.put<1>(std::countr_zero(command.block_bytes())).pad_to(43);
  data.put<1>(2).put<1>(kBlockToBlockSegment).put<1>(kIdentifiedCopyDevice);
  return command.reply(data.set_length<4>(0).bytes(), load_be<4>(command.cdb(), 10));
}

}  // namespace rdmatgt::scsi
