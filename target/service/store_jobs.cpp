#include "target/service/store_jobs.h"

#include "config/spelling.h"

namespace rdmatgt::service {
namespace {

using namespace std::chrono_literals;

constexpr Duration kLookPatience = 700ms;
constexpr Duration kClusterPatience = 10s;
constexpr Duration kPausePatience = 3s;
constexpr Duration kWorkPatience = 20s;  // Hosts give a paused write 30 seconds.

tl::unexpected<Error> no_answer(std::string_view what) {
  return tl::unexpected(Error{
      fmt::format("the disk behind {} does not answer; see `rdmatgt inflight`", what), ETIMEDOUT});
}

// Holds back the writes to some volumes for as long as it lives.
class Pause {
 public:
  Pause(Executor& here, const std::vector<ServedVolume>& volumes) : here_(here) {
    state_->draining = volumes.size();
    for (const ServedVolume& each : volumes)
      hold(here, each.unit->volume(), each.open.gateway, state_).detach();
  }
  Pause(const Pause&) = delete;
  ~Pause() {
    state_->over = true;
    state_->changed.notify_all();
  }

  // Says whether the earlier writes have ended in time.
  Async<bool> drained() { return ends_within(here_, kPausePatience, drain(state_)); }

 private:
  struct State {
    size_t draining = 0;
    bool over = false;
    Condition changed;
  };

  static Async<> hold(Executor& here, std::shared_ptr<volume::Volume> volume,
                      std::shared_ptr<cluster::Gateway> gateway, std::shared_ptr<State> state) {
    const auto hold = gateway ? nullptr : volume->pause_writes(here);
    bool holds = true;
    if (gateway) holds = co_await gateway->pause(here);
    if (hold) co_await hold->wait();
    if (holds) --state->draining;
    state->changed.notify_all();
    while (!state->over) co_await state->changed.wait();
    if (gateway) gateway->resume();
  }

  static Async<> drain(std::shared_ptr<State> state) {
    while (state->draining > 0) co_await state->changed.wait();
  }

  Executor& here_;
  std::shared_ptr<State> state_ = std::make_shared<State>();
};

struct FileJob final : Errand {
  FileJob(Place at, std::function<Result<>(const Place&)> action)
      : place(std::move(at)), act(std::move(action)) {}
  void run() override { outcome = std::exchange(act, nullptr)(place); }

  const Place place;
  std::function<Result<>(const Place&)> act;
  std::string volume;  // The new one that will serve what is made.
  Result<> outcome;
};

using FileJobs = std::vector<std::shared_ptr<FileJob>>;

Async<> run_all(Service& service, const FileJobs& jobs) {
  return service.errands().run({jobs.begin(), jobs.end()});
}

Result<> outcome_of(const FileJobs& jobs) {
  for (const auto& job : jobs) {
    if (!job->done()) return no_answer(job->place.path);
    if (!job->outcome) return job->outcome;
  }
  return {};
}

Duration patience_for(const Place& place) {
  return place.is_image() ? kClusterPatience : kLookPatience;
}

Async<Result<>> require_free_places(Service& service, std::vector<Place> places) {
  FileJobs looks;
  Duration patience{};
  for (const Place& place : places) {
    looks.push_back(std::make_shared<FileJob>(place, require_free));
    patience = std::max(patience, patience_for(place));
  }
  co_await ends_within(service.loop(), patience, run_all(service, looks));
  co_return outcome_of(looks);
}

// Removes the files that the jobs made, once those have ended.
Async<> remove_made(Service& service, FileJobs makings) {
  FileJobs removals;
  for (const auto& making : makings) {
    while (!making->done()) co_await service.loop().sleep(1s);
    if (!making->outcome) continue;
    removals.push_back(std::make_shared<FileJob>(making->place, remove_store));
  }
  co_await run_all(service, removals);
}

// Applies the change if every file was made. If either fails, none of the files stays.
Async<Result<Plan>> apply_or_remove(Service& service, Change change, FileJobs makings) {
  Result<Plan> plan;
  if (const Result<> made = outcome_of(makings); made) {
    change.to_be_made.clear();
    for (const auto& making : makings) {
      if (!making->volume.empty())
        co_await look_ahead(service, change, making->volume, making->place);
    }
    plan = co_await service.change(std::move(change));
  } else {
    plan = pass_on(made);
  }
  if (!plan) co_await ends_within(service.loop(), kLookPatience, remove_made(service, makings));
  co_return plan;
}

Result<const ServedVolume*> find_online(const Service& service, const std::string& name) {
  auto volume = service.find_volume(name);
  if (!volume || (*volume)->problem.empty()) return volume;
  return fail("volume {}: {}; {}", name, (*volume)->problem, (*volume)->fix);
}

Result<> check_new_size(const ServedVolume& volume, uint64_t size_bytes, bool may_shrink) {
  const std::string& name = volume.config.name;
  if (size_bytes == 0 || size_bytes % volume.identity.block_bytes != 0) {
    return fail("the size must be a multiple of the block size, {}", volume.identity.block_bytes);
  }
  if (volume.config.read_only) return fail("volume {} is read-only", name);
  if (size_bytes >= volume.identity.size_bytes) return {};
  if (volume.facts()->is_device) {
    return fail(
        "volume {0} is a block device: shrink the device, then run `rdmatgt volume adopt "
        "{0} --identity keep`",
        name);
  }
  if (may_shrink) return {};
  return fail(
      "volume {} has {}, and shrinking it destroys the data past the new end; if you mean "
      "that, add --shrink",
      name, config::format_size(volume.identity.size_bytes));
}

// Makes `change` the one by which hosts would see the new size.
void expect_size(Change& change, const ServedVolume& volume, uint64_t size_bytes) {
  const std::string& name = volume.config.name;
  change.survey.claims[name] = state::Claim::kKeep;
  change.survey.sizes[name] = size_bytes;
  change.review = [was = volume.identity, size_bytes](const ServedVolumes& next,
                                                      Plan& plan) -> Result<> {
    if (next.at(was.name).identity.fingerprint != was.fingerprint) {
      return fail("the store of volume {} has just been replaced", was.name);
    }
    if (size_bytes == was.size_bytes) return {};
    plan.changes.push_back(volume_change(was.name, "size", config::format_size(was.size_bytes),
                                         config::format_size(size_bytes)));
    if (size_bytes < was.size_bytes)
      plan.warnings.emplace_back("the data past the new end is lost");
    return {};
  };
}

Async<> flush_all(Executor& here, std::vector<ServedVolume> volumes) {
  // A volume whose flush fails is worth copying all the more.
  for (const ServedVolume& volume : volumes) co_await volume.unit->volume()->flush(here);
}

// A clone is like its original in all but its identity and its exports.
Result<> add_clones(config::Config& config, const std::vector<Copy>& copies,
                    const std::vector<uint32_t>& block_sizes) {
  for (size_t i = 0; i < copies.size(); ++i) {
    const auto original = config::require_named(config.volumes, "volume", copies[i].volume);
    if (!original) return pass_on(original);
    config::Volume clone{.name = copies[i].clone,
                         .path = copies[i].path,
                         .write_cache = (*original)->write_cache,
                         .thin = (*original)->thin,
                         .ceph_conf = (*original)->ceph_conf,
                         .ceph_user = (*original)->ceph_user,
                         .ceph_keyring = (*original)->ceph_keyring};
    if (block_sizes[i] != 512) clone.block_bytes = block_sizes[i];
    if (auto added = add_volume(config, std::move(clone)); !added) return added;
  }
  return {};
}

}  // namespace

config::Change volume_change(const std::string& name, std::string key, std::string before,
                             std::string after) {
  return {.section = config::Section::kVolume,
          .name = name,
          .keys = {{std::move(key), std::move(before), std::move(after)}}};
}

Result<> add_volume(config::Config& config, config::Volume volume) {
  if (const auto name = config::parse_name(volume.name); !name) return pass_on(name);
  if (config::find_named(config.volumes, volume.name) != nullptr) {
    return fail("there is a volume \"{}\" already", volume.name);
  }
  config.volumes.push_back(std::move(volume));
  return {};
}

Async<> look_ahead(Service& service, Change& change, std::string name, Place place) {
  if (!place.is_image()) co_return;
  const auto look = std::make_shared<Examination>(std::move(place), OpenStore());
  Async<> running = service.errands().run({look});
  co_await ends_within(service.loop(), kClusterPatience, std::move(running));
  if (look->done()) change.survey.sights[name] = look->sight();
}

Async<Result<Plan>> create_volume(Service& service, Change change, config::Volume volume,
                                  uint64_t size_bytes, std::string& progress) {
  const uint32_t block_bytes = volume.block_bytes.value_or(512);
  if (size_bytes == 0 || size_bytes % block_bytes != 0) {
    co_return fail("the size must be a multiple of the block size, {}", block_bytes);
  }
  progress = "creating " + volume.path;
  std::vector<Place> places{Place::of(volume)};
  const Result<> free = co_await require_free_places(service, std::move(places));
  if (!free) co_return pass_on(free);
  change.survey.claims[volume.name] = state::Claim::kRenew;
  change.to_be_made = {volume.name};
  if (change.dry_run) co_return co_await service.change(std::move(change));

  const FileJobs makings{std::make_shared<FileJob>(
      Place::of(volume),
      [size_bytes](const Place& place) { return create_store(place, size_bytes); })};
  makings[0]->volume = volume.name;
  co_await ends_within(service.loop(), kWorkPatience, run_all(service, makings));
  co_return co_await apply_or_remove(service, std::move(change), makings);
}

Async<Result<Plan>> resize_volume(Service& service, Change change, std::string name,
                                  uint64_t size_bytes, bool may_shrink, std::string& progress) {
  Turns::Turn turn = co_await service.take_turn();
  const auto found = find_online(service, name);
  const Result<> allowed = found.and_then(
      [&](const ServedVolume* volume) { return check_new_size(*volume, size_bytes, may_shrink); });
  if (!allowed) co_return pass_on(allowed);
  const ServedVolume volume = **found;
  expect_size(change, volume, size_bytes);
  if (change.dry_run) co_return co_await service.change_in_turn(std::move(change));

  const auto resizing = std::make_shared<Resizing>(Place::of(volume.config), volume.open);
  if (!service.stores().set_examination(name, resizing)) co_return no_answer("volume " + name);
  // Hosts hear of a smaller size before the store has it, and of a larger one after.
  const bool shrinks = size_bytes < volume.identity.size_bytes;
  change.dry_run = !shrinks;
  Result<Plan> plan = co_await service.change_in_turn(std::move(change));
  turn.reset();

  progress = "resizing " + volume.config.path;
  std::optional<Pause> pause;
  if (plan && shrinks) {
    pause.emplace(service.loop(), std::vector{volume});
    const bool drained = co_await pause->drained();
    if (!drained) plan = no_answer("volume " + name);
  }
  pause.reset();
  if (plan) resizing->size_bytes = size_bytes;
  resizing->may_shrink = may_shrink;
  Async<> running = service.errands().run({resizing});
  const bool ended = co_await ends_within(service.loop(), kWorkPatience, std::move(running));
  if (!ended) co_return no_answer("volume " + name);
  co_await service.refresh(Volumes::Survey::Scope::kNone);
  if (!resizing->outcome) co_return pass_on(resizing->outcome);
  if (plan) plan->applied = true;
  co_return plan;
}

Async<Result<Plan>> copy_volumes(Service& service, Change change, std::vector<Copy> copies,
                                 std::string& progress) {
  std::vector<ServedVolume> volumes;
  std::vector<uint32_t> block_sizes;
  std::vector<Place> places;
  FileJobs makings;
  for (const Copy& copy : copies) {
    const auto found = find_online(service, copy.volume);
    if (!found) co_return pass_on(found);
    if (std::ranges::count(volumes, (*found)->unit, &ServedVolume::unit) == 0)
      volumes.push_back(**found);
    block_sizes.push_back((*found)->identity.block_bytes);
    places.push_back(Place::of((*found)->config).at(copy.path));
    makings.push_back(std::make_shared<FileJob>(
        places.back(),
        [open = (*found)->open](const Place& place) { return copy_store(open, place.path); }));
    makings.back()->volume = copy.clone;
    if (copy.clone.empty()) continue;
    change.survey.claims[copy.clone] = state::Claim::kRenew;
    change.to_be_made.insert(copy.clone);
  }
  if (!change.to_be_made.empty()) {
    change.make = Change::from_edit(
        [copies, block_sizes](auto& config) { return add_clones(config, copies, block_sizes); });
  }
  const Result<> free = co_await require_free_places(service, std::move(places));
  if (!free) co_return pass_on(free);
  Change trial = change;
  trial.dry_run = true;
  const Result<Plan> plan = co_await service.change(std::move(trial));
  if (!plan || change.dry_run) co_return plan;

  // A reflink writes out the cache first. Doing most of that now keeps the pause short.
  progress = "writing out the cache";
  co_await ends_within(service.loop(), 3 * kWorkPatience, flush_all(service.loop(), volumes));
  progress = "taking the copies, with writes paused";
  {
    Pause pause(service.loop(), volumes);
    const bool drained = co_await pause.drained();
    if (!drained) co_return no_answer("a volume");
    co_await ends_within(service.loop(), kWorkPatience, run_all(service, makings));
  }
  co_return co_await apply_or_remove(service, std::move(change), makings);
}

}  // namespace rdmatgt::service
