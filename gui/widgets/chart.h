#pragma once

#include <QWidget>

#include "gui/models/adapters.h"

class QCategoryAxis;
class QChartView;
class QLineSeries;

namespace rdmatgt::gui {

// Lines over time. Its legend shows the latest values, or those under the pointer.
class Chart : public QWidget {
 public:
  // `base` is 1024 for bytes.
  Chart(const QString& name, QStringList lines, Format format, double base = 1000);

  // One series for each line. It shows up to `spanSeconds` before the newest point.
  void display(const QList<Series>& series, double spanSeconds);
  void setThresholds(const QList<Threshold>& thresholds);

 protected:
  void paintEvent(QPaintEvent* event) override;
  void changeEvent(QEvent* event) override;
  bool eventFilter(QObject* watched, QEvent* event) override;

 private:
  QLineSeries* addLine();
  void followTheme();
  void setTimeRange(double start, double end);
  void setTop(double top);
  QString legendEntry(int line) const;

  QStringList m_names;
  Format m_format;
  double m_base;
  QChartView* m_view;
  QCategoryAxis* m_time;
  QCategoryAxis* m_value;
  QList<QLineSeries*> m_lines;
  QList<QLineSeries*> m_limits;
  QList<Threshold> m_thresholds;
  QList<double> m_latest;
  QList<double> m_ticks;
  std::optional<double> m_pointedTime;
};

// A dial for one temperature, with its thresholds marked.
class Gauge : public QWidget {
 public:
  explicit Gauge(const QString& name);
  void display(double celsius, Tone tone, const QList<Threshold>& thresholds);

 protected:
  void paintEvent(QPaintEvent* event) override;

 private:
  double m_celsius = 0;
  Tone m_tone = Tone::Good;
  QList<Threshold> m_thresholds;
};

}  // namespace rdmatgt::gui
