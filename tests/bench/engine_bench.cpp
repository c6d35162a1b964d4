// The software cost of a command: the real SRP or iSER engine, SCSI layer, volume and event loop,
// over a channel in memory. It says nothing of an adapter, and leaves out the verbs calls.
// With a FILE after the options, it also reads and overwrites that. It fails if a command does,
// or if the steady state allocates.
#include <benchmark/benchmark.h>

#include "target/iscsi/engine.h"
#include "target/scsi/unit.h"
#include "target/srp/engine.h"
#include "target/volume/file_store.h"
#include "tests/bench/memory_host.h"
#include "tests/support/memory_store.h"

namespace {

thread_local uint64_t allocations = 0;

}  // namespace

[[gnu::noinline]] void* operator new(size_t bytes) {
  ++allocations;
  void* memory = std::malloc(bytes);
  CHECK(memory != nullptr);
  return memory;
}
[[gnu::noinline]] void operator delete(void* memory) noexcept { std::free(memory); }
[[gnu::noinline]] void operator delete(void* memory, size_t) noexcept { std::free(memory); }

namespace rdmatgt::bench {
namespace {

constexpr int64_t kBatch = 8192;
bool failed = false;

// Ends every call at once, and touches no data.
class NoDisk final : public volume::Store {
 public:
  Traits traits() const override { return {}; }
  Async<int> read(Executor&, uint64_t, MutableBytes) override { co_return 0; }
  Async<int> write(Executor&, uint64_t, Bytes) override { co_return 0; }
  Async<int> sync(Executor&) override { co_return 0; }
  Async<int> zero(Executor&, volume::Range, bool) override { co_return 0; }
  Async<int> copy(Executor&, Store&, volume::Range, uint64_t) override { co_return 0; }
  Async<volume::Extent> extent(Executor&, volume::Range) override { co_return {}; }
  Async<> prefetch(Executor&, volume::Range) override { co_return; }
};

std::shared_ptr<const access::Exports> export_store(const config::Portal& portal,
                                                    std::shared_ptr<volume::Store> store,
                                                    uint64_t bytes, EventSink& events) {
  const auto record = [] { return std::make_shared<testing::MemoryRecord>(); };
  auto volume = std::make_shared<volume::Volume>("db", std::move(store), record(), events);
  auto unit = scsi::Unit::create({ByteVector(16, 0x60), "serial", 512}, {"db", bytes}, volume,
                                 record(), events);
  return std::make_shared<access::Exports>(
      std::vector{portal}, std::vector<access::Host>{{{"any", {"*"}, {"*"}}}},
      std::vector<access::Target>{
          {"store", MemoryHost::kIserTarget, MemoryHost::kSrpTarget, {{0, "db", {"any"}}}, {1}}},
      std::map<std::string, std::shared_ptr<scsi::Unit>>{{"db", unit.value()}});
}

Async<> shut_down(srp::Engine& srp, iscsi::Engine& iscsi, EventLoop& loop) {
  co_await srp.shutdown();
  co_await iscsi.shutdown();
  loop.stop();
}

void measure(benchmark::State& state, MemoryHost::Options options,
             const std::shared_ptr<volume::Store>& store) {
  const config::Portal portal{options.iser ? config::Protocol::kIser : config::Protocol::kSrp};
  const auto loop = EventLoop::create({.spin = EventLoop::kIoSpin}).value();
  testing::EventList events;
  BufferPool buffers;
  scsi::Core core(events);
  scsi::Worker worker(core, *loop, buffers, 64 * kMiB);
  access::Roster roster(worker, export_store(portal, store, options.span_bytes, events));
  iscsi::Shared shared(1);
  srp::Engine srp(roster);
  iscsi::Engine iscsi(roster, shared);
  MemoryHost host(*loop, options);
  options.iser ? iscsi.serve(host.request(), portal.name())
               : srp.serve(host.request(), portal.name());

  // These take the unit attention, and fill the pools.
  host.run(kBatch);
  host.run(kBatch);
  const uint64_t early_failures = host.failures();
  uint64_t allocated = 0;
  while (state.KeepRunningBatch(kBatch)) {
    const uint64_t before = allocations;
    host.run(kBatch);
    allocated += allocations - before;
  }
  state.counters["allocations"] = static_cast<double>(allocated);
  state.SetItemsProcessed(state.iterations());
  failed |= allocated > 0 || host.failures() > early_failures;
  loop->post([&] { shut_down(srp, iscsi, *loop).detach(); });
  loop->run();
}

void add_benchmarks(const char* label, const std::shared_ptr<volume::Store>& store,
                    uint64_t bytes) {
  for (const bool iser : {false, true}) {
    for (const bool writes : {false, true}) {
      const std::string name =
          fmt::format("{}/{}/{}", label, iser ? "iser" : "srp", writes ? "write" : "read");
      benchmark::RegisterBenchmark(name.c_str(), measure, MemoryHost::Options{iser, writes, bytes},
                                   store)
          ->UseRealTime();
    }
  }
}

}  // namespace
}  // namespace rdmatgt::bench

int main(int argc, char** argv) try {
  using namespace rdmatgt;
  benchmark::Initialize(&argc, argv);
  bench::add_benchmarks("no_disk", std::make_shared<bench::NoDisk>(), 1024 * kMiB);
  if (argc > 1) {
    auto file = volume::BackingFile::open(argv[1], {});
    if (!file) throw std::runtime_error(file.error().message);
    const uint64_t bytes = file->facts().value().size_bytes;
    bench::add_benchmarks("file", std::make_shared<volume::FileStore>(std::move(*file)), bytes);
  }
  if (benchmark::RunSpecifiedBenchmarks() > 0 && !bench::failed) return 0;
  throw std::runtime_error("nothing ran, a command failed, or the steady state allocated");
} catch (const std::exception& error) {
  std::fprintf(stderr, "engine_bench: %s\n", error.what());
  return 1;
}
