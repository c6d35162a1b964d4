#include "gui/models/storage.h"

#include <QJsonObject>

namespace rdmatgt::gui {
namespace {

using Kind = Column::Kind;

Cell limitsCell(Record record) {
  const QJsonValue limits = record[u"limits"];
  QStringList parts;
  if (const double iops = limits[u"iops"].toDouble(); iops > 0)
    parts << formatCount(iops) + " IOPS";
  if (const double rate = limits[u"bytes_per_second"].toDouble(); rate > 0)
    parts << formatByteRate(rate);
  return textCell(parts.join(", "));
}

Cell volumeStateCell(Record volume) {
  if (!textOf(volume[u"sync_failure"]).isEmpty()) return textCell("sync failed", Tone::Error);
  if (volume[u"stalled"].toBool()) return textCell("stalled", Tone::Error);
  return textCell(textOf(volume[u"state"]), volume[u"online"].toBool() ? Tone::Good : Tone::Error);
}

// The other ends of its exports.
Column exportedColumn(const QString& title, const QString& key, Link::Kind link) {
  return {title, Kind::Wide, [=](Record record) {
            const QJsonArray exports = record[u"exports"].toArray();
            if (exports.size() > 4) return textCell(counted(exports.size(), "export"));
            QStringList names;
            for (const QJsonValue entry : exports) names << entry[key].toString();
            names.removeDuplicates();
            return names.size() == 1 ? linkCell(link, names.first()) : textCell(names.join(", "));
          }};
}

StorageKind listed(const QString& title, Link::Kind link, const QString& emptyText,
                   const Columns& columns, const QString& key = "name") {
  const QString method = title.toLower();
  return {title,     method,  link,
          emptyText, columns, [=](Record result) { return rowsOf(result[method], {key}); }};
}

StorageKind volumes(const Load& load) {
  return listed("Volumes", Link::Kind::Volume, "There are no volumes yet.",
                Columns{valueColumn("Volume", "name"),
                        {"State", Kind::Text, volumeStateCell},
                        figureColumn("Size", "size_bytes", formatBytes),
                        valueColumn("Path", "path", Kind::Wide),
                        exportedColumn("Exported to", "host", Link::Kind::Host),
                        {"Limits", Kind::Text, limitsCell}} +
                    load.columns(Load::Of::Volume, "name"));
}

StorageKind hosts(const Load& load) {
  const auto names = [](Record host) {
    return textCell((textsOf(host[u"iqn"]) + textsOf(host[u"srp_id"])).join(", "));
  };
  const auto sessions = [](Record host) {
    const int count = host[u"sessions"].toInt();
    Cell cell{.text = counted(count, "session"), .number = count, .tone = Tone::Muted};
    if (count > 0) cell.link = {Link::Kind::SessionsOfHost, host[u"name"].toString()};
    return cell;
  };
  return listed("Hosts", Link::Kind::Host, "There are no hosts yet.",
                Columns{valueColumn("Host", "name"),
                        {"IQNs and SRP IDs", Kind::Wide, names},
                        {"Connected", Kind::Text, sessions},
                        exportedColumn("Volumes", "volume", Link::Kind::Volume),
                        {"Limits", Kind::Text, limitsCell}} +
                    load.columns(Load::Of::Host, "name"));
}

Rows allExports(Record result) {
  Rows rows;
  for (const QJsonValue volume : result["volumes"].toArray()) rows += exportRows(volume);
  return rows;
}

StorageKind snapshots() {
  const auto time = [](Record snapshot) {
    return figureCell(snapshot[u"time_ms"].toDouble() / 1000, formatTime);
  };
  return listed("Snapshots", Link::Kind::None, "No snapshot has been taken.",
                {{"Taken", Kind::Text, time},
                 linkColumn("Volume", "volume", Link::Kind::Volume),
                 figureColumn("Size", "size_bytes", formatBytes),
                 valueColumn("Path", "path", Kind::Wide)},
                "path");
}

// One row for each registration, and one for a RESERVE.
Rows reservationRows(Record result) {
  Rows rows;
  for (const QJsonValue reservation : result["reservations"].toArray()) {
    const QString volume = textOf(reservation["volume"]);
    if (const QString by = textOf(reservation["reserved_by"]); !by.isEmpty()) {
      rows.append(
          {volume, QJsonObject{{"volume", volume}, {"holds", "RESERVE"}, {"initiator", by}}});
    }
    for (Row& row : rowsOf(reservation["registrations"], {"initiator", "relative_port"})) {
      QJsonObject record = row.record.toObject();
      record["volume"] = volume;
      record["persistent"] = reservation["persistent"];
      if (row.record["holder"].toBool()) record["holds"] = reservation["type"];
      rows.append({volume + '/' + row.key, record});
    }
  }
  return rows;
}

StorageKind reservations() {
  return {"Reservations",
          "reservations",
          Link::Kind::None,
          "No host has a reservation or a registration.",
          {linkColumn("Volume", "volume", Link::Kind::Volume),
           linkColumn("Host", "host", Link::Kind::Host), valueColumn("Key", "key"),
           valueColumn("Holds", "holds"), valueColumn("APTPL", "persistent"),
           linkColumn("Portal", "portal", Link::Kind::Portal),
           valueColumn("Initiator", "initiator", Kind::Wide)},
          reservationRows};
}

StorageKind portals() {
  const auto state = [](Record portal) {
    return portal[u"listening"].toBool() ? textCell("listening", Tone::Good)
                                         : textCell(textOf(portal[u"problem"]), Tone::Error);
  };
  return listed("Portals", Link::Kind::Portal, "There are no portals yet.",
                {valueColumn("Portal", "name"),
                 linkColumn("Adapter", "device", Link::Kind::Adapter),
                 valueColumn("ALUA group", "alua_group"),
                 valueColumn("ALUA state", "alua_state"),
                 {"State", Kind::Wide, state}});
}

}  // namespace

QList<StorageKind> storageKinds(const Load& load) {
  return {volumes(load),
          hosts(load),
          {"Exports", "volumes", Link::Kind::None, "No volume is exported.", exportColumns(),
           allExports},
          snapshots(),
          reservations(),
          portals()};
}

Rows volumeSheet(Record volume, const Load& load) {
  if (!volume.isObject()) return {};
  Sheet sheet;
  for (const QString key : {"problem", "sync_failure", "fix"}) {
    const QString text = textOf(volume[key]);
    if (!text.isEmpty())
      sheet.add(titleOf(key), textCell(text, key == "fix" ? Tone::Plain : Tone::Error));
  }
  addLatency(sheet, load.rates(Load::Of::Volume, textOf(volume["name"])));
  sheet.heading("Store");
  sheet.addKeys(volume, {"path", "free_bytes", "block_bytes", "thin", "write_cache", "read_only",
                         "wwn", "serial"});
  return sheet.rows();
}

Rows hostSheet(Record host, const Load& load) {
  if (!host.isObject()) return {};
  Sheet sheet;
  addLatency(sheet, load.rates(Load::Of::Host, textOf(host["name"])));
  sheet.heading("May log in as");
  sheet.addKeys(host, {"iqn", "srp_id"});
  sheet.add("From",
            textCell(host["address"][0].isString() ? textOf(host["address"]) : "any address"));
  sheet.addKeys(host, {"chap_user", "mutual_chap_user"});
  return sheet.rows();
}

Columns exportColumns() {
  const auto access = [](Record entry) {
    return textCell(entry[u"read_only"].toBool() ? "read-only" : "read and write");
  };
  return {linkColumn("Volume", "volume", Link::Kind::Volume),
          linkColumn("Host", "host", Link::Kind::Host),
          valueColumn("Target", "target"),
          valueColumn("LUN", "lun"),
          {"Access", Kind::Text, access}};
}

Rows exportRows(Record volumeOrHost) {
  return rowsOf(volumeOrHost[u"exports"], {"target", "lun", "host"});
}

QList<bool> setupProgress(Record status, Record volumes) {
  const auto any = [&](const char* key) { return status["counts"][key].toInt() > 0; };
  // Until the volumes are known, a target stands for an export.
  bool exported = !volumes.isObject() && any("targets");
  for (const QJsonValue volume : volumes["volumes"].toArray())
    exported = exported || volume[u"exports"][0].isObject();
  return {status["portals"][0].isObject(), any("volumes"), any("hosts"), exported, any("sessions")};
}

QString describeLoginLines(Record help) {
  QStringList lines;
  for (const QJsonValue section : help["sections"].toArray()) {
    lines << "# " + textOf(section["title"]) << textsOf(section["lines"]) << "";
  }
  return lines.join('\n');
}

QStringList namesOf(Record result, const QString& list) {
  QStringList names;
  for (const QJsonValue item : result[list].toArray()) names << item[u"name"].toString();
  return names;
}

}  // namespace rdmatgt::gui
