#include "target/monitor/event_log.h"

#include <fcntl.h>

#include <nlohmann/json.hpp>

#include "base/files.h"
#include "base/text.h"
#include "base/unique_fd.h"

namespace rdmatgt::monitor {
namespace {

constexpr size_t kFieldBytesMax = 2000;
constexpr std::array kSeverityNames{"info", "warning", "error"};
constexpr std::array<std::pair<const char*, std::string Event::*>, 9> kFields{{
    {"kind", &Event::kind},
    {"message", &Event::message},
    {"host", &Event::host},
    {"target", &Event::target},
    {"volume", &Event::volume},
    {"transport", &Event::transport},
    {"initiator", &Event::initiator},
    {"address", &Event::address},
    {"rule", &Event::rule},
}};

std::optional<LoggedEvent> parse_event(std::string_view line) {
  const auto json = api::decode(line);
  if (!json) return std::nullopt;
  try {
    LoggedEvent event;
    event.id = json->at("id");
    event.time_ms = json->at("time_ms");
    for (const Severity severity : {Severity::kWarning, Severity::kError}) {
      if (json->at("severity") == to_string(severity)) event.severity = severity;
    }
    for (const auto& [name, field] : kFields) event.*field = printable(json->value(name, ""));
    return event;
  } catch (const api::Json::exception&) {
    return std::nullopt;
  }
}

}  // namespace

const char* to_string(Severity severity) {
  return kSeverityNames.at(static_cast<size_t>(severity));
}

api::Json to_json(const LoggedEvent& event) {
  api::Json json{
      {"id", event.id}, {"time_ms", event.time_ms}, {"severity", to_string(event.severity)}};
  for (const auto& [name, field] : kFields) {
    if (!(event.*field).empty()) json[name] = event.*field;
  }
  return json;
}

int64_t wall_clock_ms() {
  return std::chrono::system_clock::now().time_since_epoch() / std::chrono::milliseconds(1);
}

// One JSON object on each line. When the file is full it replaces the one before it.
class EventLog::File {
 public:
  File(const std::string& directory, size_t bytes_max)
      : path_(directory + "/events.jsonl"), old_path_(path_ + ".1"), bytes_max_(bytes_max) {}

  // A crash can cut a line short, so lines that make no sense are passed over.
  Result<std::deque<LoggedEvent>> read(size_t events_max) {
    std::deque<LoggedEvent> events;
    for (const std::string& path : {path_, old_path_}) {
      const auto text = read_file(path, 4 * bytes_max_ + kMiB);
      if (!text && text.error().code != ENOENT) return pass_on(text);
      std::string_view rest = text ? std::string_view(*text) : "";
      if (path == path_) torn_ = !rest.empty() && !rest.ends_with('\n');
      while (!rest.empty() && events.size() < events_max) {
        const size_t start = rest.rfind('\n') + 1;
        auto event = parse_event(rest.substr(start));
        if (event && (events.empty() || event->id < events.front().id)) {
          events.push_front(std::move(*event));
        }
        rest = rest.substr(0, start == 0 ? 0 : start - 1);
      }
    }
    return events;
  }

  void append(const std::vector<LoggedEvent>& events) {
    problem_.clear();
    UniqueFd fd;
    for (const LoggedEvent& event : events) {
      const std::string line = api::encode(to_json(event));
      if (!fd) fd = open();
      if (::lseek(fd.get(), 0, SEEK_END) + std::ssize(line) > static_cast<off_t>(bytes_max_)) {
        ::rename(path_.c_str(), old_path_.c_str());
        fd = open();
      }
      if (!fd || (torn_ && !write(fd, "\n")) || !write(fd, line)) {
        problem_ = fail_errno(errno, "cannot write {}", path_).value().message;
        return;
      }
    }
  }

  const std::string& problem() const { return problem_; }

 private:
  UniqueFd open() const {
    return UniqueFd(::open(path_.c_str(), O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0600));
  }

  bool write(const UniqueFd& fd, std::string_view text) {
    errno = ENOSPC;  // The cause of a short write.
    torn_ = ::write(fd.get(), text.data(), text.size()) != std::ssize(text);
    return !torn_;
  }

  const std::string path_;
  const std::string old_path_;
  const size_t bytes_max_;
  bool torn_ = false;
  std::string problem_;
};

Result<std::unique_ptr<EventLog>> EventLog::open(Executor& here, const std::string& directory,
                                                 Options options) {
  auto file = std::make_unique<File>(directory, options.file_bytes_max);
  auto earlier = file->read(options.events_max);
  if (!earlier) return pass_on(earlier);
  std::unique_ptr<EventLog> log(new EventLog(here, std::move(options), std::move(file)));
  log->events_ = std::move(*earlier);
  if (!log->events_.empty()) log->last_id_ = log->events_.back().id;
  return log;
}

EventLog::EventLog(Executor& here, Options options, std::unique_ptr<File> file)
    : here_(here),
      options_(std::move(options)),
      file_(std::move(file)),
      dropped_timer_(here, [this] { report_dropped(); }) {
  to_file_.write = [this](const auto& events) { file_->append(events); };
  to_people_.write = [this](const auto& events) {
    if (options_.print) std::ranges::for_each(events, options_.print);
  };
}

EventLog::~EventLog() = default;

void EventLog::report(Event event) {
  const Instant now = Clock::now();
  const Duration cost = Duration(std::chrono::seconds(1)) / options_.per_second;
  const std::lock_guard lock(mutex_);
  Allowance& allowance = allowances_[event.kind];
  ++allowance.count;
  const Instant spent_until = std::max(allowance.spent_until, now) + cost;
  bool first = false;
  if (spent_until - now > cost * options_.burst && event.kind != "change") {
    first = ++allowance.dropped == 1;
  } else {
    allowance.spent_until = spent_until;
    first = arrivals_.empty();
    arrivals_.push_back({std::move(event), 0, wall_clock_ms()});
  }
  if (first) here_.post([this] { take_arrivals(); });
}

void EventLog::take_arrivals() {
  std::unique_lock lock(mutex_);
  std::vector<LoggedEvent> arrivals = std::exchange(arrivals_, {});
  const bool dropped =
      std::ranges::any_of(allowances_, [](const auto& entry) { return entry.second.dropped > 0; });
  lock.unlock();
  if (dropped && !dropped_timer_.armed()) dropped_timer_.arm(std::chrono::seconds(5));
  for (LoggedEvent& event : arrivals) add(std::move(event));
}

void EventLog::report_dropped() {
  std::vector<std::string> messages;
  std::unique_lock lock(mutex_);
  for (auto& [kind, allowance] : allowances_) {
    if (allowance.dropped == 0) continue;
    messages.push_back(fmt::format("{} {} events were left out, because they came too fast",
                                   std::exchange(allowance.dropped, 0), kind));
  }
  lock.unlock();
  for (std::string& message : messages) {
    add({{Severity::kWarning, "daemon", std::move(message)}, 0, wall_clock_ms()});
  }
}

void EventLog::add(LoggedEvent event) {
  event.id = ++last_id_;
  for (const auto& [name, field] : kFields) {
    event.*field = printable(std::string_view(event.*field).substr(0, kFieldBytesMax));
  }
  for (Outlet* outlet : {&to_file_, &to_people_}) {
    if (outlet->waiting.size() < options_.events_max) outlet->waiting.push_back(event);
    if (!outlet->busy) drain(*outlet).detach();
  }
  if (events_.size() >= options_.events_max) events_.pop_front();
  events_.push_back(std::move(event));
  if (listener_) listener_(events_.back());
}

Async<> EventLog::drain(Outlet& outlet) {
  outlet.busy = true;
  while (!outlet.waiting.empty()) {
    const std::vector<LoggedEvent> batch = std::exchange(outlet.waiting, {});
    const std::function<void()> write = [&] { outlet.write(batch); };
    co_await outlet.pool.run(here_, write);
    if (&outlet == &to_file_) file_problem_ = file_->problem();
  }
  outlet.busy = false;
  drained_.notify_all();
}

Async<> EventLog::flush() {
  take_arrivals();
  report_dropped();
  while (to_file_.busy || to_people_.busy) co_await drained_.wait();
}

std::map<std::string, uint64_t> EventLog::counts() const {
  std::map<std::string, uint64_t> counts;
  const std::lock_guard lock(mutex_);
  for (const auto& [kind, allowance] : allowances_) counts[kind] = allowance.count;
  return counts;
}

}  // namespace rdmatgt::monitor
