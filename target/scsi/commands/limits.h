#pragma once

#include "base/bytes.h"

// What the unit advertises, and its commands enforce.
namespace rdmatgt::scsi {

constexpr uint32_t kPhysicalBlockBytes = 4096;
constexpr uint32_t kCompareAndWriteBlocksMax = 255;
constexpr uint32_t kUnmapDescriptorsMax = 256;
// Hosts are asked to stay under this, so that a command ends within their timeouts.
constexpr uint32_t kUnmapBlocksMax = 1U << 20;
// Long commands work in steps of this size, and can be aborted between them.
constexpr uint32_t kStepBytes = kMiB;

constexpr uint32_t kCopyDevicesMax = 16;
constexpr uint32_t kCopySegmentsMax = 128;
constexpr uint32_t kCopyDeviceBytes = 32;
constexpr uint32_t kCopySegmentBytes = 28;
constexpr uint32_t kCopyListBytesMax =
    kCopyDevicesMax * kCopyDeviceBytes + kCopySegmentsMax * kCopySegmentBytes;
constexpr uint32_t kCopySegmentDataBytesMax = 256 * kMiB;  // 65,535 blocks always fit.
constexpr uint8_t kConcurrentCopiesMax = 255;
constexpr uint8_t kBlockToBlockSegment = 0x02;
constexpr uint8_t kIdentifiedCopyDevice = 0xe4;

}  // namespace rdmatgt::scsi
