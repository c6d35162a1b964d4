#pragma once

#include "gui/models/cells.h"
#include "gui/models/series.h"

namespace rdmatgt::gui {

struct Threshold {
  bool operator==(const Threshold&) const = default;

  QString name;
  double value = 0;
  Tone tone = Tone::Warning;
};

struct Sensor {
  QString label;
  std::optional<double> celsius;
  Tone tone = Tone::Good;
  QString verdict;  // The alarm in words, or why there is no reading.
  QList<Threshold> thresholds;
  Series history;
};

// `now` is in seconds since the epoch.
QList<Sensor> sensorsOf(Record adapter, double now);
QString adapterTitle(Record adapter);
// Its problems, one on each line, with the tone of the worst.
Cell adapterProblems(Record adapter);
// Firmware, the PCIe link and identity.
Rows identitySheet(Record adapter);
// The ports, and hfi1's locks.
Rows linkSheet(Record adapter);
Columns counterColumns();
// Rising error counters come first, then errors that have occurred, then traffic.
Rows counterRows(Record adapter);

}  // namespace rdmatgt::gui
