// A load generator for iSCSI/TCP that is cheap enough to saturate a target's core from one other
// core, which libiscsi's iscsi-perf and qemu-img bench are not.
#include <algorithm>
#include <chrono>
#include <cstdio>
#include <deque>
#include <map>
#include <numeric>
#include <random>
#include <sstream>
#include <stdexcept>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include "tests/bench/load_session.h"

namespace rdmatgt::bench {
namespace {

using Clock = std::chrono::steady_clock;
using Seconds = std::chrono::duration<double>;

constexpr const char* kUsage =
    R"(usage: iscsi_load PORT TARGET LUN MODE BYTES DEPTH SECONDS SPAN_MIB [OPTION...]

Connects to 127.0.0.1 and overwrites the LUN. Prints commands a second, MB/s, and the median and
99th-percentile latency in microseconds. All modes but fill take random offsets.

  fill              write the span once, as read and mix need
  read, write, mix  check all that they read; mix is 70% reads
  fua               write with FUA
  unmap, same       UNMAP and WRITE SAME
  compare           COMPARE AND WRITE, on a LUN that holds zeros
  login             log in, ask TEST UNIT READY four times, and close
  idle              log in, print "idle", and wait

  digests           use CRC32C for headers and data
  sleep             wait for answers asleep, where the target needs this processor too
  sessions=N        run N sessions, each at that depth
  rival=LUN,MODE,BYTES,DEPTH    run this beside them, and leave it out of the figures
)";

constexpr const char* kHost = "iqn.2027-01.test.lab:host";
constexpr std::chrono::seconds kSilenceMax{20};

struct Mode {
  uint32_t read_percent = 0;
  bool fua = false;
  Offload offload = Offload::kNone;
};

struct Job {
  uint8_t lun = 0;
  std::string name;
  Mode mode;
  uint32_t bytes = 0;
  uint32_t depth = 0;
};

struct Plan {
  uint16_t port = 0;
  std::string target;
  Job job;
  std::optional<Job> rival;
  Seconds duration{};
  uint64_t span_bytes = 0;
  unsigned sessions = 1;
  bool digests = false;
  bool sleeps = false;
};

Job parse_job(std::istream& words, uint64_t span_bytes) {
  const std::map<std::string, Mode> modes = {{"fill", {}},
                                             {"read", {100}},
                                             {"write", {}},
                                             {"mix", {70}},
                                             {"fua", {.fua = true}},
                                             {"unmap", {.offload = Offload::kUnmap}},
                                             {"same", {.offload = Offload::kWriteSame}},
                                             {"compare", {.offload = Offload::kCompareAndWrite}},
                                             {"login", {}},
                                             {"idle", {}}};
  Job job;
  unsigned lun = 0;
  words >> lun >> job.name >> job.bytes >> job.depth;
  if (!modes.contains(job.name)) throw std::runtime_error("unknown mode " + job.name);
  if (job.bytes == 0 || job.bytes % kSectorBytes != 0 || job.bytes > span_bytes || job.depth == 0) {
    throw std::runtime_error("BYTES must be whole sectors within the span, and DEPTH above 0");
  }
  job.lun = lun;
  job.mode = modes.at(job.name);
  return job;
}

Plan parse_plan(const std::vector<std::string>& words) {
  Plan plan{.port = static_cast<uint16_t>(std::stoi(words[0])),
            .target = words[1],
            .duration = Seconds(std::stod(words[6])),
            .span_bytes = std::stoull(words[7]) << 20};
  std::istringstream job(words[2] + " " + words[3] + " " + words[4] + " " + words[5]);
  plan.job = parse_job(job, plan.span_bytes);
  for (size_t i = 8; i < words.size(); ++i) {
    std::string value = words[i].substr(words[i].find('=') + 1);
    std::ranges::replace(value, ',', ' ');
    if (words[i] == "digests") {
      plan.digests = true;
    } else if (words[i] == "sleep") {
      plan.sleeps = true;
    } else if (words[i].starts_with("sessions=")) {
      plan.sessions = std::stoul(value);
    } else if (std::istringstream rival(value); words[i].starts_with("rival=")) {
      plan.rival = parse_job(rival, plan.span_bytes);
    } else {
      throw std::runtime_error("unknown option " + words[i]);
    }
  }
  return plan;
}

class Latencies {
 public:
  Latencies() { microseconds_.reserve(1 << 24); }
  void add(Clock::duration latency) {
    microseconds_.push_back(std::chrono::duration<float, std::micro>(latency).count());
  }

  void report(uint32_t bytes, Seconds elapsed) {
    const size_t count = microseconds_.size();
    if (count == 0) throw std::runtime_error("no command completed");
    const double rate = static_cast<double>(count) / elapsed.count();
    std::ranges::sort(microseconds_);
    std::printf("%.0f %.0f %.1f %.1f\n", rate, rate * bytes / 1e6, microseconds_[count / 2],
                microseconds_[count * 99 / 100]);
  }

 private:
  std::vector<float> microseconds_;
};

// One session that is kept at its depth.
class Stream {
 public:
  Stream(const Plan& plan, const Job& job, unsigned number, Latencies& latencies)
      : job_(job),
        fills_(job.name == "fill"),
        slots_(plan.span_bytes / job.bytes),
        session_(plan.port, plan.target, job.lun, job.depth,
                 kHost + (number > 0 ? std::to_string(number) : ""), plan.sessions > 1,
                 plan.digests),
        latencies_(latencies),
        started_(job.depth),
        idle_tags_(job.depth),
        random_(number + 1) {
    std::iota(idle_tags_.begin(), idle_tags_.end(), 0);
  }

  // Never waits. Returns false once it has nothing under way and nothing to start.
  bool advance(bool in_time) {
    const auto more = [&] { return fills_ ? issued_ < slots_ : in_time; };
    while (more() && !idle_tags_.empty() && session_.window_open()) submit();
    const bool heard = session_.wire().exchange();
    const Clock::time_point now = Clock::now();
    if (heard || !last_heard_) last_heard_ = now;
    while (session_.wire().has_pdu()) {
      if (const auto tag = session_.step()) {
        latencies_.add(now - started_[*tag]);
        idle_tags_.push_back(*tag);
      }
    }
    if (now - *last_heard_ > kSilenceMax) throw std::runtime_error("the target stopped answering");
    return more() || idle_tags_.size() < job_.depth;
  }

  void sleep() {
    if (idle_tags_.empty()) session_.wire().sleep();
  }

 private:
  void submit() {
    const uint64_t slot = fills_ ? issued_++ : random_() % slots_;
    started_[idle_tags_.back()] = Clock::now();
    session_.submit(idle_tags_.back(),
                    {.lba = static_cast<uint32_t>(slot * (job_.bytes / kSectorBytes)),
                     .bytes = job_.bytes,
                     .write = random_() % 100 >= job_.mode.read_percent,
                     .fua = job_.mode.fua,
                     .offload = job_.mode.offload});
    idle_tags_.pop_back();
  }

  const Job& job_;
  const bool fills_;
  const uint64_t slots_;
  LoadSession session_;
  Latencies& latencies_;
  std::vector<Clock::time_point> started_;
  std::vector<uint32_t> idle_tags_;
  std::mt19937_64 random_;
  uint64_t issued_ = 0;
  std::optional<Clock::time_point> last_heard_;
};

void run_logins(const Plan& plan) {
  Latencies latencies;
  const auto start = Clock::now();
  for (auto now = start; now - start < plan.duration;) {
    const LoadSession session(plan.port, plan.target, plan.job.lun, 1, kHost, true);
    const auto before = std::exchange(now, Clock::now());
    latencies.add(now - before);
  }
  latencies.report(0, Clock::now() - start);
}

void run_streams(const Plan& plan) {
  Latencies latencies;
  Latencies unreported;
  std::deque<Stream> streams;
  for (unsigned i = 0; i < plan.sessions; ++i) streams.emplace_back(plan, plan.job, i, latencies);
  if (plan.rival) streams.emplace_back(plan, *plan.rival, plan.sessions, unreported);
  if (plan.job.name == "idle") {
    std::puts("idle");
    std::fflush(stdout);
    return std::this_thread::sleep_for(plan.duration);
  }
  const auto start = Clock::now();
  for (bool busy = true; busy;) {
    const bool in_time = Clock::now() - start < plan.duration;
    busy = false;
    for (Stream& stream : streams) busy |= stream.advance(in_time);
    if (busy && plan.sleeps) streams.front().sleep();
  }
  latencies.report(plan.job.bytes, Clock::now() - start);
}

}  // namespace
}  // namespace rdmatgt::bench

int main(int argc, char** argv) try {
  using namespace rdmatgt::bench;
  if (argc < 9) {
    std::fputs(kUsage, stderr);
    return 2;
  }
  const Plan plan = parse_plan({argv + 1, argv + argc});
  plan.job.name == "login" ? run_logins(plan) : run_streams(plan);
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "iscsi_load: %s\n", error.what());
  return 1;
}
