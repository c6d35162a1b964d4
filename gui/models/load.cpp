#include "gui/models/load.h"

#include <QJsonObject>
#include <algorithm>

namespace rdmatgt::gui {
namespace {

constexpr qsizetype kBusiestMax = 20;

QString keyOf(Load::Of kind) {
  return kind == Load::Of::Session ? "session" : kind == Load::Of::Host ? "host" : "volume";
}

Cell throughputCell(Record rates) {
  if (!rates.isObject()) return textCell({});
  return figureCell(
      rates[u"read_bytes_per_second"].toDouble() + rates[u"write_bytes_per_second"].toDouble(),
      formatByteRate);
}

// Without commands there is no latency.
Cell latencyCell(Record rates) {
  return rates[u"latency_us"].toDouble() > 0 ? figureCell(rates[u"latency_us"], formatMicroseconds)
                                             : textCell({});
}

}  // namespace

void Load::update(Record statistics) {
  m_statistics = statistics;
  m_rates.clear();
}

QJsonValue Load::rates(Of kind, const QString& name) const {
  static const QJsonValue idle = QJsonObject{{"iops", 0}};
  if (!m_rates.contains(kind)) {
    auto& rates = m_rates[kind];
    const QString key = keyOf(kind);
    for (const QJsonValue row : m_statistics[key + 's'].toArray()) {
      rates.insert(textOf(row[key]), row[u"rates"]);
    }
  }
  return m_rates[kind].value(name, m_statistics[u"interval_ms"].isDouble() ? idle : QJsonValue());
}

Columns Load::columns(Of kind, const QString& key) const {
  const auto column = [=, this](const QString& title, Cell (*make)(Record)) {
    return Column{title, Column::Kind::Figure,
                  [=, this](Record record) { return make(rates(kind, textOf(record[key]))); }};
  };
  return {column("IOPS", [](Record rates) { return figureCell(rates[u"iops"], formatCount); }),
          column("Throughput", throughputCell), column("Latency", latencyCell)};
}

Rows Load::busiest(Of kind) const {
  const QString key = keyOf(kind);
  const Rows all = rowsOf(m_statistics[key + 's'], {key});
  QList<std::pair<double, qsizetype>> order;
  for (const Row& row : all)
    order.append({-row.record[u"rates"][u"iops"].toDouble(), order.size()});
  std::ranges::sort(order);
  Rows rows;
  for (const auto& [iops, index] : order.mid(0, kBusiestMax)) rows << all[index];
  return rows;
}

void addLatency(Sheet& sheet, Record rates) {
  sheet.heading("Latency");
  sheet.add("Mean", latencyCell(rates));
  const double whole = rates["latency_us"].toDouble();
  for (const QString part : {"queue", "fabric", "disk"}) {
    Cell cell = textCell({});
    if (whole > 0) {
      const double time = rates[part + "_us"].toDouble();
      cell = {
          .text = QString("%1 (%2%)").arg(formatMicroseconds(time)).arg(qRound(100 * time / whole)),
          .fill = time / whole};
    }
    sheet.add(titleOf(part), cell);
  }
}

void LoadHistory::restore(Record history) {
  *this = {};
  for (const QJsonValue point : history["points"].toArray()) add(point[u"time_ms"], point);
}

void LoadHistory::add(Record timeMs, Record rates) {
  if (!rates.isObject()) return;
  const double time = timeMs.toDouble() / 1000;
  iops[0].add(time, rates[u"read_iops"].toDouble());
  iops[1].add(time, rates[u"write_iops"].toDouble());
  throughput[0].add(time, rates[u"read_bytes_per_second"].toDouble());
  throughput[1].add(time, rates[u"write_bytes_per_second"].toDouble());
  latency[0].add(time, rates[u"latency_us"].toDouble());
  latency[1].add(time, rates[u"p99_us"].toDouble());
}

}  // namespace rdmatgt::gui
