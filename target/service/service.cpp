#include "target/service/service.h"

#include <fmt/format.h>

#include "config/spelling.h"

namespace rdmatgt::service {
namespace {

using namespace std::chrono_literals;
using Scope = Volumes::Survey::Scope;

constexpr Duration kRetryAfterMax = 1500ms;

// A look at each store costs some microseconds, so with many of them it comes more seldom.
Duration survey_interval(size_t volumes) {
  return std::max<Duration>(3s, static_cast<int64_t>(volumes) * 20ms);
}

class FileLook final : public Errand {
 public:
  explicit FileLook(std::shared_ptr<const config::Document> running)
      : document(std::move(running)) {}

  const std::shared_ptr<const config::Document> document;
  bool differs = false;

 private:
  void run() override { differs = !check_no_hand_edits(*document, document->text); }
};

Async<> flush(Executor& here, std::shared_ptr<volume::Volume> volume,
              std::vector<std::string>* failed) {
  if (volume->traits().read_only) co_return;
  const volume::IoStatus status = co_await volume->flush(here);
  if (status != volume::IoStatus::kOk && failed != nullptr) failed->push_back(volume->name());
}

}  // namespace

Result<std::unique_ptr<Service>> Service::create(EventLoop& loop, const config::Daemon& settings,
                                                 state::Directory directory, EventSink& events) {
  auto identities = state::Identities::parse(directory.record("identities")->loaded().contents);
  if (!identities) {
    return state::fail_damaged(directory.path_of("identities"), identities.error().message);
  }
  auto history = History::load(directory);
  if (!history) return pass_on(history);
  auto threads = IoThreads::start(loop, settings, events);
  if (!threads) return pass_on(threads);
  return std::unique_ptr<Service>(new Service(loop, std::move(directory), std::move(*identities),
                                              std::move(*history), std::move(*threads), events));
}

Service::Service(EventLoop& loop, state::Directory directory, state::Identities identities,
                 History history, std::unique_ptr<IoThreads> threads, EventSink& events)
    : loop_(loop),
      events_(events),
      directory_(std::move(directory)),
      identities_(std::move(identities)),
      history_(std::move(history)),
      errands_(loop),
      volumes_(loop, errands_, directory_, events),
      threads_(std::move(threads)),
      gateways_(loop, *threads_),
      portals_(loop, *threads_, events),
      patrol_timer_(loop, [this] { patrol().detach(); }),
      last_full_survey_(loop.now()) {}

Result<const ServedVolume*> Service::find_volume(const std::string& name) const {
  return config::require_named(config().volumes, "volume", name).map([&](const auto*) {
    return &volumes().at(name);
  });
}

Async<> Service::refresh(Scope scope) {
  const Turns::Turn turn = co_await turns_.take();
  co_await refresh_in_turn(scope);
}

Async<> Service::await_volumes(VolumeState state, Duration patience) {
  std::vector<std::string> waiting;
  for (const auto& [name, volume] : volumes()) {
    if (volume.state == state) waiting.push_back(name);
  }
  const auto is_online = [this](const std::string& name) { return volumes().at(name).online(); };
  for (const Instant end = loop_.now() + patience;
       !std::ranges::all_of(waiting, is_online) && loop_.now() < end;) {
    co_await loop_.sleep(10ms);
    co_await refresh_in_turn(Scope::kOffline);
  }
}

Async<> Service::patrol() {
  const Turns::Turn turn = co_await turns_.take();
  const auto any_offline = [this] {
    return !std::ranges::all_of(volumes(), [](const auto& entry) { return entry.second.online(); });
  };
  const Duration interval = survey_interval(volumes().size());
  if (loop_.now() - last_full_survey_ >= interval) {
    last_full_survey_ = loop_.now();
    co_await refresh_in_turn(Scope::kAll);
    threads_->recount().detach();
  } else if (any_offline()) {
    co_await refresh_in_turn(Scope::kOffline);
  }
  retry_after_ = std::min(2 * retry_after_, kRetryAfterMax);
  if (stopping_) co_return;
  patrol_timer_.arm(any_offline() ? retry_after_ : last_full_survey_ + interval - loop_.now());
}

Async<> Service::look_at_file() {
  if (file_look_ && !file_look_->done()) co_return;
  const auto look = std::make_shared<FileLook>(document_);
  file_look_ = look;
  Async<> running = errands_.run({file_look_});
  co_await ends_within(loop_, 200ms, std::move(running));
  if (look->done() && look->document == document_) file_differs_ = look->differs;
}

// Hosts can no longer ask for a flush of these volumes, so they get a last one.
Async<> Service::retire(std::vector<std::shared_ptr<volume::Volume>> volumes) {
  co_await threads_->publish(exports_);
  for (auto& volume : volumes) flush(loop_, std::move(volume), nullptr).detach();
}

void Service::note_state_write(const Result<>& outcome) {
  const std::string problem = outcome ? "" : outcome.error().message;
  if (std::exchange(state_problem_, problem) != problem && !outcome) {
    events_.report({.severity = Severity::kError, .kind = "daemon", .message = problem});
  }
}

Async<Result<>> Service::shutdown() {
  stopping_ = true;
  const Turns::Turn turn = co_await turns_.take();
  portals_.close();
  co_await threads_->shutdown();
  std::vector<std::string> failed;
  std::vector<Async<>> flushes;
  for (const auto& [name, volume] : volumes()) {
    if (volume.online()) flushes.push_back(flush(loop_, volume.unit->volume(), &failed));
  }
  co_await all_of(std::move(flushes));
  co_await gateways_.leave();
  if (!failed.empty()) co_return fail("the last flush failed for {}", fmt::join(failed, ", "));
  directory_.note_clean_stop();
  co_return Result<>();
}

}  // namespace rdmatgt::service
