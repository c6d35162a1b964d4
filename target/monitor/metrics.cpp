#include "target/monitor/metrics.h"

#include <prometheus/exposer.h>
#include <prometheus/metric_family.h>

#include <cmath>
#include <future>

#include "target/monitor/statistics.h"

namespace rdmatgt::monitor {
namespace {

using namespace std::chrono_literals;
using prometheus::MetricType;

class Families {
 public:
  void add(const std::string& name, const std::string& help, const Reading::Labels& labels,
           auto value) {
    const bool counts = name.ends_with("_total");
    auto& metric = append(name, help, counts ? MetricType::Counter : MetricType::Gauge, labels);
    (counts ? metric.counter.value : metric.gauge.value) = static_cast<double>(value);
  }

  // Every other bucket from 16 microseconds up, since each is a series for each host and volume.
  void add(const std::string& name, const std::string& help, const Reading::Labels& labels,
           const scsi::Histogram& times, Duration sum) {
    auto& histogram = append(name, help, MetricType::Histogram, labels).histogram;
    for (size_t i = 0; i < times.buckets.size(); ++i) {
      histogram.sample_count += times.buckets[i];
      if (i < 4 || i % 2 != 0) continue;
      const bool last = i + 1 == times.buckets.size();
      const double bound = last ? INFINITY : static_cast<double>(uint64_t{1} << i) / 1e6;
      histogram.bucket.push_back({histogram.sample_count, bound});
    }
    histogram.sample_sum = std::chrono::duration<double>(sum).count();
  }

  std::vector<prometheus::MetricFamily> take() {
    std::vector<prometheus::MetricFamily> all;
    all.reserve(families_.size());
    for (auto& [name, family] : families_) all.push_back(std::move(family));
    return all;
  }

 private:
  prometheus::ClientMetric& append(const std::string& name, const std::string& help,
                                   MetricType type, const Reading::Labels& labels) {
    prometheus::MetricFamily& family = families_[name];
    if (family.name.empty()) family = {"rdmatgt_" + name, help, type};
    prometheus::ClientMetric& metric = family.metric.emplace_back();
    for (const auto& [key, value] : labels) metric.label.push_back({key, value});
    return metric;
  }

  std::map<std::string, prometheus::MetricFamily> families_;
};

void add_usage(Families& families, const Reading::Labels& labels, const scsi::Usage& usage) {
  const auto with = [&](const char* key, const char* value) {
    Reading::Labels more = labels;
    more.emplace_back(key, value);
    return more;
  };
  const scsi::Traffic& traffic = usage.traffic;
  for (const auto& [kind, count] : {std::pair{"read", traffic.reads},
                                    {"write", traffic.writes},
                                    {"other", traffic.other_commands}}) {
    families.add("commands_total", "SCSI commands that have ended.", with("operation", kind),
                 count);
  }
  for (const auto& [kind, bytes] :
       {std::pair{"read", traffic.read_bytes}, {"write", traffic.write_bytes}}) {
    families.add("transferred_bytes_total", "Data read and written.", with("operation", kind),
                 bytes);
  }
  families.add("errors_total", "Medium, hardware and out-of-space errors.", labels, traffic.errors);
  families.add("aborts_total", "Commands that were aborted.", labels, traffic.aborts);
  families.add("command_duration_seconds", "From a command's arrival to its end.", labels,
               usage.total, traffic.queue_time + traffic.fabric_time + traffic.disk_time);
  const auto add_stage = [&](const char* stage, const scsi::Histogram& times, Duration sum) {
    families.add("stage_duration_seconds", "A command's time in the queue, fabric and disk.",
                 with("stage", stage), times, sum);
  };
  add_stage("queue", usage.queue, traffic.queue_time);
  add_stage("fabric", usage.fabric, traffic.fabric_time);
  add_stage("disk", usage.disk, traffic.disk_time);
}

void add_sample(Families& families, const Sample& sample) {
  for (const auto& [key, usage] : sample.usage) {
    add_usage(families, {{"host", key.first}, {"volume", key.second}}, usage);
  }
  std::map<Reading::Labels, size_t> sessions;
  for (const auto& [id, session] : sample.sessions) {
    ++sessions[{{"host", session.host}, {"transport", std::string(to_string(session.transport))}}];
  }
  for (const auto& [labels, count] : sessions) {
    families.add("sessions", "Sessions that are logged in.", labels, count);
  }
  for (const ThreadSample& thread : sample.threads) {
    const Reading::Labels labels{{"thread", std::to_string(thread.index)}};
    families.add("thread_buffer_bytes", "Buffers in use.", labels, thread.buffer_used_bytes);
    for (const auto& [name, value] : thread.counters) {
      families.add(fmt::format("thread_{}_total", name), "A counter of the data path.", labels,
                   value);
    }
  }
}

void read_volumes(const service::ServedVolumes& volumes, std::vector<Reading>& readings) {
  for (const auto& [name, volume] : volumes) {
    const Reading::Labels labels{{"volume", name}};
    const auto add = [&](const char* metric, const char* help, uint64_t value) {
      readings.push_back({metric, help, labels, static_cast<double>(value)});
    };
    add("volume_online", "1 if the volume is served.", volume.online() ? 1 : 0);
    add("volume_size_bytes", "The volume's size.", volume.identity.size_bytes);
    if (!volume.online()) continue;
    const volume::Volume& bytes = *volume.unit->volume();
    add("volume_sync_failed", "1 while a failed sync stops writes.", bytes.sync_failure() ? 1 : 0);
    add("volume_syncs_total", "Syncs of the store.", bytes.counters().syncs);
    if (const auto free = volume.facts()->free_bytes) {
      add("volume_free_bytes", "Free space on the volume's file system.", *free);
    }
  }
}

void read_problems(const std::vector<Problem>& problems, std::vector<Reading>& readings) {
  std::map<Reading::Labels, double> counts;
  for (const Problem& problem : problems) {
    ++counts[{{"kind", problem.kind}, {"severity", to_string(problem.severity)}}];
  }
  for (const auto& [labels, count] : counts) {
    readings.push_back({"problems", "What `rdmatgt status` lists.", labels, count});
  }
}

}  // namespace

struct Metrics::Scrape {
  Sample sample;
  std::vector<Reading> readings;
};

// Called on the web server's threads, which also do the formatting.
class Metrics::Collector final : public prometheus::Collectable {
 public:
  explicit Collector(Metrics& owner) : owner_(owner) {}

  std::vector<prometheus::MetricFamily> Collect() const override {
    const auto promise = std::make_shared<std::promise<Scrape>>();
    owner_.service_.loop().post([this, promise] { fulfil(owner_, promise).detach(); });
    const Scrape scrape = promise->get_future().get();
    Families families;
    add_sample(families, scrape.sample);
    for (const Reading& each : scrape.readings) {
      families.add(each.name, each.help, each.labels, each.value);
    }
    return families.take();
  }

 private:
  static Async<> fulfil(Metrics& owner, std::shared_ptr<std::promise<Scrape>> promise) {
    Scrape scrape = co_await owner.scrape();
    promise->set_value(std::move(scrape));
  }

  Metrics& owner_;
};

Metrics::Metrics(service::Service& service, Diagnosis& diagnosis, const EventLog& log)
    : service_(service),
      diagnosis_(diagnosis),
      log_(log),
      collector_(std::make_shared<Collector>(*this)),
      retry_timer_(service.loop(), [this] { listen(); }) {
  service.add_follower([this](const config::Config& next) {
    return check_port(next.daemon.metrics).map([&]() -> std::function<void()> {
      return [this, wanted = next.daemon.metrics] { move_to(wanted); };
    });
  });
  diagnosis.add_source([this]() -> std::vector<Problem> {
    if (exposer_ || !endpoint_) return {};
    return {{Severity::kWarning, "daemon", "metrics",
             "metrics cannot be served on " + endpoint_->to_string(),
             "free that port, or change `metrics` in [daemon]"}};
  });
}

Metrics::~Metrics() = default;

// At start-up the volumes matter more than the metrics, so only a later change is refused.
Result<> Metrics::check_port(const std::optional<Endpoint>& wanted) const {
  if (!wanted || wanted->port == last_port_ || !service_.exports()) return {};
  const sockaddr_storage address = wanted->to_sockaddr();
  const UniqueFd socket(::socket(address.ss_family, SOCK_STREAM | SOCK_CLOEXEC, 0));
  const int on = 1;
  ::setsockopt(socket.get(), SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
  if (::bind(socket.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0)
    return {};
  return fail_errno(errno, "cannot serve metrics on {}", wanted->to_string());
}

void Metrics::move_to(const std::optional<Endpoint>& wanted) {
  if (std::exchange(endpoint_, wanted) == wanted) return;
  // Stopping waits for scrapes, which wait for this thread.
  if (exposer_) closer_.start([old = std::move(exposer_)] {});
  listen();
}

void Metrics::listen() {
  retry_timer_.cancel();
  if (!endpoint_) return;
  last_port_ = endpoint_->port;
  try {
    exposer_ = std::make_shared<prometheus::Exposer>(
        std::vector<std::string>{"listening_ports", endpoint_->to_string(), "num_threads", "4",
                                 "request_timeout_ms", "5000"});
    exposer_->RegisterCollectable(collector_);
  } catch (const std::exception&) {
    retry_timer_.arm(2s);
  }
}

Async<Metrics::Scrape> Metrics::scrape() {
  Scrape scrape;
  const std::vector<Problem> problems = co_await diagnosis_.problems();
  const auto commands = co_await service::list_commands(service_.threads());
  scrape.sample = co_await take_sample(service_.threads());
  std::vector<Reading>& readings = scrape.readings;
  read_problems(problems, readings);
  read_volumes(service_.volumes(), readings);
  const Duration oldest = commands.empty() ? Duration() : commands.front().age;
  readings.push_back({"oldest_command_seconds",
                      "The age of the oldest command under way.",
                      {},
                      std::chrono::duration<double>(oldest).count()});
  for (const service::PortalStatus& portal : service_.portals()) {
    readings.push_back({"portal_listening",
                        "1 if the portal listens.",
                        {{"portal", portal.config.name()}},
                        portal.state.listening ? 1.0 : 0.0});
  }
  auto events = log_.counts();
  // A counter that appears with its first event would hide that one from rate().
  for (const char* kind : {"login", "refusal", "disconnect", "abort"}) events.try_emplace(kind);
  for (const auto& [kind, count] : events) {
    readings.push_back(
        {"events_total", "Events, by kind.", {{"kind", kind}}, static_cast<double>(count)});
  }
  for (const Source& source : sources_) std::ranges::move(source(), std::back_inserter(readings));
  co_return scrape;
}

}  // namespace rdmatgt::monitor
