#include "gui/models/series.h"

#include <algorithm>
#include <cmath>

namespace rdmatgt::gui {

void Series::add(double time, double value) {
  if (!m_points.isEmpty() && time <= m_points.last().x()) return;
  m_points.append({time, value});
  while (m_points.first().x() < time - kSpanSeconds) m_points.removeFirst();
}

QList<QPointF> Series::peaks(double start, double step) const {
  QList<QPointF> kept;
  for (const QPointF& point : m_points) {
    if (point.x() < start) continue;
    // Steps are counted from the epoch, so that the line keeps its shape as it moves.
    if (kept.isEmpty() || std::floor(kept.last().x() / step) != std::floor(point.x() / step)) {
      kept.append(point);
    } else if (point.y() > kept.last().y()) {
      kept.last() = point;
    }
  }
  return kept;
}

double roundCeiling(double value, double base) {
  for (double unit = 1; std::isfinite(unit); unit *= base) {
    for (const double factor : {1, 2, 4, 6, 8, 12, 20, 40, 60, 80, 120, 200, 400, 600, 800}) {
      if (factor * unit >= std::max(value, 4.0)) return factor * unit;
    }
  }
  return value;
}

}  // namespace rdmatgt::gui
