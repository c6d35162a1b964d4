#include "target/monitor/statistics.h"

#include <nlohmann/json.hpp>
#include <numeric>

#include "base/file_io.h"
#include "target/monitor/event_log.h"

namespace rdmatgt::monitor {
namespace {

using api::Json;
using namespace std::chrono_literals;

Sample read_thread(service::IoThread& thread) {
  Sample sample{.usage = thread.worker.usage()};
  size_t sessions = 0;
  for (const access::Session& session : thread.roster.sessions()) {
    SessionSample& entry = sample.sessions[session.nexus_serial()];
    entry.host = session.grant().host;
    entry.transport = session.login().transport;
    entry.traffic += session.traffic();
    ++sessions;
  }
  const EventLoop::Counters& loop = thread.loop->counters();
  const FileIo::Counters& file = thread.loop->file_io()->counters();
  const cm::Counters& rdma = thread.rdma.counters();
  sample.threads.push_back({thread.index,
                            thread.cpu,
                            sessions,
                            thread.loop->file_io()->has_ring(),
                            thread.buffers.used_bytes(),
                            thread.buffers.mapped_bytes(),
                            {{"busy_passes", loop.busy_passes},
                             {"sleeps", loop.sleeps},
                             {"inline_calls", file.inline_calls},
                             {"ring_transfers", file.ring_transfers},
                             {"ring_submits", file.ring_submits},
                             {"hand_offs", file.hand_offs},
                             {"stalls", file.stalls},
                             {"rdma_messages", rdma.messages_received},
                             {"work_requests", rdma.work_requests},
                             {"doorbells", rdma.doorbells},
                             {"send_queue_waits", rdma.send_queue_waits},
                             {"completions", rdma.completions},
                             {"cq_wake_ups", rdma.wake_ups},
                             {"memory_registrations", rdma.registrations}}});
  return sample;
}

scsi::Usage total_of(const scsi::Worker::UsageTable& table) {
  scsi::Usage total;
  for (const auto& [key, usage] : table) total += usage;
  return total;
}

scsi::Usage read_total(service::IoThread& thread) { return total_of(thread.worker.usage()); }

Json rates_of(const scsi::Traffic& now, const scsi::Traffic& then, Duration time) {
  // A session's counters fall when one of its channels closes.
  const auto gain = [&](auto member) { return now.*member - std::min(now.*member, then.*member); };
  const double seconds = std::max(std::chrono::duration<double>(time).count(), 1e-6);
  const auto rate = [&](auto member) { return static_cast<double>(gain(member)) / seconds; };
  using T = scsi::Traffic;
  const double iops = rate(&T::reads) + rate(&T::writes) + rate(&T::other_commands);
  const auto mean_us = [&](auto member) {
    return iops == 0 ? 0.0 : (gain(member) / 1.0us) / (iops * seconds);
  };
  const double queue = static_cast<double>(mean_us(&T::queue_time));
  const double fabric = static_cast<double>(mean_us(&T::fabric_time));
  const double disk = static_cast<double>(mean_us(&T::disk_time));
  return {{"iops", iops},
          {"read_iops", rate(&T::reads)},
          {"write_iops", rate(&T::writes)},
          {"read_bytes_per_second", rate(&T::read_bytes)},
          {"write_bytes_per_second", rate(&T::write_bytes)},
          {"errors_per_second", rate(&T::errors)},
          {"latency_us", queue + fabric + disk},
          {"queue_us", queue},
          {"fabric_us", fabric},
          {"disk_us", disk}};
}

uint64_t p99_us(const scsi::Histogram& now, const scsi::Histogram& then) {
  std::array<uint64_t, scsi::Histogram::kBuckets> below{};
  std::ranges::transform(now.buckets, then.buckets, below.begin(), std::minus{});
  std::partial_sum(below.begin(), below.end(), below.begin());
  if (below.back() == 0) return 0;
  const uint64_t rank = below.back() - below.back() / 100;
  return uint64_t{1} << (std::ranges::lower_bound(below, rank) - below.begin());
}

Json rates_of(const scsi::Usage& now, const scsi::Usage& then, Duration time) {
  Json rates = rates_of(now.traffic, then.traffic, time);
  rates["p99_us"] = p99_us(now.total, then.total);
  return rates;
}

// Sums the usage by host, by volume, by both or by neither.
Json rows_of(const Sample& sample, const Sample* earlier, bool by_host, bool by_volume) {
  using Key = scsi::Worker::UsageTable::key_type;
  std::map<Key, std::pair<scsi::Usage, scsi::Usage>> sums;
  if (!by_host && !by_volume) sums[{}] = {};
  const auto label = [&](const Key& key) {
    return Key(by_host ? key.first : "", by_volume ? key.second : "");
  };
  for (const auto& [key, usage] : sample.usage) sums[label(key)].first += usage;
  if (earlier != nullptr) {
    for (const auto& [key, usage] : earlier->usage) sums[label(key)].second += usage;
  }
  Json rows = Json::array();
  for (const auto& [key, sum] : sums) {
    Json row{{"traffic", to_json(sum.first.traffic)}};
    if (by_host) row["host"] = key.first;
    if (by_volume) row["volume"] = key.second;
    if (earlier) row["rates"] = rates_of(sum.first, sum.second, sample.time - earlier->time);
    rows.push_back(std::move(row));
  }
  return rows;
}

Json session_rows(const Sample& sample, const Sample* earlier) {
  Json rows = Json::array();
  for (const auto& [id, session] : sample.sessions) {
    Json row{{"session", id}, {"host", session.host}, {"traffic", to_json(session.traffic)}};
    if (earlier != nullptr) {
      const auto was = earlier->sessions.find(id);
      const auto then = was == earlier->sessions.end() ? scsi::Traffic() : was->second.traffic;
      row["rates"] = rates_of(session.traffic, then, sample.time - earlier->time);
    }
    rows.push_back(std::move(row));
  }
  return rows;
}

Json to_json(const ThreadSample& thread) {
  Json counters;
  for (const auto& [name, value] : thread.counters) counters[name] = value;
  return {{"index", thread.index},
          {"cpu", thread.cpu},
          {"sessions", thread.sessions},
          {"io_uring", thread.has_ring},
          {"buffer_used_bytes", thread.buffer_used_bytes},
          {"buffer_mapped_bytes", thread.buffer_mapped_bytes},
          {"counters", std::move(counters)}};
}

}  // namespace

Async<Sample> take_sample(service::IoThreads& threads) {
  std::vector<Sample> parts = co_await threads.collect(read_thread);
  Sample sample{.time = Clock::now()};
  for (Sample& part : parts) {
    // merge() leaves behind what both have.
    sample.usage.merge(part.usage);
    for (const auto& [key, usage] : part.usage) sample.usage[key] += usage;
    sample.sessions.merge(part.sessions);
    for (const auto& [id, session] : part.sessions) sample.sessions[id].traffic += session.traffic;
    sample.threads.push_back(std::move(part.threads.front()));
  }
  co_return sample;
}

Json to_json(const scsi::Traffic& traffic) {
  return {{"reads", traffic.reads},
          {"writes", traffic.writes},
          {"other_commands", traffic.other_commands},
          {"read_bytes", traffic.read_bytes},
          {"write_bytes", traffic.write_bytes},
          {"errors", traffic.errors},
          {"aborts", traffic.aborts},
          {"queue_us", traffic.queue_time / 1us},
          {"fabric_us", traffic.fabric_time / 1us},
          {"disk_us", traffic.disk_time / 1us}};
}

Json to_json(const Sample& sample, const Sample* earlier) {
  Json json{{"time_ms", wall_clock_ms()}, {"threads", Json::array()}};
  if (earlier != nullptr) json["interval_ms"] = (sample.time - earlier->time) / 1ms;
  json["total"] = rows_of(sample, earlier, false, false).front();
  json["hosts"] = rows_of(sample, earlier, true, false);
  json["volumes"] = rows_of(sample, earlier, false, true);
  json["usage"] = rows_of(sample, earlier, true, true);
  json["sessions"] = session_rows(sample, earlier);
  for (const ThreadSample& thread : sample.threads) json["threads"].push_back(to_json(thread));
  return json;
}

// It begins full, of copies of the first point, so that the daemon does not grow for an hour.
History::History(Executor& here, service::IoThreads& threads)
    : threads_(threads),
      points_(1h / kInterval + 1, {here.now()}),
      timer_(here, [this] { add_point().detach(); }) {
  timer_.arm(kInterval);
}

Async<> History::add_point() {
  const std::vector<scsi::Usage> parts = co_await threads_.collect(read_total);
  Point point{Clock::now(), wall_clock_ms()};
  for (const scsi::Usage& part : parts) point.total += part;
  points_.pop_front();
  points_.push_back(point);
  timer_.arm(kInterval);
}

Json History::to_json() const {
  Json points = Json::array();
  for (size_t i = 1; i < points_.size(); ++i) {
    const Point& then = points_[i - 1];
    if (points_[i].time == then.time) continue;
    points.push_back(rates_of(points_[i].total, then.total, points_[i].time - then.time));
    points.back()["time_ms"] = points_[i].time_ms;
  }
  return {{"interval_ms", kInterval / 1ms}, {"points", std::move(points)}};
}

}  // namespace rdmatgt::monitor
