#include "gui/models/changes.h"

namespace rdmatgt::gui {
namespace {

using Kind = Field::Kind;
constexpr auto kMayReturn = "The host may log in again, and most do so by themselves.";
constexpr bool kRequired = true;
constexpr bool kOptional = false;

// Text that the daemon reads as exactly this size.
QString exactSize(qint64 bytes) {
  QString unit;
  for (const char* next : {"K", "M", "G", "T"}) {
    if (bytes == 0 || bytes % 1024 != 0) break;
    bytes /= 1024;
    unit = next;
  }
  return QString::number(bytes) + unit;
}

Field nameField(const QString& hint) { return {"name", "Name", Kind::Text, kRequired, hint}; }

Field pick(const QString& key, const QString& label, bool required, const QStringList& choices,
           const QString& chosen = {}) {
  return {key, label, Kind::Names, required, "There are none yet.", {chosen}, choices};
}

// A change that needs nothing but the object's name.
Change ofNamed(const QString& verb, const QString& what, const QString& method, Record object,
               const QString& note) {
  return {verb + ' ' + what + ' ' + textOf(object["name"]),
          verb,
          method,
          note,
          {{"name", object["name"]}}};
}

}  // namespace

QJsonValue Field::valueOf(const QString& text) const {
  const QString value = kind == Kind::Secret ? text : text.trimmed();
  if (value.isEmpty()) return QJsonValue::Undefined;
  if (kind == Kind::Words) {
    return QJsonArray::fromStringList(
        QString(value).replace(',', ' ').split(' ', Qt::SkipEmptyParts));
  }
  bool isNumber = false;
  const qint64 number = value.toLongLong(&isNumber);
  return kind == Kind::Number && isNumber ? QJsonValue(number) : QJsonValue(value);
}

QString Change::missing(const QJsonObject& values) const {
  for (const Field& field : fields) {
    if (field.required && !values.contains(field.key)) return field.label;
  }
  return {};
}

QJsonObject Change::params(const QJsonObject& values) const {
  QJsonObject all = fixed;
  for (const QString& key : values.keys()) all[key] = values[key];
  if (finish) finish(all);
  return all;
}

namespace changes {

Change createVolume(const Names& names) {
  return {"Create a volume",
          "Create",
          "volume.create",
          "Makes a sparse file on the daemon's machine, or with rbd:POOL/IMAGE an image on Ceph. A "
          "path that exists is refused.",
          {},
          {nameField("db"),
           {"path", "Path", Kind::Text, kRequired, "/srv/db.img"},
           {"size", "Size", Kind::Text, kRequired, "100G"},
           pick("hosts", "Export to", kOptional, names.hosts)}};
}

Change addVolume(const Names& names) {
  return {"Serve an existing file or device",
          "Add",
          "volume.add",
          "Hosts will see what it holds, and can overwrite it.",
          {},
          {nameField("db"),
           {"path", "Path", Kind::Text, kRequired, "/dev/vg0/db"},
           pick("hosts", "Export to", kOptional, names.hosts)}};
}

Change growVolume(Record volume) {
  Change change = ofNamed("Grow", "volume", "volume.resize", volume,
                          "It has " + formatBytes(volume["size_bytes"].toDouble()) +
                              ". Hosts stay connected, and are told of the new size.");
  change.fields = {{"size", "New size", Kind::Text, kRequired,
                    "more than " + exactSize(volume["size_bytes"].toInteger())}};
  return change;
}

Change removeVolume(Record volume) {
  return ofNamed("Remove", "volume", "volume.remove", volume,
                 "Its data stays in " + textOf(volume["path"]) + '.');
}

Change adoptVolume(Record volume) {
  Change change = ofNamed("Adopt", "the store of", "volume.adopt", volume,
                          "Keep the identity only if the store holds the same data: hosts will "
                          "take it for the same disk.");
  change.fields = {{"identity", "Identity", Kind::Choice, kRequired, {}, {}, {"renew", "keep"}}};
  return change;
}

Change clearSyncFailure(Record volume) {
  return ofNamed("Clear", "the failed sync of", "volume.clear_sync_failure", volume,
                 "Lets writes through again. Data from before the failure may be lost.");
}

Change snapshot(const Names& names, const QString& volume) {
  return {"Take a snapshot",
          "Take",
          "volume.snapshot",
          "Reflinks all chosen volumes at one instant, each beside its file.",
          {},
          {pick("volumes", "Volumes", kRequired, names.volumes, volume)},
          [](QJsonObject& params) {
            QJsonArray volumes;
            for (const QString& name : textsOf(params["volumes"]))
              volumes << QJsonObject{{"name", name}};
            params["volumes"] = volumes;
          }};
}

Change cloneVolume(Record volume) {
  Change change = ofNamed("Clone", "volume", "volume.clone", volume,
                          "The clone is a reflink with an identity of its own.");
  change.fields = {{"clone", "Name", Kind::Text, kRequired},
                   {"path", "Path", Kind::Text, kOptional, "beside the original"}};
  change.finish = [](QJsonObject& params) { params = {{"volumes", QJsonArray{params}}}; };
  return change;
}

Change exportVolume(const Names& names, const QString& volume, const QString& host) {
  return {"Export a volume",
          "Export",
          "export",
          "Export it to several hosts only if they coordinate their writes.",
          {},
          {{"volume", "Volume", Kind::Choice, kRequired, {}, {volume}, names.volumes},
           pick("hosts", "Hosts", kRequired, names.hosts, host),
           {"target", "Target", Kind::Text, kOptional, "automatic"},
           {"lun", "LUN", Kind::Number, kOptional, "the lowest that is free"},
           {"read_only", "Read-only", Kind::Flag}}};
}

Change unexport(Record entry) {
  return {"Take " + textOf(entry["volume"]) + " from " + textOf(entry["host"]),
          "Unexport",
          "unexport",
          "The host loses the disk at once.",
          {{"volume", entry["volume"]},
           {"hosts", QJsonArray{entry["host"]}},
           {"target", entry["target"]}}};
}

Change limit(const QString& key, Record hostOrVolume) {
  const QJsonValue limits = hostOrVolume["limits"];
  return {"Limit " + key + ' ' + textOf(hostOrVolume["name"]),
          "Set",
          "limit.set",
          "0 is no limit.",
          {{key, hostOrVolume["name"]}},
          {{"iops", "IOPS", Kind::Number, kRequired, {}, {textOf(limits["iops"])}},
           {"bytes_per_second",
            "Bytes per second",
            Kind::Text,
            kRequired,
            "500M",
            {exactSize(limits["bytes_per_second"].toInteger())}}}};
}

Change addHost(const Names& names) {
  return {
      "Add a host",
      "Add",
      "host.add",
      "It needs an IQN for iSER and iSCSI, or an SRP ID for SRP.",
      {},
      {nameField("node1"),
       {"iqn", "IQNs", Kind::Words, kOptional, "from the host's /etc/iscsi/initiatorname.iscsi"},
       {"srp_id", "SRP IDs", Kind::Words, kOptional, "the GUID of the host's port"},
       {"address", "Only from", Kind::Words, kOptional, "addresses or subnets; any if empty"},
       {"chap_user", "CHAP user", Kind::Text, kOptional, "none"},
       {"chap_secret", "CHAP secret", Kind::Secret},
       pick("volumes", "Volumes", kOptional, names.volumes)}};
}

Change removeHost(Record host) {
  return ofNamed("Remove", "host", "host.remove", host, "Its sessions end at once.");
}

Change allowHost(const Names& names, Record allowance) {
  const QString name = textOf(allowance["name"]);
  const QString who = (textsOf(allowance["iqn"]) + textsOf(allowance["srp_id"])).join(", ");
  const QString from = textOf(allowance["address"]);
  // A host that exists may have its LUNs already. A new one would be refused again without any.
  const bool known = names.hosts.contains(name);
  return {"Allow a refused login",
          "Allow",
          "host.allow",
          "Lets in " + (who.isEmpty() ? name : who) + (from.isEmpty() ? "" : " from " + from) +
              ". The name is only what the peer claims: make sure that the machine is yours.",
          allowance.toObject(),
          {{"name", "As host", Kind::Text, kRequired, {}, {name}},
           pick("volumes", "Volumes", !known, names.volumes)}};
}

Change addPortal() {
  return {"Add a portal",
          "Add",
          "portal.set",
          "Hosts connect to it. SRP and iSER need the address of an RDMA adapter.",
          {},
          {{"protocol", "Protocol", Kind::Choice, kRequired, {}, {}, {"iser", "srp", "iscsi"}},
           {"address", "Address", Kind::Text, kRequired, "an IP address of the daemon's machine"},
           {"port", "Port", Kind::Number, kOptional, "5555 for SRP, otherwise 3260"}}};
}

Change removePortal(Record portal) {
  Change change = ofNamed("Remove", "portal", "portal.remove", portal, "Its sessions end at once.");
  change.fixed = {
      {"protocol", portal["protocol"]}, {"address", portal["address"]}, {"port", portal["port"]}};
  return change;
}

Change clearReservations(Record reservation) {
  return {"Clear the reservations of " + textOf(reservation["volume"]),
          "Clear",
          "reservations.clear",
          "Hosts that a cluster has fenced off can then write again.",
          {{"volume", reservation["volume"]}}};
}

Change disconnect(Record session) {
  return {"Disconnect session " + textOf(session["id"]) + " of " + textOf(session["host"]),
          "Disconnect",
          "disconnect",
          kMayReturn,
          {{"session", session["id"]}}};
}

Change disconnectHost(Record host) {
  return {"Disconnect every session of " + textOf(host["name"]),
          "Disconnect",
          "disconnect",
          kMayReturn,
          {{"host", host["name"]}}};
}

Change rollBack() {
  return {"Roll back the configuration", "Roll back", "config.rollback",
          "Returns to the configuration that ran before. No store is touched."};
}

}  // namespace changes

QString describePlan(Record plan) {
  QStringList lines;
  for (const QString& warning : textsOf(plan["warnings"])) lines << "Warning: " + warning;
  for (const QJsonValue change : plan["changes"].toArray()) lines << "• " + textOf(change["text"]);
  for (const QJsonValue snapshot : plan["snapshots"].toArray()) {
    lines << "• " + textOf(snapshot["volume"]) + " to " + textOf(snapshot["path"]);
  }
  const QJsonArray sessions = plan["sessions"].toArray();
  if (lines.isEmpty()) lines << "The configuration stays as it is.";
  const QString hosts = textOf(plan["hosts"]);
  lines << "" << (hosts.isEmpty() ? "It touches no host." : "Hosts that it touches: " + hosts);
  for (const QJsonValue session : sessions) {
    lines << QString("• Session %1 of %2 (%3): %4")
                 .arg(textOf(session["session"]), textOf(session["host"]),
                      transportName(textOf(session["transport"])), textOf(session["effect"]));
  }
  for (QString& line : lines) line = plainText(line);
  return lines.join('\n');
}

}  // namespace rdmatgt::gui
