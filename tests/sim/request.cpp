#include "tests/sim/request.h"

#include <algorithm>

#include "target/scsi/reservations.h"
#include "tests/sim/server.h"

namespace rdmatgt::sim {
namespace {

using Kind = Request::Kind;

void encode_blocks(Request& request, uint8_t opcode) {
  constexpr uint8_t kForceUnitAccess = 0x08;
  request.cdb = {opcode, request.fua ? kForceUnitAccess : uint8_t{0}};
  store_be<8>(request.cdb, 2, request.lba);
  store_be<4>(request.cdb, 10, request.blocks);
}

void encode_write(Request& request, uint8_t opcode, uint32_t sectors) {
  encode_blocks(request, opcode);
  request.data_out.resize(sectors * kSectorBytes);
  for (uint32_t i = 0; i < sectors; ++i) {
    put_stamp(request.data_out, i, request.stamp_for(request.lba + i));
  }
}

void encode_unmap(Request& request) {
  request.cdb = {0x42, 0, 0, 0, 0, 0, 0, 0, 24};
  request.data_out = {0, 22, 0, 16};
  request.data_out.resize(24);
  store_be<8>(request.data_out, 8, request.lba);
  store_be<4>(request.data_out, 16, request.blocks);
}

void encode_copy(Request& request) {
  ByteVector& list = request.data_out;
  list.resize(16 + 2 * 32 + 28);
  request.cdb = {0x83};
  store_be<4>(request.cdb, 10, list.size());
  store_be<2>(list, 2, 2 * 32);
  store_be<4>(list, 8, 28);
  size_t at = 16;
  for (const size_t volume : {request.source_volume, request.volume}) {
    store_be<8>(list, at, 0xe400000001030010);  // Named by an NAA designator of 16 bytes.
    std::ranges::copy(naa_of(volume), &list[at + 8]);
    at += 32;
  }
  store_be<8>(list, at, 0x0200001800000001);  // Block to block, from device 0 to device 1.
  store_be<2>(list, at + 10, request.blocks);
  store_be<8>(list, at + 12, request.source_lba);
  store_be<8>(list, at + 20, request.lba);
}

// Each port has its number plus one as its key.
void encode_reservation(Request& request, scsi::ReservationRequest::Action action, size_t about) {
  constexpr auto kType = static_cast<uint8_t>(scsi::ReservationType::kWriteExclusiveRegistrants);
  request.cdb = {0x5f, static_cast<uint8_t>(action), kType, 0, 0, 0, 0, 0, 24};
  request.data_out.resize(24);
  store_be<8>(request.data_out, 0, request.port + 1);
  store_be<8>(request.data_out, 8, about + 1);
  request.data_out[20] = request.fua ? 1 : 0;
}

}  // namespace

Stamp Request::stamp_for(uint32_t sector) const {
  if (kind == Kind::kUnmap) return 0;
  const bool alike = kind == Kind::kWriteSame || kind == Kind::kCompareAndWrite;
  return Stamp{tag} << 16 | (alike ? lba : sector);
}

std::string_view Request::name() const {
  constexpr auto kNames = std::to_array<std::string_view>(
      {"WRITE", "WRITE SAME", "UNMAP", "EXTENDED COPY", "COMPARE AND WRITE", "READ",
       "SYNCHRONIZE CACHE", "INQUIRY", "REGISTER", "RESERVE", "PREEMPT AND ABORT", "ABORT TASK",
       "ABORT TASK SET", "LUN RESET"});
  return kNames.at(static_cast<size_t>(kind));
}

void Request::encode() {
  using Action = scsi::ReservationRequest::Action;
  switch (kind) {
    case Kind::kWrite: return encode_write(*this, 0x8a, blocks);
    case Kind::kWriteSame: return encode_write(*this, 0x93, 1);
    case Kind::kUnmap: return encode_unmap(*this);
    case Kind::kCopy: return encode_copy(*this);
    case Kind::kCompareAndWrite:
      encode_write(*this, 0x89, 2);
      return put_stamp(data_out, 0, expected);
    case Kind::kRead: in_bytes = blocks * kSectorBytes; return encode_blocks(*this, 0x88);
    case Kind::kFlush: cdb = {0x35}; return;
    case Kind::kInquiry:
      in_bytes = 4096;  // Far more than there is to say.
      cdb = {0x12, 0, 0, 0x10, 0};
      return;
    case Kind::kRegister: return encode_reservation(*this, Action::kRegisterIgnoringKey, port);
    case Kind::kReserve: return encode_reservation(*this, Action::kReserve, port);
    case Kind::kPreempt: return encode_reservation(*this, Action::kPreemptAndAbort, victim);
    default: return;
  }
}

}  // namespace rdmatgt::sim
