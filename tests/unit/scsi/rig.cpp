#include "tests/unit/scsi/rig.h"

#include <algorithm>

namespace rdmatgt::scsi {

void PrintTo(const Sense& sense, std::ostream* out) {
  *out << fmt::format("{:x}/{:02x}/{:02x}", sense.key, sense.code, sense.qualifier);
}

void TestTask::fetch(uint32_t end_bytes) {
  fetch_end_ = end_bytes;
  if (!withholds_data) deliver_data();
}

void TestTask::deliver_data() {
  std::copy_n(data_out_.begin(), fetch_end_, buffer.data());
  fetched(sense::kNone);
}

void TestTask::respond() {
  ended = true;
  was_silent = silent();
  const Bytes reply = buffer.first(reply_bytes);
  data_in.assign(reply.begin(), reply.end());
  session_.finish(*this);
}

Sense TestTask::cause() const {
  const Bytes data = sense.bytes();
  if (data.empty()) return sense::kNone;
  return data[0] == 0x72 ? Sense{data[1], data[2], data[3]} : Sense{data[2], data[12], data[13]};
}

Request block16(uint8_t opcode, uint64_t lba, uint32_t blocks, ByteVector data, uint8_t flags) {
  Request request{{opcode, flags}, std::move(data)};
  request.cdb.resize(16);
  store_be<8>(request.cdb, 2, lba);
  store_be<4>(request.cdb, 10, blocks);
  return request;
}

Request read16(uint64_t lba, uint32_t blocks) { return block16(0x88, lba, blocks); }

Request write16(uint64_t lba, uint32_t blocks, uint8_t value, uint8_t flags) {
  return block16(0x8a, lba, blocks, ByteVector(size_t{blocks} * kBlock, value), flags);
}

Request flush10() { return {{0x35}}; }

Request reserve_out(ReservationRequest::Action action, ReservationType type, uint64_t key,
                    uint64_t action_key, uint8_t flags) {
  Request request{
      {0x5f, static_cast<uint8_t>(action), static_cast<uint8_t>(type), 0, 0, 0, 0, 0, 24},
      ByteVector(24)};
  store_be<8>(request.data, 0, key);
  store_be<8>(request.data, 8, action_key);
  request.data[20] = flags;
  return request;
}

Host::Host(testing::ManualThreads& threads, Worker& worker, NexusId id, Grant grant)
    : session(worker, std::move(id), std::move(grant), *this), threads_(threads) {}

void Host::disconnect(const std::string& reason) {
  if (closing) return;
  disconnect_reason = reason;
  closing.emplace(session.close());
}

TestTask& Host::start(const Request& request) {
  TestTask& task = tasks_.emplace_back(session, request.data);
  task.tag = tasks_.size();
  task.lun = uint64_t{request.lun} << 48;
  std::ranges::copy(request.cdb, task.cdb.begin());
  task.attribute = request.attribute;
  task.out_bytes = request.data.size();
  task.in_bytes = request.data.empty() ? request.in_bytes : 0;
  task.withholds_data = request.withholds_data;
  session.submit(task);
  return task;
}

TestTask& Host::send(const Request& request) {
  TestTask& task = start(request);
  threads_.run();
  return task;
}

void Host::clear_attentions(uint16_t lun) {
  while (send({.cdb = {0x00}, .lun = lun}).cause().key == sense::kPowerOnOrReset.key) {
  }
}

Rig::Rig() {
  for (size_t i = 0; i < threads.size(); ++i)
    workers.emplace_back(core, threads[i], pools[i], 64 * kMiB);
  for (size_t i = 0; i < disks.size(); ++i) open_disk(i);
}

Rig::~Rig() {
  for (Host& host : hosts) host.disconnect("the test has ended");
  for (Disk& disk : disks) disk.store->release_writes();
  threads.advance(std::chrono::seconds(1));
  for (const BufferPool& pool : pools) EXPECT_EQ(pool.used_bytes(), 0U);
}

void Rig::open_disk(size_t index, uint64_t blocks, uint32_t block_bytes) {
  Disk& disk = disks[index];
  const std::string name = fmt::format("disk{}", index);
  auto volume = std::make_shared<volume::Volume>(name, disk.store, disk.latch, events);
  disk.unit = Unit::create({ByteVector(16, 0x60 + index), "serial-" + name, block_bytes},
                           {name, blocks * block_bytes}, volume, disk.record, events)
                  .value();
}

Grant Rig::grant(uint16_t port) const {
  const auto ports = std::make_shared<const std::vector<TargetPort>>(std::vector<TargetPort>{
      {1, Protocol::kIscsi, "iqn.2027-01.test:t", 1},
      {2, Protocol::kIscsi, "iqn.2027-01.test:t", 2, AccessState::kNonOptimized},
      {3, Protocol::kSrp, "eui.0000000000000001", 1}});
  return {"host",
          ports->at(port - 1),
          {{0, "disk0", disks[0].unit, false, ports}, {1, "disk1", disks[1].unit, false, ports}}};
}

Host& Rig::connect(const std::string& name, size_t thread, Grant granted,
                   Session::Opening opening) {
  const Protocol protocol = granted.port.protocol;
  const NexusId id{protocol,
                   protocol == Protocol::kSrp ? fmt::format("{:0>32}", name) : name + ",i,0x1",
                   granted.port.relative_id};
  Host& host = hosts.emplace_back(threads, workers[thread], id, std::move(granted));
  host.opening.emplace(host.session.open(opening));
  threads.run();
  return host;
}

Host& Rig::login(const std::string& name, size_t thread, uint16_t port) {
  Host& host = connect(name, thread, grant(port));
  host.clear_attentions(0);
  host.clear_attentions(1);
  return host;
}

uint8_t Rig::byte_at(uint64_t lba, size_t disk) const {
  return disks[disk].store->contents(lba * kBlock, kBlock)[0];
}

}  // namespace rdmatgt::scsi
