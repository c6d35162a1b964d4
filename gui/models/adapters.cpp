#include "gui/models/adapters.h"

#include <QJsonObject>
#include <algorithm>

namespace rdmatgt::gui {
namespace {

constexpr double kOldMs = 15000;

QString ageNote(Record reading) {
  const double ageMs = reading["age_ms"].toDouble();
  return ageMs > kOldMs ? " (" + formatSeconds(ageMs / 1000) + " ago)" : "";
}

bool isKnown(Record reading) {
  return !reading["value"].isNull() && !reading["value"].isUndefined();
}

// The value with its age once that matters, or the reason why there is none.
Cell readingCell(Record reading, const QString& unit = {}) {
  if (!isKnown(reading)) return textCell("unavailable: " + textOf(reading["reason"]), Tone::Muted);
  return textCell(textOf(reading["value"]) + unit + ageNote(reading));
}

Cell pcieCell(Record pcie, const QString& now, const QString& most, const QString& unit) {
  Cell cell = readingCell(pcie[now], unit);
  if (!isKnown(pcie[now]) || !isKnown(pcie[most])) return cell;
  cell.text += " of " + textOf(pcie[most]["value"]);
  if (isKnown(pcie["slot_" + most]))
    cell.text += " (slot: " + textOf(pcie["slot_" + most]["value"]) + ')';
  const bool full = pcie[now]["value"].toDouble() >= pcie[most]["value"].toDouble();
  cell.tone = full ? Tone::Good : Tone::Warning;
  return cell;
}

void addPort(Sheet& sheet, Record port) {
  sheet.heading("Port " + textOf(port["port"]));
  Cell state = readingCell(port["state"]);
  if (isKnown(port["state"]))
    state.tone = port["state"]["value"] == "ACTIVE" ? Tone::Good : Tone::Warning;
  if (isKnown(port["physical_state"])) state.text += ", " + textOf(port["physical_state"]["value"]);
  sheet.add("State", state);
  sheet.add("Rate", readingCell(port["rate_gbps"], " Gb/s"));
  sheet.add("Link layer", readingCell(port["link_layer"]));
  sheet.add("Interface", port["netdev"]);
  if (port["link_layer"]["value"] != "Ethernet") sheet.add("LID", readingCell(port["lid"]));
  sheet.add("Cable module", readingCell(port["module_celsius"], " °C"));
}

void addLocks(Sheet& sheet, Record resources) {
  if (!resources.isObject()) return;
  sheet.heading("Chip locks");
  if (!isKnown(resources)) return sheet.add("Holders", readingCell(resources));
  for (const QJsonValue lock : resources["value"]["locks"].toArray()) {
    const QString holders = textsOf(lock["holders"]).join("; ");
    sheet.add(textOf(lock["name"]),
              textCell((holders.isEmpty() ? "free" : "held by " + holders) + ageNote(resources)));
  }
  const bool watched = resources["value"]["thermal_monitoring"].toBool();
  sheet.add("Thermal monitor", watched ? textCell("initialised", Tone::Good)
                                       : textCell("not initialised", Tone::Warning));
}

int rankOf(const Row& row) {
  if (row.record[u"rising"].toBool()) return 0;
  const bool counted = row.record[u"value"].toDouble() > 0;
  if (row.record[u"error"].toBool()) return counted ? 1 : 3;
  return counted ? 2 : 4;
}

}  // namespace

QList<Sensor> sensorsOf(Record adapter, double now) {
  QList<Sensor> sensors;
  for (const QJsonValue record : adapter["sensors"].toArray()) {
    Sensor sensor{.label = textOf(record["label"])};
    const QJsonValue reading = record["celsius"];
    const QString alarm = record["alarm"].toString();
    if (!isKnown(reading)) {
      sensor.verdict = readingCell(reading).text;
    } else {
      sensor.celsius = reading["value"].toDouble();
      sensor.tone = alarm == "none"       ? Tone::Good
                    : alarm == "critical" ? Tone::Error
                                          : Tone::Warning;
      sensor.verdict = (alarm == "none" ? "no alarm" : alarm + " alarm") + ageNote(reading);
    }
    for (const auto& [key, tone] : {std::pair("high", Tone::Warning), {"critical", Tone::Error}}) {
      if (record[key].isDouble())
        sensor.thresholds.append({titleOf(key), record[key].toDouble(), tone});
    }
    for (const QJsonValue point : record["history"].toArray()) {
      sensor.history.add(now - point[0].toDouble() / 1000, point[1].toDouble());
    }
    if (sensor.celsius)
      sensor.history.add(now - reading["age_ms"].toDouble() / 1000 + 0.001, *sensor.celsius);
    sensors << sensor;
  }
  return sensors;
}

QString adapterTitle(Record adapter) {
  QStringList parts{textOf(adapter["name"]), textOf(adapter["driver"]),
                    textOf(adapter["pci_address"])};
  parts.removeAll(QString());
  return parts.join("  ·  ");
}

Cell adapterProblems(Record adapter) {
  QStringList lines;
  QStringList fixes;
  Tone tone = Tone::Muted;
  for (const QJsonValue problem : adapter["problems"].toArray()) {
    tone = std::max(tone, toneOf(problem["severity"]));
    lines << textOf(problem["message"]);
    if (const QString fix = textOf(problem["fix"]); !fix.isEmpty()) fixes << "Fix: " + fix;
  }
  fixes.removeDuplicates();
  return {.text = (lines + fixes).join('\n'), .tone = tone};
}

Rows identitySheet(Record adapter) {
  Sheet sheet;
  sheet.heading("Firmware");
  sheet.add("Running", readingCell(adapter["firmware"]));
  const QJsonValue parts = adapter["firmware_parts"];
  if (!isKnown(parts)) sheet.add("Parts", readingCell(parts));
  for (const QJsonValue part : parts["value"].toArray()) {
    const QString running = textOf(part["running"]);
    sheet.add(textOf(part["name"]),
              part["pending"].toBool()
                  ? textCell(running + "; " + textOf(part["stored"]) + " is pending", Tone::Warning)
                  : textCell(running));
  }
  sheet.heading("PCIe link");
  sheet.add("Speed", pcieCell(adapter["pcie"], "speed_gts", "speed_max_gts", " GT/s"));
  sheet.add("Width", pcieCell(adapter["pcie"], "width", "width_max", " lanes"));
  sheet.heading("Identity");
  for (const QString key : {"model", "board", "serial", "guid"})
    sheet.add(titleOf(key), readingCell(adapter[key]));
  return sheet.rows();
}

Rows linkSheet(Record adapter) {
  Sheet sheet;
  for (const QJsonValue port : adapter["ports"].toArray()) addPort(sheet, port);

  addLocks(sheet, adapter["chip_resources"]);
  return sheet.rows();
}

Columns counterColumns() {
  const auto name = [](Record counter) {
    const bool rising = counter[u"rising"].toBool();
    return textCell(textOf(counter[u"name"]) + (rising ? " (rising)" : ""),
                    rising ? Tone::Warning : Tone::Plain);
  };
  const auto figure = [](const QString& key) {
    return [key](Record counter) {
      return figureCell(counter[key], counter[u"unit"] == "bytes" ? formatBytes : formatShort);
    };
  };
  return {{"Counter", Column::Kind::Wide, name},
          valueColumn("Port", "port"),
          {"Total", Column::Kind::Figure, figure("value")},
          {"Per s", Column::Kind::Figure, figure("per_second")}};
}

Rows counterRows(Record adapter) {
  Rows rows;
  for (const QJsonValue port : adapter["ports"].toArray()) {
    for (const QJsonValue item : port["counters"].toArray()) {
      QJsonObject counter = item.toObject();
      counter["port"] = port["port"];
      rows.append({textOf(port["port"]) + '/' + textOf(item["name"]), counter});
    }
  }
  std::ranges::stable_sort(rows, {}, rankOf);
  return rows;
}

}  // namespace rdmatgt::gui
