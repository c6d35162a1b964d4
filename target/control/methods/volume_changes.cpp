// Methods that change volumes.
#include <fmt/chrono.h>

#include <filesystem>
#include <nlohmann/json.hpp>

#include "config/edit.h"
#include "config/rbd_path.h"
#include "config/spelling.h"
#include "target/control/methods/changes.h"
#include "target/service/store_jobs.h"

namespace rdmatgt::control {
namespace {

using service::Change;
using service::Plan;
using service::ServedVolumes;
using Planned = Async<Result<Plan>>;

void set_options(config::Volume& volume, const Params& params) {
  if (const auto path = params.text("path")) {
    volume.path = std::filesystem::path(*path).lexically_normal();
  }
  assign(volume.block_bytes, params.number("block_bytes"));
  assign(volume.write_cache, params.flag("write_cache"));
  assign(volume.thin, params.flag("thin"));
  assign(volume.read_only, params.flag("read_only"));
  assign(volume.ceph_conf, params.text("ceph_conf"));
  assign(volume.ceph_keyring, params.text("ceph_keyring"));
  if (const auto user = params.text("ceph_user")) volume.ceph_user = config::bare_ceph_user(*user);
}

config::Volume volume_from(const Params& params) {
  config::Volume volume{.name = *params.text("name")};
  set_options(volume, params);
  return volume;
}

Result<> add_and_export(config::Config& config, const Params& params) {
  if (auto added = service::add_volume(config, volume_from(params)); !added) return added;
  config::Export wanted{*params.text("name"), {}, params.text("target")};
  assign(wanted.hosts, params.texts("hosts"));
  assign(wanted.lun, params.number("lun"));
  if (wanted.hosts.empty() && !wanted.target && !wanted.lun) return {};
  return config::export_volume(config, wanted).map([](const auto&) {});
}

// For a change that makes sense only if the volume's store is there, and is its own.
Result<> require_store(const ServedVolumes& volumes, const std::string& name) {
  const service::ServedVolume& volume = volumes.at(name);
  if (!volume.sight.at_path) return pass_on(volume.sight.at_path);
  if (volume.state != service::VolumeState::kDuplicate) return {};
  return fail("{}; {}", volume.problem, volume.fix);
}

Planned create(Parts& parts, Call& call, Change change, Json&) {
  change.make = Change::from_edit(
      [params = call.params](config::Config& config) { return add_and_export(config, params); });
  return service::create_volume(parts.service, std::move(change), volume_from(call.params),
                                *call.params.number("size"), call.progress);
}

Planned add(Parts& parts, Call& call, Change change, Json& extra) {
  const std::string name = *call.params.text("name");
  change.survey.claims[name] = state::Claim::kOwn;
  change.review = [name](const ServedVolumes& next, Plan&) -> Result<> {
    const service::ServedVolume& volume = next.at(name);
    // Such as a file that the daemon may read but not write.
    if (volume.state == service::VolumeState::kUnusable && volume.facts() != nullptr &&
        volume.facts()->size_bytes >= volume.identity.block_bytes) {
      return fail("{}", volume.problem);
    }
    return require_store(next, name);
  };
  const service::Place place = service::Place::of(volume_from(call.params));
  co_await service::look_ahead(parts.service, change, name, place);
  co_return co_await by_editing<add_and_export>(parts, call, std::move(change), extra);
}

Result<> update(config::Config& config, const Params& params) {
  return config::require_named(config.volumes, "volume", *params.text("name"))
      .map([&](config::Volume* volume) { set_options(*volume, params); });
}

Result<> remove(config::Config& config, const Params& params) {
  return config::remove_volume(config, *params.text("name"));
}

Planned resize(Parts& parts, Call& call, Change change, Json&) {
  return service::resize_volume(parts.service, std::move(change), *call.params.text("name"),
                                *call.params.number("size"),
                                call.params.flag("shrink").value_or(false), call.progress);
}

Planned adopt(Parts& parts, Call& call, Change change, Json&) {
  const std::string name = *call.params.text("name");
  const std::string choice = *call.params.text("identity");
  const bool renew = choice == "renew";
  if (!renew && choice != "keep") co_return fail("identity must be keep or renew");
  change.survey.claims[name] = renew ? state::Claim::kRenew : state::Claim::kKeep;
  change.review = [&](const ServedVolumes& next, Plan& plan) -> Result<> {
    const auto volume = parts.service.find_volume(name);
    if (!volume) return pass_on(volume);
    if (renew && ((*volume)->config.wwn || (*volume)->config.serial)) {
      return fail("the configuration sets the identity of volume {}; remove its wwn and serial",
                  name);
    }
    if (renew && next.at(name).sight.shared_identity &&
        next.at(name).identity.wwn == (*volume)->identity.wwn) {
      return fail("all gateways of volume {} show one identity; for a new one, clone it", name);
    }
    plan.changes.push_back(service::volume_change(
        name, "store", to_string((*volume)->state),
        renew ? "adopted with a new identity" : "adopted with its identity"));
    return require_store(next, name);
  };
  co_return co_await parts.service.change(std::move(change));
}

// An image has its snapshots within it, and its clones on its own cluster.
Result<std::string> path_of_copy(const std::string& original, const std::string& clone,
                                 const std::optional<std::string>& wanted, std::time_t now) {
  const bool is_image = config::is_rbd_path(original);
  const std::string stamp = fmt::format("{:%Y%m%dT%H%M%SZ}", fmt::gmtime(now));
  const std::filesystem::path path = wanted.value_or(
      clone.empty()
          ? original + (is_image ? "@" + stamp : "." + stamp + ".snap")
          : (std::filesystem::path(original).parent_path() / (clone + (is_image ? "" : ".img")))
                .string());
  if (is_image && clone.empty() && !path.string().starts_with(original + "@")) {
    return fail("a snapshot of this volume is named {}@NAME", original);
  }
  if (is_image != config::is_rbd_path(path.string())) {
    return fail("{} and its copy must both be files, or both be on Ceph", original);
  }
  return path.lexically_normal();
}

Result<std::vector<service::Copy>> copies_from(const service::Service& service,
                                               const Params& params) {
  const std::time_t now = std::time(nullptr);
  std::vector<service::Copy> copies;
  for (const Params& each : params.objects("volumes")) {
    const auto volume = service.find_volume(*each.text("name"));
    if (!volume) return pass_on(volume);
    const std::string clone = each.text("clone").value_or("");
    if (each.text("clone") && !config::parse_name(clone)) return pass_on(config::parse_name(clone));
    const auto path = path_of_copy((*volume)->config.path, clone, each.text("path"), now);
    if (!path) return pass_on(path);
    copies.push_back({(*volume)->config.name, *path, clone});
  }
  return copies;
}

Planned clone(Parts& parts, Call& call, Change change, Json&) {
  auto copies = copies_from(parts.service, call.params);
  if (!copies) co_return pass_on(copies);
  co_return co_await service::copy_volumes(parts.service, std::move(change), std::move(*copies),
                                           call.progress);
}

Planned snapshot(Parts& parts, Call& call, Change change, Json& extra) {
  const auto copies = copies_from(parts.service, call.params);
  if (!copies) co_return pass_on(copies);
  std::vector<service::Snapshot> taken;
  for (const service::Copy& copy : *copies) {
    taken.push_back({copy.volume, copy.path, monitor::wall_clock_ms(),
                     parts.service.volumes().at(copy.volume).identity.size_bytes});
    extra["snapshots"].push_back(wrap("volume", copy.volume));
    extra["snapshots"].back()["path"] = copy.path;
  }
  Result<Plan> plan =
      co_await service::copy_volumes(parts.service, std::move(change), *copies, call.progress);
  if (!plan) co_return plan;
  for (const service::Copy& copy : *copies) {
    plan->changes.push_back(service::volume_change(copy.volume, "snapshot", "", copy.path));
  }
  if (!plan->applied) co_return plan;
  const Result<> noted = co_await parts.snapshots.add(std::move(taken));
  if (!noted) plan->warnings.push_back("it is taken, but not listed: " + noted.error().message);
  co_return plan;
}

// Plans a change of a unit's own state, and then makes it.
struct Clearing {
  const char* key;
  // Empty if there is nothing to clear.
  std::string (*describe)(const scsi::Unit&);
  Async<Result<>> (*clear)(scsi::Unit&, Executor&);
};

Planned clear(Parts& parts, Change change, std::string name, const Clearing& clearing) {
  const bool dry_run = std::exchange(change.dry_run, true);
  std::shared_ptr<scsi::Unit> unit;
  change.review = [&](const ServedVolumes&, Plan& plan) {
    return parts.service.find_volume(name).map([&](const service::ServedVolume* volume) {
      const std::string before = clearing.describe(*volume->unit);
      if (before.empty()) return;
      unit = volume->unit;
      plan.changes.push_back(service::volume_change(name, clearing.key, before, "cleared"));
    });
  };
  Result<Plan> plan = co_await parts.service.change(std::move(change));
  if (!plan || dry_run) co_return plan;
  plan->applied = true;
  if (!unit) co_return plan;
  const Result<> cleared = co_await clearing.clear(*unit, parts.service.loop());
  if (!cleared) co_return pass_on(cleared);
  co_return plan;
}

Planned clear_sync_failure(Parts& parts, Call& call, Change change, Json&) {
  static constexpr Clearing kLatch{
      "sync failure",
      [](const scsi::Unit& unit) {
        return unit.volume() ? unit.volume()->sync_failure().value_or("") : "";
      },
      [](scsi::Unit& unit, Executor& here) { return unit.volume()->clear_sync_failure(here); }};
  return clear(parts, std::move(change), *call.params.text("name"), kLatch);
}

Planned clear_reservations(Parts& parts, Call& call, Change change, Json&) {
  static constexpr Clearing kReservations{
      "reservations",
      [](const scsi::Unit& unit) -> std::string {
        const size_t count = unit.host_state().reservations.registrations.size();
        if (count > 0) return fmt::format("{} registered", count);
        return unit.is_reserved() ? "reserved" : "";
      },
      [](scsi::Unit& unit, Executor& here) { return unit.clear_reservations(here); }};
  return clear(parts, std::move(change), *call.params.text("volume"), kReservations);
}

}  // namespace

void add_volume_methods(Parts& parts) {
  using P = Parameter;
  const P name = required("name");
  const P path = required("path", P::kPath);
  const P any_path{"path", P::kPath};
  const P size = required("size", P::kSize);
  const std::vector<P> options{{"block_bytes", P::kNumber, P::kOptional, 512, 4096},
                               {"write_cache", P::kFlag},
                               {"thin", P::kFlag},
                               {"read_only", P::kFlag},
                               {"ceph_conf", P::kPath},
                               {"ceph_user"},
                               {"ceph_keyring", P::kPath}};
  const std::vector<P> exports{
      {"hosts", P::kTexts}, {"target"}, {"lun", P::kNumber, P::kOptional, 0, config::kLunMax}};
  const auto volumes = [](std::vector<P> members) {
    return P{"volumes", P::kObjects, P::kRequired, 0, 0, std::move(members)};
  };
  add_change(parts, "volume.create", create, {{name, path, size}, options, exports});
  add_change(parts, "volume.add", add, {{name, path}, options, exports});
  add_change(parts, "volume.update", by_editing<update>, {{name, any_path}, options});
  add_change(parts, "volume.remove", by_editing<remove>, {{name}});
  add_change(parts, "volume.resize", resize, {{name, size, {"shrink", P::kFlag}}});
  add_change(parts, "volume.adopt", adopt, {{name, required("identity")}});
  add_change(parts, "volume.snapshot", snapshot, {{volumes({name, any_path})}});
  add_change(parts, "volume.clone", clone, {{volumes({name, required("clone"), any_path})}});
  add_change(parts, "volume.clear_sync_failure", clear_sync_failure, {{name}});
  add_change(parts, "reservations.clear", clear_reservations, {{required("volume")}});
}

}  // namespace rdmatgt::control
