#include "tests/unit/iscsi/rig.h"

#include "target/scsi/unit.h"

namespace rdmatgt::iscsi {
namespace {

Endpoint endpoint(const char* address) { return {IpAddress::parse(address).value(), 3260}; }

void clear_attention(Initiator& host) {
  host.ask(host.test_unit_ready());
  EXPECT_EQ(host.ask(host.test_unit_ready()).status, 0);
}

}  // namespace

Keys names(const std::string& host, const std::string& target, const Keys& more) {
  Keys keys = {"InitiatorName=iqn.2027-01.test:" + host,
               target.empty() ? "SessionType=Discovery" : "TargetName=" + target};
  keys.insert(keys.end(), more.begin(), more.end());
  return keys;
}

Rig::Rig() {
  portals = {{config::Protocol::kIscsi, endpoint("192.0.2.1")},
             {config::Protocol::kIser, endpoint("192.0.2.1")}};
  hosts = {{{.name = "plain", .iqns = {"iqn.2027-01.test:plain"}}},
           {{.name = "secure",
             .iqns = {"iqn.2027-01.test:secure"},
             .chap = {{"alice", kSecret}},
             .mutual_chap = {{"storage", kTargetSecret}}}},
           {{.name = "idle", .iqns = {"iqn.2027-01.test:idle"}}}};
  targets = {{"store", kStore, 1, {{0, "db", {"plain", "secure"}}}, {11, 12}},
             {"private", kPrivate, 2, {{0, "db", {"secure"}}}, {21, 22}}};

  const auto record = [] { return std::make_shared<testing::MemoryRecord>(); };
  unit = scsi::Unit::create({ByteVector(16, 0x60), "serial", kBlock}, {"db", 64 * kMiB},
                            std::make_shared<volume::Volume>("db", store, record(), events),
                            record(), events)
             .value();
  for (size_t i = 0; i < threads.size(); ++i) {
    workers.emplace_back(core, threads[i], pools[i], 16 * kMiB);
    engines.emplace_back(rosters.emplace_back(workers.back(), nullptr), shared);
  }
  reconfigure();
}

Rig::~Rig() {
  store->release_writes();
  for (Engine& engine : engines) threads.finish(engine.shutdown());
  for (const BufferPool& pool : pools) EXPECT_EQ(pool.used_bytes(), 0U);
  for (const Event& event : events.events) {
    EXPECT_EQ(event.message.find(kSecret), std::string::npos);
    EXPECT_EQ(event.message.find(kTargetSecret), std::string::npos);
  }
}

void Rig::reconfigure() {
  const std::map<std::string, std::shared_ptr<scsi::Unit>> units = {{"db", unit}};
  const auto exports = std::make_shared<access::Exports>(portals, hosts, targets, units);
  for (access::Roster& roster : rosters) roster.update(exports);
  threads.run();
}

TcpInitiator& Rig::connect(const char* address, size_t thread) {
  TcpInitiator& host = tcp_initiators.emplace_back(threads);
  engines[thread].serve(host.connect(threads[thread], endpoint(address), endpoint("192.0.2.1")),
                        portals[0].name());
  threads.run();
  return host;
}

IserInitiator& Rig::connect_iser(uint8_t flags) {
  IserInitiator& host = iser_initiators.emplace_back(threads, threads[0]);
  engines[0].serve(host.peer.request(ByteVector{flags, 0, 0, 0}), portals[1].name());
  threads.run();
  return host;
}

TcpInitiator& Rig::login(const Keys& more, size_t thread, uint64_t isid) {
  TcpInitiator& host = connect("192.0.2.2", thread);
  host.isid = isid;
  const Pdu reply = host.login_step(kToFullFeature, names("plain", kStore, more));
  EXPECT_EQ(reply.flags, kToFullFeature);
  host.digests = reply.key("HeaderDigest") == "CRC32C";
  clear_attention(host);
  return host;
}

IserInitiator& Rig::login_iser(uint8_t flags) {
  IserInitiator& host = connect_iser(flags);
  const Pdu reply = host.login_step(kToFullFeature, names("plain", kStore, {"RDMAExtensions=Yes"}));
  EXPECT_EQ(reply.flags, kToFullFeature);
  clear_attention(host);
  return host;
}

::testing::AssertionResult Rig::reported(const std::string& kind, const std::string& words) const {
  const std::string text = events.text(kind);
  if (text.find(words) != std::string::npos) return ::testing::AssertionSuccess();
  return ::testing::AssertionFailure() << "the " << kind << " events are: " << text;
}

}  // namespace rdmatgt::iscsi
