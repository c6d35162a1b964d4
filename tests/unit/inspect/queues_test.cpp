#include <future>
#include <nlohmann/json.hpp>

#include "target/inspect/queues/report.h"
#include "tests/support/run_loop.h"
#include "tests/unit/inspect/message.h"
#include "tests/unit/inspect/rig.h"

namespace rdmatgt::inspect {
namespace {

using namespace std::chrono_literals;
using api::Json;

Owner our_thread(uint32_t pid) { return {pid, "rdmatgtd", true}; }

// Two I/O threads, with the thread IDs 100 and 101, on one device.
class Queues : public ::testing::Test {
 protected:
  Queues() {
    threads[1].thread = 1;
    threads[0].dump.qps.push_back({.channel_id = 7, .qpn = 19, .state = "RTS", .cq_id = 1});
    qp().handshake.device = "rxe0";
    threads[0].users[7] = {4, "node1", "store", "srp"};
    content->objects[Kind::kQp] = {{.id = 18, .owner = {.name = "ib_srp"}, .qpn = 18},
                                   {.id = 19, .owner = our_thread(100), .qpn = 19, .state = "ERR"}};
  }
  cm::QpDump& qp() { return threads[0].dump.qps[0]; }
  Json report(Topic topic, const QueueFilter& filter = {}) const {
    return report_queues(topic, threads, {{{"rxe0", content, Clock::now()}}}, filter);
  }

  std::vector<ThreadQueues> threads{2};
  std::shared_ptr<DeviceObjects> content = std::make_shared<DeviceObjects>();
};

TEST_F(Queues, AQpNamesItsSessionAndTakesTheKernelsState) {
  qp().producer_index = 12;
  qp().consumer_index = 10;
  qp().first_pending = {"RDMA_WRITE", 4096, false, 80us};
  qp().attributes = {.ack_timeout = 14, .min_rnr_timer = 13};
  Json qps = report(Topic::kQps)["qps"];
  ASSERT_EQ(qps.size(), 1);
  EXPECT_EQ(qps[0]["qpn"], 19);
  EXPECT_EQ(qps[0]["session"], 4);
  EXPECT_EQ(qps[0]["host"], "node1");
  EXPECT_EQ(qps[0]["state"], "ERR");
  Json own = qps[0]["daemon"];
  EXPECT_EQ(own["send_queue"]["in_use"], 2);
  EXPECT_EQ(own["send_queue"]["first_pending"]["age_us"], 80);
  EXPECT_EQ(own["attributes"]["ack_timeout_us"], 67108.864);
  EXPECT_EQ(own["attributes"]["min_rnr_timer_us"], 960);
}

TEST_F(Queues, FiltersPickQps) {
  const auto count = [&](const QueueFilter& filter) {
    return report(Topic::kQps, filter)["qps"].size();
  };
  EXPECT_EQ(count({.all_owners = true}), 2);
  EXPECT_EQ(count({.all_owners = true, .host = "node1"}), 1);
  EXPECT_EQ(count({.all_owners = true, .qpn = 18}), 1);
  EXPECT_EQ(count({.session = 4}), 1);
  EXPECT_EQ(count({.session = 5}), 0);
  EXPECT_EQ(count({.device = "rxe1"}), 0);
}

TEST_F(Queues, TheDaemonsViewStandsAloneIfTheKernelGivesNone) {
  Json result = report_queues(Topic::kQps, threads, {.unavailable = "why"}, {});
  EXPECT_EQ(result["unavailable"], "why");
  EXPECT_EQ(result["qps"][0]["state"], "RTS");
  EXPECT_TRUE(result["qps"][0]["kernel"].is_null());
}

TEST_F(Queues, DecodesAnIserHandshakeThoughItsReplyLooksLikeSrps) {
  qp().handshake.request_data = ByteVector(56);
  qp().handshake.request_data[0] = 0x80;
  qp().handshake.reply_data = {0xc0, 0, 0, 0};
  qp().handshake.request.responder_resources = 16;
  Json handshake = report(Topic::kQps)["qps"][0]["daemon"]["handshake"];
  EXPECT_EQ(handshake["fields"][0].dump(),
            R"({"name":"responder resources","reply":"4","request":"16"})");
  EXPECT_EQ(handshake["request_data"]["fields"][2].dump(), R"(["send with invalidate","yes"])");
  EXPECT_EQ(handshake["reply_data"]["fields"][2].dump(), R"(["send with invalidate","no"])");
}

TEST_F(Queues, CqsAreJoinedByThreadAndOrderOrNotAtAll) {
  threads[0].dump.cqs = {{.id = 3, .creator = 100, .device = "rxe0"},
                         {.id = 1, .creator = 100, .device = "rxe0"}};
  threads[1].dump.cqs = {{.id = 2, .creator = 101, .device = "rxe0"}};
  auto& cqs = content->objects[Kind::kCq] = {
      {5, our_thread(101)}, {6, our_thread(100)}, {7}, {8, our_thread(100)}};
  const auto pairs = [&] {
    std::string text;
    Json result = report(Topic::kCqs);
    for (Json& cq : result["cqs"]) text += cq["id"].dump() + "=" + cq["cqn"].dump() + " ";
    return text;
  };
  EXPECT_EQ(pairs(), "1=6 2=5 3=8 ");
  cqs.pop_back();
  EXPECT_EQ(pairs(), "1=null 2=5 3=null null=6 ");
}

TEST_F(Queues, MemoryKeysShowOnlyWhenAllowed) {
  const auto table = [](const Message& run) { return parse_driver_table(Attributes(run.bytes)); };
  content->objects[Kind::kMr] = {
      {.id = 2, .lkey = 0x5ec1e7, .rkey = 0x5ec1e7, .driver = table(cxgb4_mr_table())}};
  content->objects[Kind::kCq] = {{.id = 5, .driver = table(cxgb4_cq_table())}};
  for (const Topic topic : {Topic::kResources, Topic::kCqs}) {
    const std::string hidden = report(topic, {.all_owners = true}).dump();
    EXPECT_FALSE(says(hidden, "5ec1") || says(hidden, "0xe7")) << hidden;
    EXPECT_TRUE(says(hidden, "hidden"));
    const std::string shown = report(topic, {.all_owners = true, .show_memory_keys = true}).dump();
    EXPECT_TRUE(says(shown, "0x5ec1e7"));
    EXPECT_FALSE(says(shown, "hidden"));
  }
}

// Device 1 waits for the gate, and neither knows SRQs.
struct FakeKernel : Kernel {
  Result<std::vector<KernelDevice>> devices() override {
    return std::vector<KernelDevice>{{0, "well"}, {1, "sick"}};
  }
  Result<std::vector<KernelObject>> objects(uint32_t device, Kind kind) override {
    ++calls.at(device);
    if (device == 1) opened.wait();
    if (kind == Kind::kSrq) return fail("no SRQs");
    return std::vector<KernelObject>(1);
  }
  Result<ObjectCounts> counts(uint32_t) override { return ObjectCounts{{"qp", 1}}; }

  std::array<std::atomic<int>, 2> calls{};
  std::promise<void> gate;
  std::shared_future<void> opened = gate.get_future();
};

class KernelViews : public ::testing::Test {
 protected:
  std::vector<DeviceView> read(KernelView& view, const KernelView::Query& query) {
    return testing::run_to_end(*loop, view.read(query)).devices;
  }
  std::unique_ptr<EventLoop> loop = EventLoop::create({.use_io_uring = false}).value();
  std::shared_ptr<FakeKernel> kernel = std::make_shared<FakeKernel>();
};

TEST_F(KernelViews, AsksAgainOnlyWhenQueuesChangeOrWhenTold) {
  KernelView view(*loop, kernel, {.age_max = 1h, .patience = 1h});
  for (int i = 0; i < 3; ++i) read(view, {.device = "well"});
  EXPECT_EQ(kernel->calls[0], 1);
  read(view, {.device = "well", .signature = 1});
  EXPECT_EQ(kernel->calls[0], 2);
  read(view, {.device = "well", .signature = 1, .fresh = true});
  EXPECT_EQ(kernel->calls[0], 3);

  const DeviceView partial = read(view, {Topic::kResources, "well"}).at(0);
  EXPECT_EQ(partial.reason, "no SRQs");
  EXPECT_EQ(partial.content->objects.at(Kind::kMr).size(), 1);
}

TEST_F(KernelViews, AStuckDeviceIsAskedOnceAndHoldsUpNoOther) {
  KernelView view(*loop, kernel, {.age_max = {}, .patience = 20ms});
  std::vector<DeviceView> devices;
  while (kernel->calls[0] < 3 || kernel->calls[1] == 0) devices = read(view, {});
  EXPECT_NE(devices.at(0).content, nullptr);
  EXPECT_EQ(devices.at(1).content, nullptr);
  EXPECT_TRUE(says(devices.at(1).reason, "has not answered"));
  EXPECT_EQ(kernel->calls[1], 1);

  kernel->gate.set_value();
  while (!devices.at(1).reason.empty()) {
    testing::run_to_end(*loop, loop->sleep(1ms));
    devices = read(view, {});
  }
  EXPECT_NE(devices.at(1).content, nullptr);
}

}  // namespace
}  // namespace rdmatgt::inspect
