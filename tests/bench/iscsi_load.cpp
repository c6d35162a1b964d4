// A load generator for iSCSI/TCP that is cheap enough to saturate a target's core from one other
// core, which libiscsi's iscsi-perf and qemu-img bench are not.
#include <algorithm>
#include <chrono>
#include <cstdio>
#include <numeric>
#include <random>
#include <stdexcept>
#include <string>
#include <vector>

#include "tests/bench/load_session.h"

namespace rdmatgt::bench {
namespace {

using Clock = std::chrono::steady_clock;
using Seconds = std::chrono::duration<double>;

constexpr const char* kUsage =
    R"(usage: iscsi_load PORT TARGET LUN fill|read|write|mix|fua BYTES DEPTH SECONDS SPAN_MIB

Connects to 127.0.0.1 and overwrites the LUN. fill writes the span once and must come first. The
other modes take random offsets and check all that they read: mix is 70% reads, fua is writes with
FUA. Prints IOPS, MB/s, and the median and 99th-percentile latency in microseconds.
)";

struct Job {
  bool fill = false;
  bool fua = false;
  uint32_t read_percent = 0;
  uint32_t bytes = 0;
  uint32_t depth = 0;
  Seconds duration{};
  uint64_t slots = 0;
};

Job parse_job(char** words) {
  const std::string mode = words[0];
  Job job{.fill = mode == "fill", .fua = mode == "fua"};
  if (mode == "read") job.read_percent = 100;
  if (mode == "mix") job.read_percent = 70;
  if (!job.fill && !job.fua && job.read_percent == 0 && mode != "write") {
    throw std::runtime_error("unknown mode " + mode);
  }
  job.bytes = std::stoul(words[1]);
  job.depth = std::stoul(words[2]);
  job.duration = Seconds(std::stod(words[3]));
  const uint64_t span_bytes = std::stoull(words[4]) << 20;
  if (job.bytes == 0 || job.bytes % kSectorBytes != 0 || job.bytes > span_bytes || job.depth == 0) {
    throw std::runtime_error("BYTES must be whole sectors within the span, and DEPTH above 0");
  }
  job.slots = span_bytes / job.bytes;
  return job;
}

void report(const Job& job, std::vector<float>& latency_us, Seconds elapsed) {
  if (latency_us.empty()) throw std::runtime_error("no command completed");
  const double iops = static_cast<double>(latency_us.size()) / elapsed.count();
  std::sort(latency_us.begin(), latency_us.end());
  std::printf("%.0f %.0f %.1f %.1f\n", iops, iops * job.bytes / 1e6,
              latency_us[latency_us.size() / 2], latency_us[latency_us.size() * 99 / 100]);
}

void run(LoadSession& session, const Job& job) {
  std::vector<Clock::time_point> started(job.depth);
  std::vector<uint32_t> idle_tags(job.depth);
  std::iota(idle_tags.begin(), idle_tags.end(), 0);
  std::vector<float> latency_us;
  latency_us.reserve(1 << 24);
  std::mt19937_64 random(1);

  const auto start = Clock::now();
  auto now = start;
  uint64_t issued = 0;
  const auto more = [&] { return job.fill ? issued < job.slots : now - start < job.duration; };
  while (more() || idle_tags.size() < job.depth) {
    for (; more() && !idle_tags.empty() && session.window_open(); idle_tags.pop_back(), ++issued) {
      const uint64_t slot = job.fill ? issued : random() % job.slots;
      started[idle_tags.back()] = now;
      session.submit(idle_tags.back(),
                     {.lba = static_cast<uint32_t>(slot * (job.bytes / kSectorBytes)),
                      .bytes = job.bytes,
                      .write = random() % 100 >= job.read_percent,
                      .fua = job.fua});
    }
    if (const auto tag = session.step()) {
      now = Clock::now();
      latency_us.push_back(std::chrono::duration<float, std::micro>(now - started[*tag]).count());
      idle_tags.push_back(*tag);
    }
  }
  report(job, latency_us, now - start);
}

}  // namespace
}  // namespace rdmatgt::bench

int main(int argc, char** argv) try {
  using namespace rdmatgt::bench;
  if (argc != 9) {
    std::fputs(kUsage, stderr);
    return 2;
  }
  const Job job = parse_job(argv + 4);
  LoadSession session(std::stoi(argv[1]), argv[2], std::stoi(argv[3]), job.depth);
  run(session, job);
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "iscsi_load: %s\n", error.what());
  return 1;
}
