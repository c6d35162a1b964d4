#pragma once

#include <array>
#include <cstdint>

#include "base/bytes.h"

// The basic header segment, RFC 7143 section 11.
namespace rdmatgt::iscsi {

constexpr uint32_t kHeaderBytes = 48;
constexpr uint32_t kNoTag = 0xffffffff;

enum class Opcode : uint8_t {
  kNopOut = 0x00,
  kCommand = 0x01,
  kManage = 0x02,
  kLogin = 0x03,
  kText = 0x04,
  kDataOut = 0x05,
  kLogout = 0x06,
  kSnack = 0x10,
  kNopIn = 0x20,
  kStatus = 0x21,
  kManageReply = 0x22,
  kLoginReply = 0x23,
  kTextReply = 0x24,
  kDataIn = 0x25,
  kLogoutReply = 0x26,
  kReadyToTransfer = 0x31,
  kReject = 0x3f,
};

namespace flag {
constexpr uint8_t kImmediate = 0x40;  // In the opcode's byte.
constexpr uint8_t kFinal = 0x80;
constexpr uint8_t kTransit = 0x80;   // Login
constexpr uint8_t kContinue = 0x40;  // Login and text
constexpr uint8_t kRead = 0x40;
constexpr uint8_t kWrite = 0x20;
constexpr uint8_t kOverflow = 0x04;
constexpr uint8_t kUnderflow = 0x02;
constexpr uint8_t kHasStatus = 0x01;  // Data-In
}  // namespace flag

enum class Stage : uint8_t { kSecurity = 0, kOperational = 1, kFullFeature = 3 };

enum class LoginStatus : uint16_t {
  kInitiatorError = 0x0200,
  kAuthenticationFailed = 0x0201,
  kNotAuthorized = 0x0202,
  kNotFound = 0x0203,
  kUnsupportedVersion = 0x0205,
  kTooManyConnections = 0x0206,
  kMissingParameter = 0x0207,
  kUnsupportedSessionType = 0x0209,
  kNoSuchSession = 0x020a,
  kInvalidDuringLogin = 0x020b,
  kOutOfResources = 0x0302,
};

enum class RejectReason : uint8_t {
  kDataDigest = 0x02,
  kProtocolError = 0x04,
  kNotSupported = 0x05,
  kTooManyImmediate = 0x06,
  kInvalidField = 0x09,
};

// From the initiator.
struct Request {
  Opcode opcode() const { return static_cast<Opcode>(opcode_byte & 0x3f); }
  bool immediate() const { return (opcode_byte & flag::kImmediate) != 0; }
  bool has(uint8_t bit) const { return (flags & bit) != 0; }
  uint32_t extra_header_bytes() const { return 4U * extra_header_words; }
  // A task management function, or the reason for a logout.
  uint8_t function() const { return flags & 0x7f; }

  Stage stage() const { return static_cast<Stage>((flags >> 2) & 3); }
  Stage next_stage() const { return static_cast<Stage>(flags & 3); }
  Bytes isid() const { return {lun.data(), 6}; }
  uint16_t session_handle() const { return static_cast<uint16_t>(lun.value()); }
  uint16_t connection_id() const { return argument.value() >> 16; }

  uint32_t referenced_cmd_sn() const { return load_be<4>(tail, 0); }
  uint32_t data_sn() const { return load_be<4>(tail, 4); }
  uint32_t offset() const { return load_be<4>(tail, 8); }

  uint8_t opcode_byte;
  uint8_t flags;
  uint8_t version_max;
  uint8_t version_min;
  uint8_t extra_header_words;
  Be24 data_bytes;
  Be64 lun;  // In a login, the ISID and the TSIH.
  Be32 task_tag;
  // A command's expected length, the tag of the task to manage, or else the target transfer tag.
  Be32 argument;
  Be32 cmd_sn;
  Be32 exp_stat_sn;
  std::array<uint8_t, 16> tail;  // A command's CDB.
};
static_assert(sizeof(Request) == kHeaderBytes && WireStruct<Request>);

// From the target.
struct Reply {
  static Reply make(Opcode opcode, uint32_t task_tag) {
    Reply reply{.opcode = opcode, .flags = flag::kFinal};
    reply.task_tag = task_tag;
    return reply;
  }
  void set_login_status(LoginStatus code) { data_sn = static_cast<uint32_t>(code) << 16; }

  Opcode opcode;
  uint8_t flags;
  uint8_t response;
  uint8_t status;
  uint8_t extra_header_words;
  Be24 data_bytes;
  Be64 lun;  // In a login, the ISID and the TSIH.
  Be32 task_tag;
  Be32 transfer_tag;
  Be32 stat_sn;
  Be32 exp_cmd_sn;
  Be32 max_cmd_sn;
  Be32 data_sn;  // Also R2TSN and ExpDataSN.
  Be32 offset;
  Be32 count;  // The residual, or the length that an R2T asks for.
};
static_assert(sizeof(Reply) == kHeaderBytes && WireStruct<Reply>);

}  // namespace rdmatgt::iscsi
