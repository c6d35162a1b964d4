#pragma once

#include <array>

#include "base/bytes.h"

// The information units (IUs) of the SCSI RDMA Protocol.
namespace rdmatgt::srp {

enum class IuType : uint8_t {
  kLoginRequest = 0x00,
  kTaskManagement = 0x01,
  kCommand = 0x02,
  kInitiatorLogout = 0x03,
  kCreditResponse = 0x41,
  kCreditRequest = 0x81,
  kLoginResponse = 0xc0,
  kResponse = 0xc1,
  kLoginReject = 0xc2,
};

using PortId = std::array<uint8_t, 16>;

// Bits of a login's list of formats.
constexpr uint16_t kDirectFormatBit = 0x02;
constexpr uint16_t kIndirectFormatBit = 0x04;

// Flags of a login and of its response.
constexpr uint8_t kMultichannelMask = 0x03;
constexpr uint8_t kAddChannel = 0x01;
constexpr uint8_t kChannelsKept = 0x02;
constexpr uint8_t kImmediateData = 0x80;

// As SRP defines it. It travels in a native InfiniBand REQ.
struct NativeLoginIu {
  IuType type = IuType::kLoginRequest;
  std::array<uint8_t, 7> reserved1{};
  Be64 tag{0};
  Be32 iu_bytes_max{0};
  std::array<uint8_t, 4> reserved2{};
  Be16 formats{0};
  uint8_t flags = 0;
  uint8_t reserved3 = 0;
  Be16 immediate_offset{0};
  std::array<uint8_t, 2> reserved4{};
  PortId initiator{};
  PortId target{};
};
static_assert(sizeof(NativeLoginIu) == 64);

// Linux's shorter form, which fits in a REQ beside the IP addresses.
struct IpLoginIu {
  Be64 tag{0};
  Be16 formats{0};
  uint8_t flags = 0;
  IuType type = IuType::kLoginRequest;
  Be32 iu_bytes_max{0};
  PortId initiator{};
  PortId target{};
  Be16 immediate_offset{0};
  std::array<uint8_t, 6> reserved{};
};
static_assert(sizeof(IpLoginIu) == 56);

struct LoginResponseIu {
  IuType type = IuType::kLoginResponse;
  std::array<uint8_t, 3> reserved1{};
  Be32 credits{0};
  Be64 tag{0};
  Be32 request_bytes_max{0};
  Be32 response_bytes_max{0};
  Be16 formats{0};
  uint8_t flags = 0;
  std::array<uint8_t, 25> reserved2{};
};
static_assert(sizeof(LoginResponseIu) == 52);

enum class RejectReason : uint32_t {
  kUnspecified = 0x10000,
  kNoResources = 0x10001,
  kIuTooLong = 0x10002,
  kCannotAssociate = 0x10003,
  kUnsupportedFormat = 0x10004,
  kChannelLimit = 0x10006,
};

struct LoginRejectIu {
  IuType type = IuType::kLoginReject;
  std::array<uint8_t, 3> reserved1{};
  Be32 reason{0};
  Be64 tag{0};
  std::array<uint8_t, 8> reserved2{};
  Be16 formats{0};
  std::array<uint8_t, 6> reserved3{};
};
static_assert(sizeof(LoginRejectIu) == 32);

enum class BufferFormat : uint8_t { kNone, kDirect, kIndirect, kImmediate };

// More of the CDB follows it, then the data-out descriptor, then the data-in descriptor.
struct CommandIu {
  IuType type = IuType::kCommand;
  std::array<uint8_t, 4> reserved1{};
  uint8_t formats = 0;  // Out in the high four bits, in in the low.
  uint8_t out_count = 0;
  uint8_t in_count = 0;
  Be64 tag{0};
  std::array<uint8_t, 4> reserved2{};
  Be64 lun{0};
  uint8_t reserved3 = 0;
  uint8_t attribute = 0;
  uint8_t reserved4 = 0;
  uint8_t more_cdb_bytes = 0;  // The low two bits are reserved.
  std::array<uint8_t, 16> cdb{};
};
static_assert(sizeof(CommandIu) == 48);

// One range of the initiator's memory.
struct MemoryDescriptor {
  Be64 address{0};
  Be32 key{0};
  Be32 bytes{0};
};
static_assert(sizeof(MemoryDescriptor) == 16);

// Followed by the first entries of the table, as many as the command's count says.
struct IndirectDescriptor {
  MemoryDescriptor table;
  Be32 total_bytes{0};
};
static_assert(sizeof(IndirectDescriptor) == 20);

enum class TaskFunction : uint8_t {
  kAbortTask = 0x01,
  kAbortTaskSet = 0x02,
  kClearTaskSet = 0x04,
  kLunReset = 0x08,
  kClearAca = 0x40,
};

struct TaskManagementIu {
  IuType type = IuType::kTaskManagement;
  std::array<uint8_t, 7> reserved1{};
  Be64 tag{0};
  std::array<uint8_t, 4> reserved2{};
  Be64 lun{0};
  std::array<uint8_t, 2> reserved3{};
  TaskFunction function{};
  uint8_t reserved4 = 0;
  Be64 victim_tag{0};
  std::array<uint8_t, 8> reserved5{};
};
static_assert(sizeof(TaskManagementIu) == 48);

// Flags of a response.
constexpr uint8_t kHasResponseData = 0x01;
constexpr uint8_t kHasSense = 0x02;
constexpr uint8_t kOutOverflow = 0x04;
constexpr uint8_t kOutUnderflow = 0x08;
constexpr uint8_t kInOverflow = 0x10;
constexpr uint8_t kInUnderflow = 0x20;

// The last of the four bytes of response data.
enum class ResponseCode : uint8_t { kComplete = 0, kUnsupported = 4, kFailed = 5 };

// Followed by the response data or the sense data.
struct ResponseIu {
  IuType type = IuType::kResponse;
  std::array<uint8_t, 3> reserved1{};
  Be32 credits{0};
  Be64 tag{0};
  std::array<uint8_t, 2> reserved2{};
  uint8_t flags = 0;
  uint8_t status = 0;
  Be32 out_residual{0};
  Be32 in_residual{0};
  Be32 sense_bytes{0};
  Be32 response_bytes{0};
};
static_assert(sizeof(ResponseIu) == 36);

// Its response has the same size, and no credits.
struct CreditIu {
  IuType type = IuType::kCreditRequest;
  std::array<uint8_t, 3> reserved{};
  Be32 credits{0};
  Be64 tag{0};
};
static_assert(sizeof(CreditIu) == 16);

}  // namespace rdmatgt::srp
