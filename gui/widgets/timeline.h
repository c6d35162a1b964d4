#pragma once

#include <QWidget>

#include "gui/models/events.h"

namespace rdmatgt::gui {

// Events over time, in one lane for each severity. A click picks the nearest.
class Timeline : public QWidget {
 public:
  explicit Timeline(std::function<void(const QString& key)> pick);
  void display(QList<EventMark> marks, const QString& selectedKey);

 protected:
  void paintEvent(QPaintEvent* event) override;
  void mousePressEvent(QMouseEvent* event) override;

 private:
  QRectF plot() const;
  QPointF placeOf(const EventMark& mark) const;

  std::function<void(const QString&)> m_pick;
  QList<EventMark> m_marks;
  QString m_selectedKey;
  double m_start = 0;
  double m_end = 0;
};

}  // namespace rdmatgt::gui
