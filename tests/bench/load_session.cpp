#include "tests/bench/load_session.h"

#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <stdexcept>

namespace rdmatgt::bench {
namespace {

// RFC 7143, section 11.
enum Opcode : uint8_t {
  kCommand = 0x01,
  kDataOut = 0x05,
  kNopIn = 0x20,
  kResponse = 0x21,
  kLoginResponse = 0x23,
  kDataIn = 0x25,
  kReadyToTransfer = 0x31,
  kImmediateNopOut = 0x40,
  kImmediateLogin = 0x43,
};
enum Offset {
  kFlags = 1,
  kStatus = 3,
  kLun = 8,
  kTag = 16,
  kTransferTag = 20,
  kExpectedLength = 20,
  kCmdSn = 24,
  kStatSn = 24,
  kExpStatSn = 28,
  kMaxCmdSn = 32,
  kCdb = 32,
  kDataSn = 36,
  kLoginStatus = 36,
  kBufferOffset = 40,
  kDesiredLength = 44,
};
constexpr uint8_t kFinal = 0x80, kReads = 0x40, kWrites = 0x20, kSimpleTask = 0x01;
constexpr uint8_t kHasStatus = 0x01;
constexpr uint8_t kFromOperational = 0x04, kToFullFeature = 0x83;
constexpr uint8_t kRead16 = 0x88, kWrite16 = 0x8a, kFua = 0x08;
constexpr uint8_t kUnmap = 0x42, kWriteSame16 = 0x93, kCompareAndWrite = 0x89;
constexpr uint32_t kUnmapListBytes = 24;

void stamp(uint8_t* data, uint32_t lba, uint32_t bytes) {
  for (uint32_t at = 0; at < bytes; at += kSectorBytes) put32(data + at, lba++);
}

void check_stamps(const uint8_t* data, uint32_t lba, uint32_t bytes) {
  for (uint32_t at = 0; at < bytes; at += kSectorBytes) {
    if (get32(data + at) != lba++) throw std::runtime_error("wrong data; was the LUN filled?");
  }
}

uint32_t number_in(const std::string& keys, const std::string& key, uint32_t fallback) {
  const size_t at = keys.find(key + "=");
  return at == std::string::npos ? fallback : std::stoul(keys.substr(at + key.size() + 1));
}

bool carries_status(const uint8_t* pdu) {
  return pdu[0] == kResponse || (pdu[0] == kDataIn && (pdu[kFlags] & kHasStatus) != 0);
}

}  // namespace

LoadSession::LoadSession(uint16_t port, const std::string& target, uint8_t lun, uint32_t depth,
                         const std::string& initiator, bool frugal, bool digests)
    : wire_(port, frugal), lun_(lun), tasks_(depth) {
  log_in(initiator, target, digests);
  clear_unit_attentions();
}

void LoadSession::log_in(const std::string& initiator, const std::string& target, bool digests) {
  const std::string digest = digests ? "CRC32C" : "None";
  std::string keys =
      "InitiatorName=" + initiator + ";SessionType=Normal;TargetName=" + target +
      ";HeaderDigest=" + digest + ";DataDigest=" + digest +
      ";InitialR2T=Yes;ImmediateData=Yes;MaxBurstLength=1048576;"
      "FirstBurstLength=262144;MaxRecvDataSegmentLength=262144;MaxOutstandingR2T=1;"
      "ErrorRecoveryLevel=0;MaxConnections=1;DataPDUInOrder=Yes;DataSequenceInOrder=Yes;";
  std::replace(keys.begin(), keys.end(), ';', '\0');
  uint8_t* login = wire_.append(kImmediateLogin, kFromOperational | kToFullFeature, keys.size());
  put32(login + kLun, 0x80000000 | getpid());  // A random-format ISID lies here in a login.
  put32(login + kCmdSn, cmd_sn_);
  std::copy(keys.begin(), keys.end(), login + kHeaderBytes);

  const uint8_t* reply = receive();
  if (reply[kLoginStatus] != 0 || (reply[kFlags] & kToFullFeature) != kToFullFeature) {
    throw std::runtime_error("login refused");
  }
  const std::string answer(reply + kHeaderBytes, reply + kHeaderBytes + data_length(reply));
  if (digests) {
    if (answer.find("DataDigest=CRC32C") == std::string::npos)
      throw std::runtime_error("digests refused");
    wire_.use_digests();
  }
  segment_bytes_max_ = number_in(answer, "MaxRecvDataSegmentLength", 8192);
  if (answer.find("ImmediateData=No") == std::string::npos) {
    immediate_bytes_max_ =
        std::min(segment_bytes_max_, number_in(answer, "FirstBurstLength", 65536));
  }
}

void LoadSession::clear_unit_attentions() {
  for (int i = 0; i < 4; ++i) {
    command(0, kFinal | kSimpleTask, 0, 0);  // An all-zero CDB is TEST UNIT READY.
    while (receive()[0] != kResponse) {
    }
  }
}

void LoadSession::submit(uint32_t tag, const Transfer& transfer) {
  tasks_[tag] = {transfer};
  if (transfer.offload != Offload::kNone) return submit_offload(tag, transfer);
  const uint32_t immediate = transfer.write ? std::min(transfer.bytes, immediate_bytes_max_) : 0;
  const uint8_t flags = kFinal | kSimpleTask | (transfer.write ? kWrites : kReads);
  uint8_t* pdu = command(tag, flags, transfer.bytes, immediate);
  pdu[kCdb] = transfer.write ? kWrite16 : kRead16;
  pdu[kCdb + 1] = transfer.fua ? kFua : 0;
  put32(pdu + kCdb + 6, transfer.lba);
  put32(pdu + kCdb + 10, transfer.bytes / kSectorBytes);
  stamp(pdu + wire_.data_offset(), transfer.lba, immediate);
}

void LoadSession::submit_offload(uint32_t tag, const Transfer& transfer) {
  const Offload kind = transfer.offload;
  const uint32_t bytes = kind == Offload::kUnmap       ? kUnmapListBytes
                         : kind == Offload::kWriteSame ? kSectorBytes
                                                       : 2 * transfer.bytes;
  if (bytes > immediate_bytes_max_) throw std::runtime_error("the data does not fit the command");
  uint8_t* pdu = command(tag, kFinal | kSimpleTask | kWrites, bytes, bytes);
  uint8_t* data = pdu + wire_.data_offset();
  std::memset(data, kind == Offload::kWriteSame ? 0x5a : 0, bytes);
  uint8_t* range = pdu + kCdb + 6;
  if (kind == Offload::kUnmap) {
    pdu[kCdb] = kUnmap;
    pdu[kCdb + 8] = kUnmapListBytes;
    data[1] = kUnmapListBytes - 2;
    data[3] = kUnmapListBytes - 8;
    range = data + 12;
  } else {
    pdu[kCdb] = kind == Offload::kWriteSame ? kWriteSame16 : kCompareAndWrite;
  }
  put32(range, transfer.lba);
  put32(range + 4, transfer.bytes / kSectorBytes);
}

std::optional<uint32_t> LoadSession::step() {
  const uint8_t* pdu = receive();
  if (pdu[0] == kNopIn) {
    answer_ping(pdu);
    return {};
  }
  const uint32_t tag = get32(pdu + kTag);
  Task& task = tasks_.at(tag);
  const Transfer& transfer = task.transfer;
  if (pdu[0] == kReadyToTransfer) {
    send_data(pdu, transfer.lba);
  } else if (pdu[0] == kDataIn) {
    const uint32_t lba = transfer.lba + get32(pdu + kBufferOffset) / kSectorBytes;
    check_stamps(pdu + wire_.data_offset(), lba, data_length(pdu));
    task.received_bytes += data_length(pdu);
  } else if (pdu[0] != kResponse) {
    throw std::runtime_error("unexpected PDU " + std::to_string(pdu[0]));
  }
  if (!carries_status(pdu)) return {};
  if (pdu[kStatus] != 0) throw std::runtime_error("SCSI status " + std::to_string(pdu[kStatus]));
  if (!transfer.write && task.received_bytes != transfer.bytes) {
    throw std::runtime_error("short read");
  }
  return tag;
}

const uint8_t* LoadSession::receive() {
  const uint8_t* pdu = wire_.receive();
  max_cmd_sn_ = get32(pdu + kMaxCmdSn);
  if (pdu[0] == kLoginResponse || carries_status(pdu)) exp_stat_sn_ = get32(pdu + kStatSn) + 1;
  return pdu;
}

uint8_t* LoadSession::command(uint32_t tag, uint8_t flags, uint32_t bytes,
                              uint32_t immediate_bytes) {
  uint8_t* pdu = wire_.append(kCommand, flags, immediate_bytes);
  pdu[kLun + 1] = lun_;
  put32(pdu + kTag, tag);
  put32(pdu + kExpectedLength, bytes);
  put32(pdu + kCmdSn, cmd_sn_++);
  put32(pdu + kExpStatSn, exp_stat_sn_);
  return pdu;
}

void LoadSession::answer_ping(const uint8_t* ping) {
  if (get32(ping + kTransferTag) == ~0U) return;
  uint8_t* pdu = wire_.append(kImmediateNopOut, kFinal, 0);
  std::memcpy(pdu + kLun, ping + kLun, kCmdSn - kLun);
  put32(pdu + kCmdSn, cmd_sn_);
  put32(pdu + kExpStatSn, exp_stat_sn_);
}

void LoadSession::send_data(const uint8_t* r2t, uint32_t lba) {
  const uint32_t begin = get32(r2t + kBufferOffset);
  const uint32_t end = begin + get32(r2t + kDesiredLength);
  for (uint32_t at = begin, data_sn = 0; at < end; at += segment_bytes_max_) {
    const uint32_t bytes = std::min(segment_bytes_max_, end - at);
    uint8_t* pdu = wire_.append(kDataOut, at + bytes == end ? kFinal : 0, bytes);
    std::memcpy(pdu + kLun, r2t + kLun, kCmdSn - kLun);
    put32(pdu + kExpStatSn, exp_stat_sn_);
    put32(pdu + kDataSn, data_sn++);
    put32(pdu + kBufferOffset, at);
    stamp(pdu + wire_.data_offset(), lba + at / kSectorBytes, bytes);
  }
}

}  // namespace rdmatgt::bench
