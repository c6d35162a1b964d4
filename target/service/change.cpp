// The one path by which what runs changes: draft everything, store, then commit.
#include <fmt/format.h>

#include "config/edit.h"
#include "target/access/quota.h"
#include "target/service/service.h"

namespace rdmatgt::service {
namespace {

using namespace std::chrono_literals;

// The new exports hold from the first moment; this is only the wait for writes under way.
constexpr Duration kSettlePatience = 300ms;

Result<> refuse_restart_settings(const config::Daemon& running, const config::Daemon& next) {
  std::vector<std::string_view> keys;
  if (running.state_dir != next.state_dir) keys.emplace_back("state_dir");
  if (running.control_socket != next.control_socket) keys.emplace_back("control_socket");
  if (running.cpus != next.cpus) keys.emplace_back("cpus");
  if (running.io_uring != next.io_uring) keys.emplace_back("io_uring");
  if (running.buffer_memory_bytes != next.buffer_memory_bytes) keys.emplace_back("buffer_memory");
  if (keys.empty()) return {};
  return fail(
      "[daemon] {} cannot change while the daemon runs; keep the old value, or edit the "
      "daemon's own file and restart it",
      fmt::join(keys, " and "));
}

void warn_of_volumes(const ServedVolumes& before, const ServedVolumes& after,
                     const std::set<std::string>& to_be_made, Plan& plan) {
  for (const auto& [name, volume] : after) {
    if (to_be_made.contains(name)) continue;
    const auto was = before.find(name);
    const bool known = was != before.end();
    if (!volume.online() && volume.state != VolumeState::kReopening &&
        (!known || was->second.state != volume.state)) {
      plan.warnings.push_back(
          fmt::format("volume {} is offline: {}; {}", name, volume.problem, volume.fix));
    }
    if (known && was->second.identity.wwn != volume.identity.wwn) {
      plan.warnings.push_back(fmt::format("hosts will see volume {} as another disk", name));
    }
    if (known && was->second.identity.block_bytes != volume.identity.block_bytes) {
      plan.warnings.push_back(fmt::format(
          "volume {} gets another block size, which its partitions may not survive", name));
    }
  }
}

bool same_units(const ServedVolumes& a, const ServedVolumes& b) {
  return std::ranges::equal(
      a, b, [](const auto& x, const auto& y) { return x.second.unit == y.second.unit; });
}

// Hosts send no more flushes to these, so what is cached would stay at risk.
std::vector<std::shared_ptr<volume::Volume>> losing_their_cache(const ServedVolumes& before,
                                                                const ServedVolumes& after) {
  const auto caches = [](const ServedVolume& volume) {
    return volume.config.write_cache && !volume.config.read_only;
  };
  std::vector<std::shared_ptr<volume::Volume>> found;
  for (const auto& [name, volume] : after) {
    const auto was = before.find(name);
    if (volume.online() && !caches(volume) && (was == before.end() || caches(was->second))) {
      found.push_back(volume.unit->volume());
    }
  }
  return found;
}

}  // namespace

Change::Make Change::from_edit(std::function<Result<>(config::Config&)> edit) {
  return [edit = std::move(edit)](const config::Document& running) -> Result<config::Document> {
    config::Config intended = running.config;
    if (const auto edited = edit(intended); !edited) return pass_on(edited);
    return as_result(config::rewrite(running, std::move(intended)));
  };
}

Change::Make Change::from_text(std::string text, std::optional<std::string> origin) {
  return [text = std::move(text), origin = std::move(origin)](const config::Document& running) {
    auto loaded = config::load_text(text, origin.value_or(running.path));
    if (loaded && loaded->path != running.path) loaded = config::relocate(*loaded, running.path);
    return as_result(std::move(loaded));
  };
}

Change::Make Change::from_own_file() {
  return [](const config::Document& running) { return as_result(config::load_file(running.path)); };
}

struct Service::Draft {
  SharedDocument document;
  state::Identities identities;
  ServedVolumes volumes;
  std::shared_ptr<const access::Exports> exports;
  Portals::Draft portals;
  std::vector<std::function<void()>> follower_commits;
  Plan plan;
};

Async<Result<>> Service::start(config::Document document) {
  const Turns::Turn turn = co_await turns_.take();
  Draft draft{std::make_shared<const config::Document>(std::move(document))};
  Volumes::Survey survey{.patience = 2s};
  // A killed daemon keeps its locks until its writes have ended. Hosts that come back before that
  // should find a closed port, which they retry, and not an offline disk, which fails their I/O.
  for (const Instant end = loop_.now() + 2s;;) {
    Result<> drafted = co_await draft_volumes(draft, survey);
    if (!drafted) co_return drafted;
    const bool locked = std::ranges::any_of(draft.volumes, [](const auto& entry) {
      return entry.second.state == VolumeState::kLocked;
    });
    Result<> stored = co_await store(draft, Change::File::kLeave);
    if (!stored) co_return stored;
    if (!locked || loop_.now() >= end) break;
    volumes_.commit(std::move(draft.volumes));
    co_await loop_.sleep(50ms);
  }
  const Result<> ready = draft_exports(draft).and_then([&] { return draft_listeners(draft); });
  if (ready) co_await commit(draft);
  co_return ready;
}

Async<Result<Plan>> Service::change(Change change) {
  const Turns::Turn turn = co_await turns_.take();
  co_return co_await change_in_turn(std::move(change));
}

Async<Result<Plan>> Service::roll_back(Change change) {
  const Turns::Turn turn = co_await turns_.take();
  if (!can_roll_back()) co_return fail("no other configuration has run before this one");
  change.make = Change::from_text(*history_.previous(), std::nullopt);
  co_return co_await change_in_turn(std::move(change));
}

Async<Result<Plan>> Service::change_in_turn(Change change) {
  auto document = co_await make_document(change);
  if (!document) co_return pass_on(document);
  Draft draft{std::move(*document)};
  Plan& plan = draft.plan;
  change.survey.open = !change.dry_run;
  Result<> ready = co_await draft_volumes(draft, change.survey);
  if (ready && change.review) ready = change.review(draft.volumes, plan);
  if (ready) ready = draft_exports(draft);
  std::vector<SessionView> sessions = co_await list_sessions(*threads_);
  if (ready) ready = draft_listeners(draft);
  if (!ready) co_return pass_on(ready);

  std::ranges::move(config::diff(config(), draft.document->config),
                    std::back_inserter(plan.changes));
  warn_of_volumes(volumes(), draft.volumes, change.to_be_made, plan);
  assess(plan, *exports_, *draft.exports, std::move(sessions));
  if (!change.dry_run) {
    const Result<> stored = co_await store(draft, change.make ? change.file : Change::File::kLeave);
    if (!stored) co_return pass_on(stored);
    if (change.make) file_differs_ = false;
    co_await commit(draft);
    co_await await_volumes(VolumeState::kReopening, 300ms);
    plan.applied = true;
  }
  plan.revision = revision_of(document_->text);
  co_return std::move(plan);
}

Async<> Service::refresh_in_turn(Volumes::Survey::Scope scope) {
  if (stopping_) co_return;
  Draft draft{document_};
  const Volumes::Survey survey{.scope = scope, .patience = 100ms};
  Result<> ready = co_await draft_volumes(draft, survey);
  if (ready) ready = co_await store(draft, Change::File::kLeave);
  if (ready && !same_units(volumes(), draft.volumes)) ready = draft_exports(draft);
  note_state_write(ready);
  // Nothing comes online unrecorded, but a truncated store goes offline even so.
  for (const auto& [name, volume] : draft.volumes) {
    const ServedVolume& served = volumes().at(name);
    if (ready || volume.online() || !served.online()) continue;
    scsi::Unit::Settings settings = served.unit->settings();
    settings.offline = true;
    served.unit->configure(settings);
  }
  if (ready) {
    if (draft.exports) draft.portals = portals_.draft(config().portals);
    co_await commit(draft);
  }
}

Async<Result<Service::SharedDocument>> Service::make_document(const Change& change) {
  if (stopping_) co_return fail("the daemon is stopping");
  if (change.revision && *change.revision != revision_of(document_->text)) {
    co_return tl::unexpected(
        Error{"someone else has changed the configuration meanwhile; look at it again", kConflict});
  }
  if (!change.make) co_return document_;
  Result<config::Document> next;
  const std::function<void()> make = [&, running = document_] {
    next = change.make(*running);
    if (!next) return;
    Result<> allowed = refuse_restart_settings(running->config.daemon, next->config.daemon);
    if (allowed && change.file == Change::File::kWrite) {
      allowed = check_no_hand_edits(*running, next->text);
    }
    if (!allowed) next = pass_on(allowed);
  };
  co_await errands_.call(make);
  if (!next) co_return pass_on(next);
  co_return std::make_shared<const config::Document>(std::move(*next));
}

Async<Result<>> Service::draft_volumes(Draft& draft, Volumes::Survey survey) {
  draft.identities = identities_;
  auto volumes = co_await volumes_.draft(draft.document->config, survey, draft.identities);
  if (!volumes) co_return pass_on(volumes);
  draft.volumes = std::move(*volumes);
  if (draft.document == document_) co_return Result<>();
  co_return draft.identities.bind_targets(draft.document->config).map([](const auto&) {});
}

Result<> Service::draft_exports(Draft& draft) const {
  const config::Config& next = draft.document->config;
  auto bindings = draft.identities.bind_targets(next);
  if (!bindings) return pass_on(bindings);
  std::vector<access::Target> targets;
  for (size_t i = 0; i < next.targets.size(); ++i) {
    state::TargetBinding& binding = (*bindings)[i];
    targets.push_back({next.targets[i].name, binding.identity.iqn, binding.identity.srp_id,
                       next.targets[i].luns, std::move(binding.port_ids)});
  }

  std::map<std::string_view, const access::Host*> known;
  for (size_t i = 0; exports_ && i < exports_->hosts().size(); ++i) {
    known[exports_->hosts()[i].rules.name] = &exports_->hosts()[i];
  }
  std::vector<access::Host> hosts;
  for (const config::Host& host : next.hosts) {
    const auto was = known.find(host.name);
    auto limit = was == known.end() ? std::make_shared<scsi::Throttle>() : was->second->limit;
    if (was == known.end() || was->second->rules.limits != host.limits) {
      draft.follower_commits.emplace_back(
          [limit, to = host.limits] { limit->set(to.iops, to.bytes_per_second); });
    }
    auto quota = was == known.end() ? std::make_shared<access::Quota>() : was->second->quota;
    hosts.push_back({host, std::move(limit), std::move(quota)});
  }

  std::map<std::string, std::shared_ptr<scsi::Unit>> units;
  for (const auto& [name, volume] : draft.volumes) units[name] = volume.unit;
  draft.exports = std::make_shared<const access::Exports>(next.portals, std::move(hosts),
                                                          std::move(targets), std::move(units));
  return Gateways::check_ports(draft.volumes, *draft.exports);
}

Result<> Service::draft_listeners(Draft& draft) {
  for (const Follower& follower : followers_) {
    auto step = follower(draft.document->config);
    if (!step) return pass_on(step);
    draft.follower_commits.push_back(std::move(*step));
  }
  draft.portals = portals_.draft(draft.document->config.portals);
  for (const PortalStatus& portal : portals_.new_problems(draft.portals)) {
    const std::string problem =
        fmt::format("portal {}: {}", portal.config.name(), portal.state.problem);
    // At start-up the other portals are worth serving; later, nothing is lost by refusing.
    if (document_ && (portal.state.code == EADDRINUSE || portal.state.code == EACCES)) {
      return fail("{}", problem);
    }
    draft.plan.warnings.push_back(problem);
  }
  return {};
}

// Identities go first: they describe any configuration, and the file must never be ahead of them.
Async<Result<>> Service::store(const Draft& draft, Change::File file) {
  Result<> stored;
  if (draft.identities != identities_) {
    const auto record = directory_.record("identities");
    stored = co_await record->save(loop_, draft.identities.serialize());
    if (!stored) co_return stored;
    identities_ = draft.identities;
  }
  if (file == Change::File::kLeave) co_return stored;
  const std::function<void()> write = [&, running = document_] {
    stored = install(*running, draft.document->text, file == Change::File::kOverwrite);
  };
  co_await errands_.call(write);
  co_return stored;
}

Async<> Service::commit(Draft& draft) {
  auto to_flush = losing_their_cache(volumes(), draft.volumes);
  std::ranges::move(volumes_.commit(std::move(draft.volumes)), std::back_inserter(to_flush));
  if (!draft.exports) co_return;
  for (const auto& step : draft.follower_commits) step();
  const bool reconfigured = std::exchange(document_, draft.document) != draft.document;
  exports_ = draft.exports;
  gateways_.follow(volumes(), *exports_);
  Async<> publishing = retire(std::move(to_flush));
  portals_.commit(std::move(draft.portals), exports_);
  const bool settled = co_await ends_within(loop_, kSettlePatience, std::move(publishing));
  if (!settled) {
    draft.plan.warnings.emplace_back(
        "commands that began before this change still wait for a disk; see `rdmatgt inflight`");
  }
  retry_after_ = 50ms;
  patrol_timer_.arm(retry_after_);
  if (!reconfigured) co_return;
  const Result<> noted = co_await history_.note_running(loop_, document_->text);
  note_state_write(noted);
}

}  // namespace rdmatgt::service
