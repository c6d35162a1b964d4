#include "target/monitor/adapters.h"

#include "base/text.h"

namespace rdmatgt::monitor {
namespace {

using inspect::Adapter;
using Labels = Reading::Labels;

// Prometheus would take an old value for a new one.
constexpr std::chrono::minutes kMetricAgeMax{1};
constexpr double kBytesInGigabit = 1e9 / 8;

inspect::ThreadQueues read_queues(service::IoThread& thread) {
  inspect::ThreadQueues queues{thread.index, thread.rdma.dump()};
  for (const access::Session& session : thread.roster.sessions()) {
    if (const auto channel = session.connection().channel_id()) {
      queues.users[*channel] = {session.nexus_serial(), session.grant().host, session.target(),
                                std::string(to_string(session.login().transport))};
    }
  }
  return queues;
}

std::map<std::string, std::set<std::string>> hosts_by_adapter(
    const std::vector<inspect::ThreadQueues>& threads) {
  std::map<std::string, std::set<std::string>> hosts;
  for (const inspect::ThreadQueues& thread : threads) {
    for (const cm::QpDump& qp : thread.dump.qps) {
      const auto user = thread.users.find(qp.channel_id);
      if (user != thread.users.end()) hosts[qp.handshake.device].insert(user->second.host);
    }
  }
  return hosts;
}

std::string summarise(const Adapter& adapter) {
  std::string text = adapter.name + ": no problems";
  if (adapter.firmware.value) text += ", firmware " + *adapter.firmware.value;
  if (adapter.sensors.empty()) return text + "; " + adapter.no_sensor;
  const auto& celsius = adapter.sensors.front().celsius;
  return text + (celsius.value ? fmt::format(", {} C", *celsius.value) : "; " + celsius.reason);
}

// Adds readings under common labels, and leaves out what is missing.
struct Series {
  Series with(const char* key, const std::string& value) const {
    Series more = *this;
    more.labels.emplace_back(key, printable(value));
    return more;
  }
  void add(const std::string& name, const char* help, std::optional<double> value) const {
    if (value) readings->push_back({"adapter_" + name, help, labels, *value});
  }
  template <class T>
  void add(const std::string& name, const char* help, const inspect::Reading<T>& reading,
           double scale = 1) const {
    if (!reading.value || Clock::now() - reading.time > kMetricAgeMax) return;
    add(name, help, static_cast<double>(*reading.value) * scale);
  }

  std::vector<Reading>* readings;
  Labels labels;
};

void add_sensor(const Series& series, const inspect::Sensor& sensor) {
  series.add("temperature_celsius", "A sensor's temperature.", sensor.celsius);
  const inspect::Thresholds& limits = sensor.limits;
  for (const auto& [level, limit] :
       {std::pair{"low", limits.low}, {"high", limits.high}, {"critical", limits.critical}}) {
    series.with("level", level).add("temperature_limit_celsius", "A sensor's limits.", limit);
  }
}

void add_counters(const Series& series, const std::vector<inspect::Counter>& counters) {
  for (const inspect::Counter& counter : counters) {
    series.with("name", counter.name)
        .add((counter.error ? "errors" : counter.unit) + "_total",
             "The driver's counters of this unit.", counter.count);
  }
}

void add_port(const Series& series, const inspect::Port& port) {
  const auto active =
      port.state.then([&](const std::string&) { return Result<bool>(port.active()); });
  series.add("port_active", "1 if the port's state is ACTIVE.", active);
  series.add("port_rate_bytes_per_second", "The link's rate.", port.rate_gbps, kBytesInGigabit);
  series.add("module_temperature_celsius", "The cable module's temperature.", port.module_celsius);
  add_counters(series, port.counters);
}

void add_adapter(const Series& series, const Adapter& adapter) {
  series.with("driver", adapter.driver)
      .with("firmware", adapter.firmware.value.value_or(""))
      .with("board", adapter.board.value.value_or(""))
      .add("info", "What the adapter is.", 1);
  const inspect::PcieLink& pcie = adapter.pcie;
  series.add("pcie_lanes", "The width of the PCIe link.", pcie.width);
  series.add("pcie_lanes_max", "The card's widest PCIe link.", pcie.width_max);
  series.add("pcie_transfers_per_second", "The speed of a PCIe lane.", pcie.speed_gts, 1e9);
  series.add("pcie_transfers_per_second_max", "The card's top speed.", pcie.speed_max_gts, 1e9);
  for (const inspect::Sensor& sensor : adapter.sensors) {
    add_sensor(series.with("sensor", sensor.label).with("source", sensor.source), sensor);
  }
  for (const inspect::Port& port : adapter.ports) {
    add_port(series.with("port", std::to_string(port.number)), port);
  }
  add_counters(series, adapter.counters);

  std::map<std::pair<std::string, Severity>, double> counts;
  for (const inspect::Problem& each : adapter.problems) ++counts[{each.kind, each.severity}];
  for (const auto& [key, count] : counts) {
    series.with("kind", key.first)
        .with("severity", to_string(key.second))
        .add("problems", "What `rdmatgt adapters` lists.", count);
  }
}

}  // namespace

Async<std::vector<inspect::ThreadQueues>> collect_queues(service::IoThreads& threads) {
  return threads.collect(read_queues);
}

Async<std::vector<Problem>> adapter_problems(const inspect::AdapterMonitor& monitor,
                                             service::IoThreads& threads) {
  std::vector<Problem> problems;
  for (const Adapter* adapter : monitor.adapters()) {
    for (const inspect::Problem& each : adapter->problems) {
      if (each.severity == Severity::kInfo) continue;
      problems.push_back({each.severity, "adapter", adapter->name, each.message, each.fix});
    }
  }
  if (problems.empty()) co_return problems;
  const auto queues = co_await collect_queues(threads);
  auto hosts = hosts_by_adapter(queues);
  for (Problem& problem : problems) problem.hosts = hosts[problem.subject];
  co_return problems;
}

std::vector<Finding> adapter_findings(const inspect::AdapterMonitor& monitor) {
  std::vector<Finding> findings;
  for (const Adapter* adapter : monitor.adapters()) {
    if (adapter->problems.empty())
      findings.push_back({"adapter", Finding::kOk, summarise(*adapter)});
    for (const inspect::Problem& each : adapter->problems) {
      if (each.severity != Severity::kInfo) continue;
      findings.push_back({"adapter", Finding::kInfo, each.message, each.fix});
    }
  }
  return findings;
}

std::vector<Reading> adapter_readings(const inspect::AdapterMonitor& monitor) {
  std::vector<Reading> readings;
  for (const Adapter* adapter : monitor.adapters()) {
    add_adapter(Series{&readings}.with("adapter", adapter->name), *adapter);
  }
  return readings;
}

}  // namespace rdmatgt::monitor
