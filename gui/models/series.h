#pragma once

#include <QList>
#include <QPointF>

namespace rdmatgt::gui {

// Values over the last hour. x is seconds since the epoch.
class Series {
 public:
  static constexpr double kSpanSeconds = 3600;

  // Ignores a point that is not the newest.
  void add(double time, double value);
  void clear() { m_points.clear(); }
  const QList<QPointF>& points() const { return m_points; }
  // The points from `start` on, at most one for each `step` seconds. That one is the highest,
  // because a mean would hide the spike that the reader is looking for.
  QList<QPointF> peaks(double start, double step) const;

 private:
  QList<QPointF> m_points;
};

// The lowest round number that is at least `value` and has round quarters. `base` is 1000 or 1024.
double roundCeiling(double value, double base);

}  // namespace rdmatgt::gui
