#include "target/service/io_threads.h"

#include <pthread.h>
#include <sched.h>

#include "target/service/waiting.h"

namespace rdmatgt::service {
namespace {

Result<std::vector<unsigned>> usable_cpus(const std::vector<unsigned>& wanted) {
  cpu_set_t allowed;
  if (::sched_getaffinity(0, sizeof allowed, &allowed) != 0) {
    return fail_errno(errno, "cannot learn which CPUs this process may use");
  }
  for (const unsigned cpu : wanted) {
    if (cpu >= CPU_SETSIZE || !CPU_ISSET(cpu, &allowed)) {
      return fail("this process may not use CPU {}; take it out of `cpus`", cpu);
    }
  }
  std::vector<unsigned> cpus = wanted;
  for (unsigned cpu = 0; wanted.empty() && cpu < CPU_SETSIZE; ++cpu) {
    if (CPU_ISSET(cpu, &allowed)) cpus.push_back(cpu);
  }
  return cpus;
}

void run_on_cpus(IoThread& thread, const cpu_set_t& cpus) {
  ::pthread_setname_np(::pthread_self(), fmt::format("rdmatgtd-io{}", thread.index).c_str());
  ::sched_setaffinity(0, sizeof cpus, &cpus);
  thread.loop->run_with_relief();
}

std::shared_ptr<const access::Exports> no_exports() {
  return std::shared_ptr<const access::Exports>(new access::Exports({}, {}, {}, {}));
}

Async<> run_there(Executor& here, IoThread& thread, const std::function<Async<>(IoThread&)>& job) {
  const std::function<Async<>()> bound = [&] { return job(thread); };
  co_await run_on(here, *thread.loop, bound);
}

Async<> close_connections(IoThread& thread) {
  Async<> srp = thread.srp.shutdown();
  Async<> iscsi = thread.iscsi.shutdown();
  co_await srp;
  co_await iscsi;
}

size_t count_connections(IoThread& thread) {
  return thread.srp.connection_count() + thread.iscsi.connections();
}

}  // namespace

IoThread::IoThread(unsigned position, unsigned on_cpu, std::unique_ptr<EventLoop> event_loop,
                   scsi::Core& core, iscsi::Shared& shared, uint64_t buffer_bytes_max,
                   std::shared_ptr<cm::ReceiveBudget> receive_budget)
    : index(position),
      cpu(on_cpu),
      loop(std::move(event_loop)),
      worker(core, *loop, buffers, buffer_bytes_max),
      roster(worker, no_exports()),
      rdma(*loop, buffers, {.index = position, .receive_budget = std::move(receive_budget)}),
      srp(roster),
      iscsi(roster, shared) {}

IoThreads::IoThreads(Executor& here, EventSink& events, const std::vector<unsigned>& cpus)
    : here_(here),
      core_(events),
      placement_(cpus, "/sys"),
      recount_timer_(here, [this] { recount().detach(); }) {}

Result<std::unique_ptr<IoThreads>> IoThreads::start(Executor& here, const config::Daemon& settings,
                                                    EventSink& events) {
  const auto cpus = usable_cpus(settings.cpus);
  if (!cpus) return pass_on(cpus);
  std::unique_ptr<IoThreads> self(new IoThreads(here, events, *cpus));
  const auto receive_budget = std::make_shared<cm::ReceiveBudget>(settings.buffer_memory_bytes);
  for (const unsigned cpu : *cpus) {
    auto loop = EventLoop::create({.spin = EventLoop::kIoSpin, .use_io_uring = settings.io_uring});
    if (!loop) return pass_on(loop);
    self->threads_.push_back(std::make_unique<IoThread>(
        self->size(), cpu, std::move(*loop), self->core_, self->iscsi_shared_,
        settings.buffer_memory_bytes / cpus->size(), receive_budget));
  }
  for (const auto& thread : self->threads_) {
    // A pinned thread waits behind whatever else runs there, so only `cpus` pins one.
    cpu_set_t allowed;
    CPU_ZERO(&allowed);
    for (const size_t other : self->placement_.neighbours_of(thread->index)) {
      if (settings.cpus.empty() || other == thread->index) CPU_SET((*cpus)[other], &allowed);
    }
    self->runners_.emplace_back(run_on_cpus, std::ref(*thread), allowed);
  }
  return self;
}

IoThreads::~IoThreads() {
  for (const auto& thread : threads_) thread->loop->stop();
}

IoThread& IoThreads::choose(config::Protocol protocol, const std::string& device) {
  using Rule = Placement::Rule;
  recount_timer_.arm(std::chrono::milliseconds(20));
  const Rule rule = protocol == config::Protocol::kSrp ? Rule::kInTurn : Rule::kLeastBusy;
  return *threads_[placement_.choose(rule, device)];
}

Async<> IoThreads::recount() {
  // An idle daemon wakes no I/O thread.
  if (std::ranges::max(placement_.connections) == 0) co_return;
  placement_.connections = co_await collect(count_connections);
}

Async<> IoThreads::on_each(std::function<Async<>(IoThread&)> job) {
  std::vector<Async<>> runs;
  runs.reserve(size());
  for (const auto& thread : threads_) runs.push_back(run_there(here_, *thread, job));
  co_await all_of(std::move(runs));
}

Async<> IoThreads::publish(std::shared_ptr<const access::Exports> exports) {
  return on_each([exports = std::move(exports)](IoThread& thread) {
    thread.roster.update(exports);
    return scsi::Session::settle(thread.worker);
  });
}

Async<> IoThreads::shutdown() { return on_each(close_connections); }

}  // namespace rdmatgt::service
