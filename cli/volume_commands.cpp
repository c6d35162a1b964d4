#include <nlohmann/json.hpp>
#include <set>

#include "cli/commands.h"
#include "cli/output.h"
#include "cli/units.h"

namespace rdmatgt::cli {
namespace {

std::string options_text(Value volume) {
  std::string text;
  const auto note = [&](bool holds, const std::string& words) {
    if (holds) text += (text.empty() ? "" : ", ") + words;
  };
  note(volume["read_only"].flag(), "read-only");
  note(!volume["write_cache"].flag(), "no write cache");
  note(!volume["thin"].flag() && volume["online"].flag(), "not thin");
  note(volume["block_bytes"].integer() > 512, volume["block_bytes"].text() + "-byte blocks");
  const auto gateways = volume["gateways"].items();
  const auto present =
      std::ranges::count_if(gateways, [](Value each) { return each["present"].flag(); });
  note(!gateways.empty(), fmt::format("{} of {} gateways", present, gateways.size()));
  return text;
}

void show_volumes(Value result) {
  Table table({"NAME", "STATE", ">SIZE", "HOSTS", "?LIMITS", "?OPTIONS", "WWN", "PATH"});
  const auto volumes = result["volumes"].items();
  for (const Value volume : volumes) {
    std::set<std::string> hosts;
    for (const Value entry : volume["exports"].items()) hosts.insert(entry["host"].text());
    const double size_bytes = volume["size_bytes"].number();
    table.add({volume["name"].text(),
               volume["sync_failure"].present() ? "sync-failed"
               : volume["stalled"].flag()       ? "stalled"
                                                : volume["state"].text(),
               size_bytes == 0 ? "" : bytes_text(size_bytes), names_text(hosts, "host"),
               limits_text(volume["limits"]["iops"].integer(),
                           volume["limits"]["bytes_per_second"].integer()),
               options_text(volume), volume["wwn"].text(), volume["path"].text()});
  }
  table.print("No volumes. Make one with `rdmatgt volume create NAME PATH --size SIZE`.");
  for (const Value volume : volumes) {
    if (volume["problem"].text().empty()) continue;
    say("\n{}: {}", volume["name"].text(), volume["problem"].text());
    say_labelled("  fix: ", volume["fix"].raw_text());
  }
}

void show_snapshots(Value result) {
  Table table({"VOLUME", "TAKEN", ">SIZE", "PATH"});
  for (const Value snapshot : result["snapshots"].items()) {
    table.add({snapshot["volume"].text(), time_text(snapshot["time_ms"].integer()),
               bytes_text(snapshot["size_bytes"].number()), snapshot["path"].text()});
  }
  table.print("No snapshots.");
}

// Each copy is one word for each of `keys`, and then perhaps a path, which has a slash.
Handler copy_volumes(std::string method, std::vector<std::string> keys) {
  return [method = std::move(method), keys = std::move(keys)](Context& context,
                                                              Json& arguments) -> Result<int> {
    const auto misplaced = [&] {
      return wrong_usage(
          fmt::format("give {} for each copy, and then perhaps a path with a / in it",
                      keys.size() == 1 ? "VOLUME" : "VOLUME and CLONE"));
    };
    Json copies = Json::array();
    for (const std::string& word : arguments["volumes"].get<std::vector<std::string>>()) {
      if (word.find('/') == std::string::npos) {
        if (copies.empty() || copies.back().size() >= keys.size()) copies.push_back(Json::object());
        Json& copy = copies.back();
        const std::string& key = keys[copy.size()];
        copy[key] = word;
        continue;
      }
      if (copies.empty() || copies.back().size() != keys.size()) return misplaced();
      const auto path = daemon_path(context, word);
      if (!path) return pass_on(path);
      copies.back()["path"] = *path;
    }
    if (copies.back().size() < keys.size()) return misplaced();
    arguments["volumes"] = std::move(copies);
    return change(method)(context, arguments);
  };
}

Parameter the_volume() { return {"NAME", "name", Type::kVolume, "The volume", Count::kOne}; }

std::vector<Parameter> volume_options() {
  return {{"--block-size", "block_bytes", Type::kSize, "512 (the default) or 4096"},
          {"--write-cache", "write_cache", Type::kOnOff, "off makes each write durable at once"},
          {"--thin", "thin", Type::kOnOff, "Whether hosts can give space back"},
          {"--ceph-conf", "ceph_conf", Type::kPath, "For an image: its cluster's ceph.conf"},
          {"--ceph-user", "ceph_user", Type::kText, "For an image: the user, if not admin"},
          {"--ceph-keyring", "ceph_keyring", Type::kPath, "For an image: that user's keyring"}};
}

std::vector<Parameter> new_volume(const std::string& path_help) {
  return {{"NAME", "name", Type::kText, "A name for the volume", Count::kOne},
          {"PATH", "path", Type::kPath, path_help, Count::kOne},
          {"--export", "hosts", Type::kHost, "Export it to this host too; repeat for more",
           Count::kAny},
          {"--target", "target", Type::kTarget, "With --export: through this target"},
          {"--lun", "lun", Type::kNumber, "With --export: as this LUN"},
          {"--read-only", "read_only", Type::kFlag, "No host may write"}};
}

std::vector<Command> volume_changes() {
  const std::vector<Parameter> size = {
      {"--size", "size", Type::kSize, "Such as 10G or 1.5T, in powers of 1024", Count::kOne}};
  return {
      {.name = "volume create",
       .summary = "Make a sparse file or a Ceph image, and serve it",
       .parameters = size + new_volume("The file or rbd:POOL/IMAGE, which must not exist yet") +
                     volume_options(),
       .examples = {"volume create db /srv/db.img --size 100G",
                    "volume create logs /srv/logs.img --size 1T --export node1",
                    "volume create vms rbd:rbd/vms --size 2T --ceph-user rdmatgt"},
       .run = change("volume.create")},
      {.name = "volume add",
       .summary = "Serve a file, block device or Ceph image that exists",
       .parameters = new_volume("The file, device or rbd:POOL/IMAGE") + volume_options(),
       .examples = {"volume add fast /dev/nvme1n1 --export node1"},
       .run = change("volume.add")},
      {.name = "volume update",
       .summary = "Change a volume's path or options",
       .parameters = std::vector{the_volume(),
                                 {"--path", "path", Type::kPath, "Where its store is now"},
                                 {"--read-only", "read_only", Type::kOnOff, "For every host"}} +
                     volume_options(),
       .examples = {"volume update db --write-cache off"},
       .run = change("volume.update")},
      {.name = "volume resize",
       .summary = "Change a volume's size while it is in use, and tell its hosts",
       .parameters = {the_volume(),
                      {"SIZE", "size", Type::kSize, "The new size, such as 200G", Count::kOne},
                      {"--shrink", "shrink", Type::kFlag,
                       "Allow a smaller size, which destroys what lies beyond it"}},
       .examples = {"volume resize db 200G"},
       .run = change("volume.resize")},
      {.name = "volume remove",
       .summary = "Stop serving a volume, and keep its data",
       .parameters = {the_volume()},
       .examples = {"volume remove db --dry-run"},
       .run = change("volume.remove")},
      {.name = "volume adopt",
       .summary = "Accept a store that was replaced or has shrunk",
       .parameters = {the_volume(),
                      {"--identity",
                       "identity",
                       Type::kText,
                       "keep: hosts see the same disk; renew: they see a new one",
                       Count::kOne,
                       {"keep", "renew"}}},
       .examples = {"volume adopt db --identity keep"},
       .run = change("volume.adopt")},
      {.name = "volume snapshot",
       .summary = "Take copies of volumes, all at one instant",
       .parameters = {{"VOLUME", "volumes", Type::kVolume,
                       "Each may be followed by the copy's path, with a / in it", Count::kSome}},
       .examples = {"volume snapshot db logs", "volume snapshot db /srv/db-monday.img"},
       .run = copy_volumes("volume.snapshot", {"name"}),
       .details = "It needs Ceph or a file system with reflinks, such as XFS or btrfs. It "
                  "overwrites nothing."},
      {.name = "volume clone",
       .summary = "Take copies, and serve them as new volumes",
       .parameters = {{"WORDS", "volumes", Type::kVolume,
                       "VOLUME CLONE [PATH] for each copy; a path has a / in it", Count::kSome}},
       .examples = {"volume clone db db-test", "volume clone db db2 /srv/db2.img logs logs2"},
       .run = copy_volumes("volume.clone", {"name", "clone"}),
       .details =
           "All are taken at one instant. Each has a new identity, and is exported to nobody."},
      {.name = "volume clear-sync-failure",
       .summary = "Let writes through again after a failed sync",
       .parameters = {the_volume()},
       .examples = {"volume clear-sync-failure db"},
       .run = change("volume.clear_sync_failure"),
       .details =
           "Writes from before the failure may be lost: mend the disk and check the data first."},
      {.name = "volume clear-reservations",
       .summary = "Drop every SCSI reservation and registered key",
       .parameters = {{"NAME", "volume", Type::kVolume, "The volume", Count::kOne}},
       .examples = {"volume clear-reservations db"},
       .run = change("reservations.clear"),
       .details = "A host that a cluster has fenced can write again afterwards."}};
}

}  // namespace

Chapter volume_commands() {
  Chapter chapter{"Volumes",
                  {{.name = "volumes",
                    .summary = "List the volumes",
                    .parameters = {{"NAME", "name", Type::kVolume, "Only this one"}},
                    .examples = {"volumes", "volumes db --json"},
                    .run = query("volumes", show_volumes)},
                   {.name = "snapshots",
                    .summary = "List the snapshots that still exist",
                    .parameters = {{"VOLUME", "volume", Type::kVolume, "Only this volume's"}},
                    .examples = {"snapshots db"},
                    .run = query("snapshots", show_snapshots)}}};
  chapter.commands.push_back(alias("volume list", chapter.commands[0]));
  for (Command& command : volume_changes())
    chapter.commands.push_back(with_dry_run(std::move(command)));
  return chapter;
}

}  // namespace rdmatgt::cli
