#include "gui/widgets/chart.h"

#include <QBoxLayout>
#include <QCategoryAxis>
#include <QChartView>
#include <QDateTime>
#include <QGraphicsLayout>
#include <QLineSeries>
#include <QMouseEvent>
#include <algorithm>
#include <array>
#include <cmath>

#include "gui/models/format.h"
#include "gui/widgets/parts.h"
#include "gui/widgets/theme.h"

namespace rdmatgt::gui {
namespace {

constexpr double kPointsMax = 150;
constexpr double kSpanSecondsMin = 60;
constexpr int kSampleWidth = 16;

// Lines differ in dashes as well as in colour.
QPen linePen(int line) {
  QPen pen(accentColor(line), 1.6, Qt::SolidLine, Qt::FlatCap, Qt::BevelJoin);
  if (line > 0) pen.setDashPattern({line == 1 ? 4.0 : 1.2, 1.2});
  return pen;
}

QString clockTime(double time, const char* format) {
  return QDateTime::fromSecsSinceEpoch(static_cast<qint64>(time)).toString(format);
}

QCategoryAxis* addAxis(QChart* chart, Qt::Alignment side, QFont font) {
  auto* axis = new QCategoryAxis;
  font.setPointSizeF(font.pointSizeF() * 0.9);
  axis->setLabelsFont(font);
  axis->setLabelsPosition(QCategoryAxis::AxisLabelsPositionOnValue);
  axis->setTruncateLabels(false);
  axis->setLineVisible(false);
  axis->setStartValue(-1);
  chart->addAxis(axis, side);
  return axis;
}

void clearLabels(QCategoryAxis* axis) {
  for (const QString& label : axis->categoriesLabels()) axis->remove(label);
  axis->setStartValue(-1);
}

}  // namespace

Chart::Chart(const QString& name, QStringList lines, Format format, double base)
    : m_names(std::move(lines)), m_format(format), m_base(base), m_view(new QChartView) {
  setAccessibleName(name);
  QChart* chart = m_view->chart();
  chart->legend()->hide();
  chart->setBackgroundVisible(false);
  chart->setMargins({4, 9, 4, 0});
  chart->layout()->setContentsMargins(0, 0, 0, 0);
  m_time = addAxis(chart, Qt::AlignBottom, font());
  m_value = addAxis(chart, Qt::AlignLeft, font());
  for (qsizetype line = 0; line < m_names.size(); ++line) m_lines << addLine();
  m_view->setRenderHint(QPainter::Antialiasing);
  m_view->setFocusPolicy(Qt::NoFocus);
  m_view->setMinimumSize(160, 110);
  m_view->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Ignored);
  m_view->viewport()->setMouseTracking(true);
  m_view->viewport()->installEventFilter(this);
  auto* layout = new QVBoxLayout(this);
  layout->setContentsMargins(0, fontMetrics().height() + 4, 0, 0);  // Room for the legend.
  layout->addWidget(m_view);
  followTheme();
}

QLineSeries* Chart::addLine() {
  auto* line = new QLineSeries;
  m_view->chart()->addSeries(line);
  line->attachAxis(m_time);
  line->attachAxis(m_value);
  return line;
}

void Chart::setThresholds(const QList<Threshold>& thresholds) {
  if (std::exchange(m_thresholds, thresholds) == thresholds) return;
  while (m_limits.size() < thresholds.size()) m_limits << addLine();
  for (QLineSeries* limit : m_limits) limit->clear();
  followTheme();
}

void Chart::followTheme() {
  m_view->setBackgroundBrush(palette().base());
  for (QCategoryAxis* axis : {m_time, m_value}) {
    axis->setLabelsColor(toneColor(Tone::Muted));
    axis->setGridLineColor(withAlpha(lineColor(), 170));
  }
  for (int line = 0; line < m_lines.size(); ++line) m_lines[line]->setPen(linePen(line));
  for (int index = 0; index < m_thresholds.size(); ++index) {
    const Tone tone = m_thresholds[index].tone;
    m_limits[index]->setPen(
        QPen(toneColor(tone), 1, tone == Tone::Error ? Qt::DashLine : Qt::DotLine));
  }
}

void Chart::display(const QList<Series>& series, double spanSeconds) {
  double end = 0;
  double known = 0;
  m_latest.clear();
  for (const Series& one : series) {
    if (one.points().isEmpty()) continue;
    end = std::max(end, one.points().last().x());
    known = std::max(known, end - one.points().first().x());
    m_latest << one.points().last().y();
  }
  if (end == 0) end = static_cast<double>(QDateTime::currentSecsSinceEpoch());
  // A short history fills the width.
  const double span = std::clamp(known, kSpanSecondsMin, spanSeconds);
  double highest = 0;
  for (int line = 0; line < m_lines.size(); ++line) {
    const auto points = series.value(line).peaks(end - span, std::ceil(span / kPointsMax));
    for (const QPointF& point : points) highest = std::max(highest, point.y());
    m_lines[line]->replace(points);
  }
  for (int index = 0; index < m_thresholds.size(); ++index) {
    const double value = m_thresholds[index].value;
    highest = std::max(highest, value);
    m_limits[index]->replace(QList<QPointF>{{end - span, value}, {end, value}});
  }
  setTimeRange(end - span, end);
  setTop(roundCeiling(highest, m_base));
  QStringList legend;
  for (int line = 0; line < m_lines.size(); ++line) legend << legendEntry(line);
  setAccessibleDescription(legend.join(", "));
  update(0, 0, width(), m_view->y());
}

void Chart::setTimeRange(double start, double end) {
  constexpr std::array kSteps{20.0, 30.0, 60.0, 120.0, 300.0, 600.0, 1200.0};
  const auto* step =
      std::ranges::lower_bound(kSteps.begin(), kSteps.end() - 1, (end - start) / 3.5);
  QList<double> ticks;
  // A label nearer to the end would be cut off.
  const auto last = static_cast<qint64>((end - (end - start) / 10) / *step);
  for (auto tick = static_cast<qint64>(start / *step) + 1; tick <= last; ++tick) {
    ticks << static_cast<double>(tick) * *step;
  }
  if (std::exchange(m_ticks, ticks) != ticks) {
    clearLabels(m_time);
    for (const double tick : ticks)
      m_time->append(clockTime(tick, *step < 60 ? "HH:mm:ss" : "HH:mm"), tick);
  }
  m_time->setRange(start, end);
}

void Chart::setTop(double top) {
  if (m_value->max() == top) return;
  clearLabels(m_value);
  for (const double quarter : {0, 1, 2, 3, 4}) {
    m_value->append(m_format(top * quarter / 4), top * quarter / 4);
  }
  m_value->setRange(0, top);
}

QString Chart::legendEntry(int line) const {
  const QList<QPointF> points = m_lines[line]->points();
  if (points.isEmpty() || line >= m_latest.size()) return m_names[line];
  if (!m_pointedTime) return m_names[line] + ' ' + m_format(m_latest[line]);
  const auto nearest = std::ranges::min(
      points, {}, [&](const QPointF& point) { return std::abs(point.x() - *m_pointedTime); });
  return m_names[line] + ' ' + m_format(nearest.y());
}

void Chart::paintEvent(QPaintEvent*) {
  QPainter painter(this);
  painter.setRenderHint(QPainter::Antialiasing);
  const int height = fontMetrics().height();
  int x = kGap;
  const auto entry = [&](const QPen& pen, const QString& text) {
    painter.setPen(pen);
    painter.drawLine(QLineF(x, height / 2.0, x + kSampleWidth, height / 2.0));
    x += kSampleWidth + 4;
    painter.setPen(toneColor(Tone::Plain));
    painter.drawText(QRect(x, 0, width(), height), plainText(text));
    x += fontMetrics().horizontalAdvance(text) + kGap;
  };
  for (int line = 0; line < m_lines.size(); ++line) entry(linePen(line), legendEntry(line));
  for (int index = 0; index < m_thresholds.size(); ++index) {
    entry(m_limits[index]->pen(),
          m_thresholds[index].name + ' ' + m_format(m_thresholds[index].value));
  }
  if (!m_pointedTime) return;
  painter.setPen(toneColor(Tone::Muted));
  painter.drawText(QRect(x, 0, width(), height), "at " + clockTime(*m_pointedTime, "HH:mm:ss"));
}

void Chart::changeEvent(QEvent* event) {
  if (event->type() == QEvent::PaletteChange) followTheme();
}

bool Chart::eventFilter(QObject* /*watched*/, QEvent* event) {
  if (event->type() != QEvent::MouseMove && event->type() != QEvent::Leave) return false;
  m_pointedTime.reset();
  if (event->type() == QEvent::MouseMove) {
    const QPointF position = static_cast<QMouseEvent*>(event)->position();
    if (m_view->chart()->plotArea().contains(position)) {
      m_pointedTime = m_view->chart()->mapToValue(position, m_lines.first()).x();
    }
  }
  update(0, 0, width(), m_view->y());
  return false;
}

Gauge::Gauge(const QString& name) {
  setAccessibleName(name);
  setFixedSize(150, 130);
}

void Gauge::display(double celsius, Tone tone, const QList<Threshold>& thresholds) {
  m_celsius = celsius;
  m_tone = tone;
  m_thresholds = thresholds;
  setAccessibleDescription(formatCelsius(celsius));
  update();
}

void Gauge::paintEvent(QPaintEvent*) {
  constexpr double kStart = 215;  // Degrees, anticlockwise from three o'clock.
  constexpr double kSweep = -250;
  constexpr double kRadius = 60;
  double top = std::max(100.0, m_celsius);
  for (const Threshold& threshold : m_thresholds) top = std::max(top, threshold.value + 10);
  const auto sweep = [top](double celsius) { return kSweep * std::max(0.0, celsius) / top; };

  QPainter painter(this);
  painter.setRenderHint(QPainter::Antialiasing);
  painter.translate(width() / 2.0, kRadius + 14);
  const QRectF dial(-kRadius, -kRadius, 2 * kRadius, 2 * kRadius);
  painter.setPen(QPen(lineColor(), 10, Qt::SolidLine, Qt::FlatCap));
  painter.drawArc(dial, qRound(kStart * 16), qRound(kSweep * 16));
  painter.setPen(QPen(markColor(m_tone), 10, Qt::SolidLine, Qt::FlatCap));
  painter.drawArc(dial, qRound(kStart * 16), qRound(sweep(m_celsius) * 16));
  for (const Threshold& threshold : m_thresholds) {
    const double angle = kStart + sweep(threshold.value);
    painter.setPen(QPen(toneColor(threshold.tone), 2));
    painter.drawLine(QLineF(QLineF::fromPolar(kRadius - 6, angle).p2(),
                            QLineF::fromPolar(kRadius + 11, angle).p2()));
  }
  paintToneIcon(painter, QRectF(-9, 22, 18, 18), m_tone);
  QFont large = font();
  large.setPointSizeF(large.pointSizeF() * 1.5);
  large.setBold(true);
  painter.setFont(large);
  painter.setPen(toneColor(Tone::Plain));
  painter.drawText(dial, Qt::AlignCenter, formatCelsius(std::round(m_celsius * 10) / 10));
}

}  // namespace rdmatgt::gui
