#pragma once

#include <QHash>

#include "gui/models/cells.h"
#include "gui/models/series.h"

// Who does how much I/O, now and over the last hour.
namespace rdmatgt::gui {

// The latest result of `statistics`.
class Load {
 public:
  enum class Of { Session, Host, Volume };

  void update(Record statistics);
  const QJsonValue& statistics() const { return m_statistics; }
  // An object that has had no I/O has rates of 0. Before the first update there are none.
  QJsonValue rates(Of kind, const QString& name) const;
  // IOPS, throughput and latency of the object that `key` of each record names.
  Columns columns(Of kind, const QString& key) const;
  Rows busiest(Of kind) const;

 private:
  QJsonValue m_statistics;
  mutable QHash<Of, QHash<QString, QJsonValue>> m_rates;  // Each is filled when it is first needed.
};

// The mean latency, and a bar for each of queue, fabric and disk.
void addLatency(Sheet& sheet, Record rates);

struct LoadHistory {
  // From the result of `statistics.history`.
  void restore(Record history);
  void add(Record timeMs, Record rates);

  QList<Series> iops = QList<Series>(2);        // Read and write.
  QList<Series> throughput = QList<Series>(2);  // Read and write.
  QList<Series> latency = QList<Series>(2);     // Mean and 99th percentile.
};

}  // namespace rdmatgt::gui
