#include "gui/widgets/timeline.h"

#include <QMouseEvent>
#include <QPainter>
#include <algorithm>

#include "gui/widgets/parts.h"
#include "gui/widgets/theme.h"

namespace rdmatgt::gui {
namespace {

constexpr int kLanes = 3;
constexpr double kSpanSecondsMin = 10;

int laneOf(Tone tone) { return tone == Tone::Error ? 0 : tone == Tone::Warning ? 1 : 2; }

}  // namespace

Timeline::Timeline(std::function<void(const QString&)> pick) : m_pick(std::move(pick)) {
  setAccessibleName("Timeline");
  setCursor(Qt::PointingHandCursor);
  setFixedHeight((kLanes + 1) * (fontMetrics().height() + 4) + kGap);
}

void Timeline::display(QList<EventMark> marks, const QString& selectedKey) {
  m_marks = std::move(marks);
  m_selectedKey = selectedKey;
  if (!m_marks.isEmpty()) {
    const auto [first, last] = std::ranges::minmax(m_marks, {}, &EventMark::time);
    m_end = last.time;
    m_start = std::min(first.time, m_end - kSpanSecondsMin);
  }
  update();
}

QRectF Timeline::plot() const {
  const int left = fontMetrics().horizontalAdvance("Warning") + 3 * kGap;
  return QRectF(rect()).adjusted(left, kGap / 2.0, -2 * kGap, -fontMetrics().height() - kGap);
}

QPointF Timeline::placeOf(const EventMark& mark) const {
  const QRectF area = plot();
  return {area.left() + area.width() * (mark.time - m_start) / (m_end - m_start),
          area.top() + area.height() * (laneOf(mark.tone) + 0.5) / kLanes};
}

void Timeline::paintEvent(QPaintEvent*) {
  QPainter painter(this);
  const QRectF area = plot();
  const double laneHeight = area.height() / kLanes;
  for (double y = area.top(); const char* name : {"Error", "Warning", "Info"}) {
    painter.fillRect(QRectF(area.left(), qRound(y + laneHeight / 2), area.width(), 1), lineColor());
    painter.setPen(toneColor(Tone::Muted));
    painter.drawText(QRectF(kGap, y, area.left(), laneHeight), Qt::AlignVCenter, name);
    y += laneHeight;
  }
  if (m_marks.isEmpty()) return;
  const QRectF axis(area.left(), area.bottom() + 2, area.width(), fontMetrics().height());
  painter.drawText(axis, Qt::AlignLeft, formatTime(m_start));
  painter.drawText(axis, Qt::AlignHCenter, formatTime((m_start + m_end) / 2));
  painter.drawText(axis, Qt::AlignRight, formatTime(m_end));
  for (const EventMark& mark : std::as_const(m_marks)) {
    const QPoint place = placeOf(mark).toPoint();
    painter.fillRect(place.x() - 1, place.y() - 5, 3, 11,
                     hasIcon(mark.tone) ? markColor(mark.tone) : accentColor());
    if (mark.key != m_selectedKey) continue;
    painter.setPen(toneColor(Tone::Plain));
    painter.drawRect(place.x() - 4, place.y() - 8, 8, 16);
  }
}

void Timeline::mousePressEvent(QMouseEvent* event) {
  if (m_marks.isEmpty()) return;
  const auto distance = [&](const EventMark& mark) {
    return (placeOf(mark) - event->position()).manhattanLength();
  };
  m_pick(std::ranges::min(m_marks, {}, distance).key);
}

}  // namespace rdmatgt::gui
