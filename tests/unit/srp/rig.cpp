#include "tests/unit/srp/rig.h"

#include <algorithm>

namespace rdmatgt::srp {
namespace {

void append(ByteVector& to, const ByteVector& more) {
  to.insert(to.end(), more.begin(), more.end());
}

ByteVector cdb10(uint8_t opcode, uint32_t lba, uint16_t blocks) {
  ByteVector cdb(10);
  cdb[0] = opcode;
  store_be<4>(cdb, 2, lba);
  store_be<2>(cdb, 7, blocks);
  return cdb;
}

}  // namespace

ByteVector login_iu(const LoginFields& fields) {
  const bool native = fields.native;
  ByteVector iu(native ? 92 : 56);
  store_be<8>(iu, native ? 8 : 0, 0xfeed);
  store_be<4>(iu, native ? 16 : 12, fields.iu_bytes);
  store_be<2>(iu, native ? 24 : 8, fields.formats);
  iu[native ? 26 : 10] = fields.flags;
  store_be<2>(iu, native ? 28 : 48, fields.immediate_offset);
  size_t at = native ? 32 : 16;
  for (const uint64_t half : {fields.extension, fields.guid, fields.target, fields.target}) {
    store_be<8>(iu, std::exchange(at, at + 8), half);
  }
  return iu;
}

ByteVector table_of(const std::vector<Range>& ranges) {
  ByteVector table(16 * ranges.size());
  for (size_t i = 0; i < ranges.size(); ++i) {
    store_be<8>(table, 16 * i, ranges[i].memory.address);
    store_be<4>(table, 16 * i + 8, ranges[i].memory.key);
    store_be<4>(table, 16 * i + 12, ranges[i].bytes);
  }
  return table;
}

Descriptor direct(Range range) { return {1, 0, table_of({range})}; }

Descriptor indirect(FakePeer& peer, const std::vector<Range>& ranges, size_t included) {
  ByteVector table = table_of(ranges);
  ByteVector bytes = table_of({{peer.expose(table), static_cast<uint32_t>(table.size())}});
  uint32_t total = 0;
  for (const Range& range : ranges) total += range.bytes;
  bytes.resize(20);
  store_be<4>(bytes, 16, total);
  table.resize(16 * included);
  append(bytes, table);
  return {2, static_cast<uint8_t>(included), bytes};
}

Descriptor immediate(const ByteVector& data) {
  ByteVector bytes(68 - 48);
  store_be<4>(bytes, 0, data.size());
  append(bytes, data);
  return {3, 0, bytes};
}

ByteVector read10(uint32_t lba, uint16_t blocks) { return cdb10(0x28, lba, blocks); }
ByteVector write10(uint32_t lba, uint16_t blocks) { return cdb10(0x2a, lba, blocks); }

ByteVector command_iu(uint64_t tag, const ByteVector& cdb, const Descriptor& out,
                      const Descriptor& in) {
  ByteVector iu(48);
  iu[0] = 0x02;
  iu[5] = out.format << 4 | in.format;
  iu[6] = out.count;
  iu[7] = in.count;
  store_be<8>(iu, 8, tag);
  std::ranges::copy(cdb, &iu[32]);
  append(iu, out.bytes);
  append(iu, in.bytes);
  return iu;
}

ByteVector management_iu(uint64_t tag, uint8_t function, uint64_t victim, uint8_t lun) {
  ByteVector iu(48);
  iu[0] = 0x01;
  store_be<8>(iu, 8, tag);
  iu[21] = lun;
  iu[30] = function;
  store_be<8>(iu, 32, victim);
  return iu;
}

ByteVector pattern(size_t bytes, uint8_t seed) {
  ByteVector data(bytes);
  for (size_t i = 0; i < bytes; ++i) data[i] = static_cast<uint8_t>(seed + i + i / 253);
  return data;
}

Response take_response(FakePeer& peer) {
  const auto [iu, invalidated] = peer.take();
  EXPECT_FALSE(invalidated);
  EXPECT_EQ(iu.at(0), 0xc1);
  EXPECT_EQ(iu.size(), 36 + load_be<4>(iu, 28) + load_be<4>(iu, 32));
  Response response{load_be<4>(iu, 4),  load_be<8>(iu, 8), iu[18], iu[19],
                    load_be<4>(iu, 20), load_be<4>(iu, 24)};
  if ((response.flags & 0x01) != 0) response.code = iu.at(39);
  if ((response.flags & 0x02) != 0) response.sense = iu.at(38) << 16 | load_be<2>(iu, 48);
  return response;
}

Rig::Rig() {
  auto volume = std::make_shared<volume::Volume>("db", store,
                                                 std::make_shared<testing::MemoryRecord>(), events);
  unit = scsi::Unit::create({ByteVector(16, 0x60), "serial", kBlock}, {"db", 64 * kMiB}, volume,
                            std::make_shared<testing::MemoryRecord>(), events)
             .value();
  const auto exports = exports_for({fmt::format("{:016x}", kHostGuid)});
  for (size_t i = 0; i < threads.size(); ++i) {
    workers.emplace_back(core, threads[i], pools[i], 64 * kMiB);
    engines.emplace_back(rosters.emplace_back(workers.back(), exports));
  }
}

Rig::~Rig() {
  store->release_writes();
  for (Engine& engine : engines) threads.finish(engine.shutdown());
  for (const BufferPool& pool : pools) EXPECT_EQ(pool.used_bytes(), 0U);
}

std::shared_ptr<const access::Exports> Rig::exports_for(std::vector<std::string> srp_ids) const {
  return std::make_shared<access::Exports>(
      std::vector{portal},
      std::vector<access::Host>{{{"node1", {}, std::move(srp_ids)}, nullptr, quota}},
      std::vector<access::Target>{
          {"store", "iqn.2027-01.test:t", kTargetId, {{0, "db", {"node1"}}}, {1}}},
      std::map<std::string, std::shared_ptr<scsi::Unit>>{{"db", unit}});
}

FakePeer& Rig::dial(const LoginFields& fields, size_t thread) {
  FakePeer& peer = new_peer(thread);
  if (fields.native) peer.handshake.local = peer.handshake.peer = std::nullopt;
  engines[thread].serve(peer.request(login_iu(fields)), portal.name());
  threads.run();
  return peer;
}

FakePeer& Rig::login(const LoginFields& fields, size_t thread) {
  FakePeer& peer = dial(fields, thread);
  CHECK(peer.accepted());
  ask(peer, command_iu(0, {0x00}));
  return peer;
}

void Rig::send(FakePeer& peer, const ByteVector& iu) {
  peer.send(iu);
  threads.run();
}

Response Rig::ask(FakePeer& peer, const ByteVector& iu) {
  send(peer, iu);
  return take_response(peer);
}

}  // namespace rdmatgt::srp
