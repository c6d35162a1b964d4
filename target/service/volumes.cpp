#include "target/service/volumes.h"

#include "base/files.h"
#include "base/text.h"
#include "target/volume/lost_writes.h"

namespace rdmatgt::service {
namespace {

constexpr Duration kSilenceMax = std::chrono::seconds(5);

void set_offline(ServedVolume& volume, VolumeState state, std::string problem, std::string fix) {
  volume.state = state;
  volume.problem = std::move(problem);
  volume.fix = std::move(fix);
}

void set_offline(ServedVolume& volume, const Error& error) {
  const VolumeState state = error.code == ENOENT      ? VolumeState::kMissing
                            : error.code == EBUSY     ? VolumeState::kLocked
                            : error.code == ETIMEDOUT ? VolumeState::kNotAnswering
                                                      : VolumeState::kUnusable;
  if (Place::of(volume.config).is_image()) {
    const bool is_late = error.message == Sight().at_path.error().message;
    return set_offline(volume, state, is_late ? "its Ceph cluster does not answer" : error.message,
                       "see to that, or to `ceph status`; the volume then comes online by itself");
  }
  const char* remedy = state == VolumeState::kMissing  ? "mount or restore"
                       : state == VolumeState::kLocked ? "stop whatever else uses"
                                                       : "check";
  set_offline(
      volume, state, error.message,
      fmt::format("{} {}; the volume then comes online by itself", remedy, volume.config.path));
}

void set_reopening(ServedVolume& volume) {
  set_offline(volume, VolumeState::kReopening, "it is opened again, with its new settings",
              "wait a moment");
}

std::string adoption_advice(const ServedVolume& volume) {
  return fmt::format(
      "if it holds the same data, run `rdmatgt volume adopt {0} --identity keep`; if not, "
      "`rdmatgt volume adopt {0} --identity renew`",
      volume.config.name);
}

state::Sighting sighting_of(ServedVolume& volume, const Volumes::Survey& survey) {
  const std::string& name = volume.config.name;
  state::Sighting sighting{.name = name, .block_bytes = volume.config.block_bytes};
  if (const auto claim = survey.claims.find(name); claim != survey.claims.end()) {
    sighting.claim = claim->second;
    volume.open = {};  // A claim is about what is at the path now.
  }
  if (const auto size = survey.sizes.find(name); size != survey.sizes.end()) {
    if (volume.sight.at_path) volume.sight.at_path->size_bytes = size->second;
    if (volume.sight.of_open_store) volume.sight.of_open_store->size_bytes = size->second;
  }
  if (const Facts* facts = volume.facts()) {
    sighting.fingerprint = volume.open.store ? volume.open.fingerprint : facts->fingerprint;
    sighting.size_bytes = facts->size_bytes;
    sighting.is_device = facts->is_device;
  }
  if (const auto& shared = volume.sight.shared_identity) {
    sighting.own_identity = {"", shared->wwn, shared->serial, shared->block_bytes};
    sighting.may_have_shrunk = volume.sight.shrunk_to_bytes == sighting.size_bytes;
  }
  return sighting;
}

cluster::DiskIdentity disk_identity_of(const ServedVolume& volume) {
  return {volume.identity.wwn, volume.identity.serial, volume.identity.block_bytes};
}

// Says whether the configuration leaves the image the identity that its other gateways show.
bool judge_shared_identity(ServedVolume& volume) {
  const auto& shared = volume.sight.shared_identity;
  if (!shared || (*shared == disk_identity_of(volume) &&
                  volume.config.block_bytes.value_or(shared->block_bytes) == shared->block_bytes)) {
    return true;
  }
  set_offline(volume, VolumeState::kUnusable,
              fmt::format("{} has the WWN {}, the serial {} and {}-byte blocks on every gateway",
                          volume.config.path, shared->wwn, shared->serial, shared->block_bytes),
              "remove the volume's wwn, serial and block_size");
  return false;
}

// The store stays open in each case, because the descriptor may be the last way to its data.
void judge_path_of_open_store(ServedVolume& volume) {
  const Result<Facts>& at_path = volume.sight.at_path;
  if (volume.open.gateway) volume.problem = volume.open.gateway->trouble();
  volume.is_stalled = !volume.problem.empty();
  if (volume.is_stalled) {
    volume.fix =
        "see `ceph status`, and `rdmatgt status` on the other gateways; hosts wait or use those";
  }
  if (at_path ? at_path->fingerprint == volume.open.fingerprint : volume.is_stalled) return;
  const std::string& path = volume.config.path;
  const std::string rescue =
      volume.sight.open_store_deleted
          ? fmt::format("the old data lasts until the daemon lets go of it: copy /proc/{}/fd/{}",
                        ::getpid(), volume.open.file->file().fd())
          : "put the old one back";
  if (at_path) {
    set_offline(volume, VolumeState::kReplaced, path + " was replaced while it was served",
                fmt::format("{}. To serve the new one: {}", rescue, adoption_advice(volume)));
  } else if (volume.sight.open_store_deleted) {
    set_offline(volume, VolumeState::kMissing, path + " was deleted while it was served", rescue);
  } else {
    volume.problem = at_path.error().message + "; it is served, but would not be after a restart";
    volume.fix =
        volume.open.gateway ? "see to that" : "put it back, or give the volume its new path";
  }
}

void judge(ServedVolume& volume, const state::Binding& binding) {
  const std::string& path = volume.config.path;
  volume.identity = binding.identity;
  volume.identity.wwn = volume.config.wwn.value_or(binding.identity.wwn);
  volume.identity.serial = volume.config.serial.value_or(binding.identity.serial);
  switch (binding.verdict) {
    case state::Verdict::kUnseen: return set_offline(volume, volume.sight.at_path.error());
    case state::Verdict::kDuplicate:
      return set_offline(volume, VolumeState::kDuplicate,
                         fmt::format("{} is the store of volume {}", path, binding.twin),
                         "export that volume instead, or correct the path");
    case state::Verdict::kDifferent:
      return set_offline(volume, VolumeState::kReplaced,
                         path + " is not the store that this volume had", adoption_advice(volume));
    case state::Verdict::kShrunk:
      return set_offline(volume, VolumeState::kShrunk,
                         fmt::format("{} has shrunk: it had {} bytes, and has {}", path,
                                     volume.identity.size_bytes, volume.facts()->size_bytes),
                         adoption_advice(volume));
    case state::Verdict::kMatches: break;
  }
  if (!judge_shared_identity(volume)) return;
  if (volume.identity.size_bytes < volume.identity.block_bytes) {
    set_offline(volume, VolumeState::kUnusable, path + " is smaller than one block",
                "give it a size, as with `truncate -s 10G " + shell_word(path) + "`");
  } else if (volume.open.store) {
    judge_path_of_open_store(volume);
  }
}

Result<> refuse_duplicates(const ServedVolumes& volumes) {
  std::map<std::string, std::string_view> owners;
  for (const auto& [name, volume] : volumes) {
    for (const std::string& id :
         {"wwn " + volume.identity.wwn, "serial " + volume.identity.serial}) {
      const auto [owner, fresh] = owners.emplace(id, name);
      if (!fresh) {
        return fail(
            "volumes {} and {} would both have the {}, and hosts would take them for one "
            "disk; change or remove that key",
            owner->second, name, id);
      }
    }
  }
  return {};
}

bool same_disk(const ServedVolume& a, const ServedVolume& b) {
  return a.identity.wwn == b.identity.wwn && a.identity.serial == b.identity.serial &&
         a.identity.block_bytes == b.identity.block_bytes;
}

bool suits(const OpenStore& open, const ServedVolume& volume) {
  if (open.gateway && (open.place != Place::of(volume.config) ||
                       open.gateway->identity() != disk_identity_of(volume))) {
    return false;
  }
  return open.options.block_bytes == volume.identity.block_bytes &&
         (!open.options.read_only || volume.config.read_only);
}

scsi::Unit::Settings settings_of(const ServedVolume& volume) {
  return {.name = volume.config.name,
          .size_bytes = volume.identity.size_bytes,
          .write_cache = volume.config.write_cache,
          .thin = volume.config.thin,
          .read_only = volume.config.read_only,
          .offline = !volume.online()};
}

}  // namespace

const char* to_string(VolumeState state) {
  constexpr std::array kNames{"online",   "missing", "locked",    "unusable", "not-answering",
                              "replaced", "shrunk",  "duplicate", "reopening"};
  return kNames.at(static_cast<size_t>(state));
}

const Facts* ServedVolume::facts() const {
  if (open.store) return &*sight.of_open_store;
  return sight.at_path ? &*sight.at_path : nullptr;
}

Async<Result<ServedVolumes>> Volumes::draft(const config::Config& config, const Survey& survey,
                                            state::Identities& identities) {
  ServedVolumes draft;
  for (const config::Volume& wanted : config.volumes) draft[wanted.name].config = wanted;
  co_await examine(draft, survey);

  std::vector<state::Sighting> sightings;
  for (auto& [name, volume] : draft) sightings.push_back(sighting_of(volume, survey));
  const std::vector<state::Binding> bindings = identities.bind_volumes(sightings);
  auto binding = bindings.begin();
  for (auto& [name, volume] : draft) judge(volume, *binding++);
  if (const auto unique = refuse_duplicates(draft); !unique) co_return pass_on(unique);

  reuse_stores(draft);
  if (survey.open) co_await open_stores(draft, survey.patience);
  if (const auto made = make_units(draft); !made) co_return pass_on(made);
  co_return draft;
}

Async<> Volumes::examine(ServedVolumes& draft, const Survey& survey) {
  std::vector<std::shared_ptr<Errand>> started;
  for (auto& [name, volume] : draft) {
    const auto before = served_.find(name);
    bool wanted = true;
    const Place place = Place::of(volume.config);
    if (const auto sight = survey.sights.find(name); sight != survey.sights.end())
      volume.sight = sight->second;
    if (before != served_.end() && Place::of(before->second.config) == place) {
      volume.sight = before->second.sight;
      volume.open = before->second.open;
      wanted = survey.scope == Survey::Scope::kAll ||
               (survey.scope == Survey::Scope::kOffline && !before->second.online()) ||
               (survey.claims.contains(name) && !survey.sizes.contains(name));
    }
    take_sight(volume);
    if (!wanted) continue;
    auto examination = std::make_shared<Examination>(place, volume.open);
    if (set_examination(name, examination)) started.push_back(std::move(examination));
  }
  Async<> running = errands_.run(std::move(started));
  co_await ends_within(here_, survey.patience, std::move(running));
  for (auto& [name, volume] : draft) take_sight(volume);
}

void Volumes::take_sight(ServedVolume& volume) {
  const auto found = examinations_.find(volume.config.name);
  const Place place = Place::of(volume.config);
  if (found == examinations_.end() || found->second->place() != place) return;
  const Examination& examination = *found->second;
  if (examination.done()) {
    const auto last_known = std::move(volume.sight.of_open_store);
    volume.sight = examination.sight();
    if (!volume.sight.of_open_store) volume.sight.of_open_store = last_known;
    examinations_.erase(found);
    // Even if this draft is dropped: a later one must not take an old size for a shrunken store.
    const auto served = served_.find(volume.config.name);
    if (served != served_.end() && Place::of(served->second.config) == place) {
      served->second.sight = volume.sight;
    }
  } else if (here_.now() - examination.start() > kSilenceMax && !place.is_image()) {
    volume.problem = "its disk does not answer";
    volume.fix = "check the disk or the server behind " + volume.config.path;
  }
}

bool Volumes::set_examination(const std::string& name, std::shared_ptr<Examination> examination) {
  std::shared_ptr<Examination>& last = examinations_[name];
  if (last && !last->done() && last->place() == examination->place()) return false;
  last = std::move(examination);
  return true;
}

// A store belongs to one unit for as long as it is open. Its lock then keeps a new unit waiting
// until the old one's writes have ended.
void Volumes::reuse_stores(ServedVolumes& draft) const {
  std::map<std::string_view, const ServedVolume*> holders;
  for (const auto& [name, volume] : served_) {
    if (volume.open.store) holders[volume.open.fingerprint] = &volume;
  }
  for (auto& [name, volume] : draft) {
    const auto found = holders.find(volume.identity.fingerprint);
    if (found == holders.end() || volume.state == VolumeState::kDuplicate) {
      volume.open = {};
    } else if (!volume.online() && !volume.open.store) {
      continue;
    } else if (same_disk(volume, *found->second) && suits(found->second->open, volume)) {
      if (!volume.open.store) volume.sight.of_open_store = *volume.sight.at_path;
      volume.open = found->second->open;
      volume.unit = found->second->unit;
    } else {
      volume.open = {};
      if (volume.online()) set_reopening(volume);
    }
  }
}

// It names this daemon in the ledgers of images, so it is stored before it is used.
Async<Result<std::string>> Volumes::gateway_id() {
  const auto record = directory_.record("gateway");
  if (!record->loaded().contents.empty()) co_return record->loaded().contents;
  ByteVector bytes(16);
  fill_random(bytes);
  std::string id = to_hex(bytes);
  const Result<> saved = co_await record->save(here_, id);
  co_return saved.map([&] { return id; });
}

Async<> Volumes::open_stores(ServedVolumes& draft, Duration patience) {
  std::vector<ServedVolume*> closed;
  std::vector<std::shared_ptr<Errand>> started;
  for (auto& [name, volume] : draft) {
    if (!volume.online() || volume.open.store) continue;
    const OpenStore wanted{Place::of(volume.config),
                           {volume.config.read_only, volume.identity.block_bytes},
                           volume.identity.fingerprint};
    Result<std::string> id;
    if (wanted.place.is_image()) id = co_await gateway_id();
    if (!id) {
      set_offline(volume, id.error());
      continue;
    }
    closed.push_back(&volume);
    std::shared_ptr<Opening>& opening = openings_[volume.identity.fingerprint];
    if (opening) continue;
    opening =
        std::make_shared<Opening>(wanted, GatewaySeat{*id, disk_identity_of(volume), &events_});
    started.push_back(opening);
  }
  Async<> running = errands_.run(std::move(started));
  co_await ends_within(here_, patience, std::move(running));

  const auto openings = std::exchange(openings_, {});
  for (ServedVolume* volume : closed) {
    const auto& entry = *openings.find(volume->identity.fingerprint);
    const Opening& opening = *entry.second;
    if (!opening.done()) {
      openings_.insert(entry);
      set_offline(*volume, Sight().at_path.error());
    } else if (!opening.outcome()) {
      set_offline(*volume, opening.outcome().error());
    } else if (suits(*opening.outcome(), *volume)) {
      volume->open = *opening.outcome();
      volume->sight.of_open_store = *volume->sight.at_path;
    } else {
      set_reopening(*volume);
    }
  }
}

Result<> Volumes::make_units(ServedVolumes& draft) const {
  for (auto& [name, volume] : draft) {
    if (volume.unit) continue;
    const auto before = served_.find(name);
    if (before != served_.end() && !volume.open.store && !before->second.open.store &&
        same_disk(volume, before->second) &&
        Place::of(volume.config).is_image() == Place::of(before->second.config).is_image()) {
      volume.unit = before->second.unit;
    } else if (auto made = make_unit(volume); !made) {
      return made;
    }
  }
  return {};
}

Result<> Volumes::make_unit(ServedVolume& volume) const {
  const state::VolumeIdentity& identity = volume.identity;
  std::shared_ptr<volume::Volume> bytes;
  if (volume.open.store) {
    auto latch = directory_.record("latch-" + identity.wwn);
    if (volume.open.file) {
      volume::BackingFile& file = volume.open.file->file();
      if (directory_.follows_unclean_stop() && latch->loaded().contents.empty()) {
        file.suspect_lost_writes();
      }
      latch = volume::accounting_for_lost_writes(std::move(latch), file.fd());
    }
    bytes = std::make_shared<volume::Volume>(volume.config.name, volume.open.store,
                                             std::move(latch), events_);
  }
  const scsi::Unit::Identity shown{*from_hex(identity.wwn), identity.serial, identity.block_bytes};
  if (Place::of(volume.config).is_image()) {
    volume.unit = scsi::Unit::create_shared(
        shown, settings_of(volume), std::move(bytes),
        volume.open.gateway ? volume.open.gateway : cluster::absent_gateway(), events_);
    return {};
  }
  const std::string record = "reservations-" + identity.wwn;
  auto unit = scsi::Unit::create(shown, settings_of(volume), std::move(bytes),
                                 directory_.record(record), events_);
  if (!unit) return state::fail_damaged(directory_.path_of(record), unit.error().message);
  volume.unit = std::move(*unit);
  return {};
}

std::vector<std::shared_ptr<volume::Volume>> Volumes::commit(ServedVolumes draft) {
  std::set<const scsi::Unit*> kept;
  for (const auto& [name, volume] : draft) {
    kept.insert(volume.unit.get());
    report_change(volume);
    const config::Limits& limits = volume.config.limits;
    const auto before = served_.find(name);
    const bool same_unit = before != served_.end() && before->second.unit == volume.unit;
    if (!same_unit || before->second.config.limits != limits) {
      volume.unit->limit().set(limits.iops, limits.bytes_per_second);
    }
    if (volume.open.store) volume.unit->volume()->rename(name);
    if (volume.open.file) volume.open.file->file().expect_size(volume.identity.size_bytes);
    if (volume.unit->settings() != settings_of(volume)) volume.unit->configure(settings_of(volume));
  }
  std::vector<std::shared_ptr<volume::Volume>> retired;
  for (const auto& [name, volume] : served_) {
    if (volume.online() && !kept.contains(volume.unit.get())) {
      retired.push_back(volume.unit->volume());
    }
  }
  served_ = std::move(draft);
  std::erase_if(examinations_, [&](const auto& entry) { return !served_.contains(entry.first); });
  return retired;
}

void Volumes::report_change(const ServedVolume& volume) const {
  const std::string& name = volume.config.name;
  const auto found = served_.find(name);
  const ServedVolume* before = found == served_.end() ? nullptr : &found->second;
  Event event{.kind = "volume", .volume = name};
  if (!volume.problem.empty()) {
    if (before != nullptr && before->problem == volume.problem) return;
    event.severity = volume.state == VolumeState::kReopening ? Severity::kInfo
                     : volume.serves()                       ? Severity::kWarning
                                                             : Severity::kError;
    event.message = fmt::format("volume {}{}: {}; {}", name, volume.online() ? "" : " is offline",
                                volume.problem, volume.fix);
  } else if (before != nullptr && !before->problem.empty()) {
    event.message = fmt::format("volume {} is online", name);
  } else if (before != nullptr && before->identity.size_bytes != volume.identity.size_bytes) {
    event.message = fmt::format("volume {} now has {} bytes", name, volume.identity.size_bytes);
  } else {
    return;
  }
  events_.report(std::move(event));
}

}  // namespace rdmatgt::service
