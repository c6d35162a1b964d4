#include "target/inspect/health/tracker.h"

#include <algorithm>

namespace rdmatgt::inspect {
namespace {

Alarm judge(const Sensor& sensor, Alarm before) {
  if (!sensor.celsius.value) return before;
  const double celsius = *sensor.celsius.value;
  const auto margin = [](bool raised) { return raised ? Tracker::kHysteresisCelsius : 0; };
  const auto reaches = [&](std::optional<double> limit, Alarm level) {
    return limit && celsius >= *limit - margin(before >= level);
  };
  const Thresholds& limits = sensor.limits;
  Alarm alarm = Alarm::kNone;
  if (limits.low && celsius < *limits.low + margin(before == Alarm::kLow)) alarm = Alarm::kLow;
  if (reaches(limits.high, Alarm::kHigh)) alarm = Alarm::kHigh;
  for (const auto& limit : {limits.critical, limits.emergency, limits.shutdown}) {
    if (reaches(limit, Alarm::kCritical)) alarm = Alarm::kCritical;
  }
  return std::max(alarm, sensor.flagged);
}

void follow_sensor(Sensor& sensor, Sensor before) {
  // Limits do not go away: a read of one has failed.
  for (const auto limit : {&Thresholds::low, &Thresholds::high, &Thresholds::critical,
                           &Thresholds::emergency, &Thresholds::shutdown}) {
    if (!(sensor.limits.*limit)) sensor.limits.*limit = before.limits.*limit;
  }
  sensor.alarm = judge(sensor, before.alarm);
  auto& history = sensor.history = std::move(before.history);
  if (!sensor.celsius.value) return;
  const Instant now = sensor.celsius.time;
  if (history.empty() || now - history.back().first >= Tracker::kHistoryStep) {
    history.emplace_back(now, *sensor.celsius.value);
  }
  while (now - history.front().first > Tracker::kHistoryLength) history.pop_front();
}

void follow_counter(Counter& counter, const Counter& before) {
  const Reading<uint64_t>& now = counter.count;
  const Reading<uint64_t>& then = before.count;
  const Instant time = now.value ? now.time : Clock::now();
  if (before.rose && time - *before.rose < Tracker::kRisingFor) counter.rose = before.rose;
  // A counter that falls was reset, or has wrapped at a width that the driver does not tell.
  if (!now.value || !then.value || *now.value < *then.value || now.time <= then.time) return;
  counter.per_second = static_cast<double>(*now.value - *then.value) /
                       std::chrono::duration<double>(now.time - then.time).count();
  if (counter.error && *now.value > *then.value) counter.rose = now.time;
}

void follow_counters(std::vector<Counter>& counters, const std::vector<Counter>& earlier) {
  for (Counter& counter : counters) {
    const auto before = std::ranges::lower_bound(earlier, counter.name, {}, &Counter::name);
    if (before != earlier.end() && before->name == counter.name) follow_counter(counter, *before);
  }
}

const Problem* find_same(const std::vector<Problem>& problems, const Problem& problem) {
  const auto found = std::ranges::find_if(problems, [&](const Problem& other) {
    return other.kind == problem.kind && other.subject == problem.subject;
  });
  return found != problems.end() ? &*found : nullptr;
}

}  // namespace

void report_adapter_event(EventSink& events, Severity severity, std::string message) {
  events.report({.severity = severity, .kind = "adapter", .message = std::move(message)});
}

void Tracker::follow_link(const Port& port) {
  LinkMemory& link = links_[port.number];
  if (!port.state.value) return;
  const auto& rate = port.rate_gbps.value;
  const std::string subject = fmt::format("{}: port {} link", adapter_.name, port.number);
  if (!link.state.empty() && link.state != *port.state.value) {
    report_adapter_event(
        events_, port.active() ? Severity::kInfo : Severity::kWarning,
        fmt::format("{} went from {} to {}", subject, link.state, *port.state.value));
  }
  link.state = *port.state.value;
  if (!port.active()) return;
  link.was_active = true;
  if (rate && link.rate_gbps && rate != link.rate_gbps) {
    report_adapter_event(
        events_, rate < link.rate_gbps ? Severity::kWarning : Severity::kInfo,
        fmt::format("{} went from {} to {} Gb/s", subject, *link.rate_gbps, *rate));
  }
  if (rate) link.rate_gbps = rate;
}

void Tracker::take(Adapter sample) {
  for (Sensor& sensor : sample.sensors) {
    const auto before = std::ranges::find(adapter_.sensors, sensor.source, &Sensor::source);
    follow_sensor(sensor, before != adapter_.sensors.end() ? std::move(*before) : Sensor{});
  }
  for (Port& port : sample.ports) {
    const auto before = std::ranges::find(adapter_.ports, port.number, &Port::number);
    if (before != adapter_.ports.end()) follow_counters(port.counters, before->counters);
    follow_link(port);
  }
  follow_counters(sample.counters, adapter_.counters);
  sample.problems = std::move(adapter_.problems);
  adapter_ = std::move(sample);
  review();
}

void Tracker::set_stuck(std::optional<Files::Call> call) {
  if (!call && !stuck_) return;
  stuck_ = std::move(call);
  review();
}

void Tracker::review() {
  std::vector<Problem> problems = find_problems(adapter_, links_);
  if (stuck_) {
    problems.push_back(
        {Severity::kWarning, "stuck", "",
         fmt::format("{}: {} has not answered for {} s", adapter_.name, stuck_->subject,
                     count_in<std::chrono::seconds>(Clock::now() - stuck_->start)),
         "The adapter's firmware may have hung. Look in the kernel log."});
  }
  // A link has its own events, which also cover changes that are no problem.
  for (const Problem& old : adapter_.problems) {
    if (old.kind == "link" || find_same(problems, old) != nullptr) continue;
    report_adapter_event(events_, Severity::kInfo,
                         fmt::format("{}: no longer seen{}", adapter_.name,
                                     old.message.substr(adapter_.name.size())));
  }
  for (const Problem& problem : problems) {
    const Problem* old = find_same(adapter_.problems, problem);
    if (problem.kind == "link" || (old != nullptr && old->severity == problem.severity)) continue;
    report_adapter_event(events_, problem.severity, problem.message);
  }
  adapter_.problems = std::move(problems);
}

}  // namespace rdmatgt::inspect
