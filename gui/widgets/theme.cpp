#include "gui/widgets/theme.h"

#include <QApplication>
#include <QPainter>
#include <QPalette>
#include <QPixmap>
#include <array>

#include "gui/widgets/flat_style.h"

namespace rdmatgt::gui {
namespace {

constexpr double kGrid = 16;  // Icons are drawn in a square of this size, and scaled.

bool isDark(const QPalette& palette) { return palette.color(QPalette::Window).lightness() < 128; }

QColor pick(QRgb light, QRgb dark) { return {isDark(QApplication::palette()) ? dark : light}; }

QPalette makePalette(bool dark) {
  const auto color = [dark](QRgb inLight, QRgb inDark) { return QColor(dark ? inDark : inLight); };
  QPalette palette(color(0xfdfdfe, 0x30353d), color(0xeff1f4, 0x22262c));
  const QColor text = color(0x1c2128, 0xe3e7ec);
  const QColor faint = color(0x858d98, 0x7d8590);
  for (const auto role :
       {QPalette::WindowText, QPalette::Text, QPalette::ButtonText, QPalette::ToolTipText}) {
    palette.setColor(role, text);
    palette.setColor(QPalette::Disabled, role, faint);
  }
  palette.setColor(QPalette::Base, color(0xffffff, 0x181b20));
  palette.setColor(QPalette::AlternateBase, color(0xf7f8fa, 0x1d2126));
  palette.setColor(QPalette::ToolTipBase, color(0xffffff, 0x363b44));
  palette.setColor(QPalette::PlaceholderText, faint);
  palette.setColor(QPalette::Highlight, color(0x1f66c7, 0x2f6fc4));
  palette.setColor(QPalette::HighlightedText, Qt::white);
  palette.setColor(QPalette::Link, color(0x1558b5, 0x74b2ff));
  return palette;
}

void enterGrid(QPainter& painter, const QRectF& square) {
  painter.save();
  painter.setRenderHint(QPainter::Antialiasing);
  painter.translate(square.topLeft());
  painter.scale(square.width() / kGrid, square.height() / kGrid);
}

QPen roundPen(const QColor& color, double width) {
  return {color, width, Qt::SolidLine, Qt::RoundCap, Qt::RoundJoin};
}

}  // namespace

void applyTheme(Theme theme) {
  static const bool systemIsDark = [] {
    const bool dark = isDark(QApplication::palette());
    QApplication::setStyle(makeFlatStyle());
    return dark;
  }();
  QApplication::setPalette(
      makePalette(theme == Theme::System ? systemIsDark : theme == Theme::Dark));
}

QColor toneColor(Tone tone) {
  switch (tone) {
    case Tone::Muted: return pick(0x5f6873, 0x9aa3ae);
    case Tone::Good: return pick(0x1a7f37, 0x56c271);
    case Tone::Warning: return pick(0x9a6200, 0xe8b03c);
    case Tone::Error: return pick(0xc9252d, 0xff7b72);
    case Tone::Changed: return pick(0x7a3fc4, 0xcfa6ff);
    default: return QApplication::palette().color(QPalette::Text);
  }
}

QColor markColor(Tone tone) {
  return tone == Tone::Warning ? pick(0xe39400, 0xe8b03c) : toneColor(tone);
}

QColor accentColor(int series) {
  const std::array colors{pick(0x1f66c7, 0x5ea3ff), pick(0xd1620a, 0xffa14f),
                          pick(0x11867a, 0x45c7b8)};
  return colors[series % colors.size()];
}

QColor lineColor() { return pick(0xd7dbe0, 0x373d46); }

QColor withAlpha(QColor color, int alpha) {
  color.setAlpha(alpha);
  return color;
}

void paintPanel(QPainter& painter, const QRect& rect, const QColor& fill, const QColor& line) {
  // Only the corners need antialiasing, which is slow over a large area.
  painter.fillRect(rect.adjusted(1, 1, -1, -1), fill);
  painter.setRenderHint(QPainter::Antialiasing);
  painter.setPen(line);
  painter.drawRoundedRect(QRectF(rect).adjusted(0.5, 0.5, -0.5, -0.5), 3, 3);
}

bool hasIcon(Tone tone) {
  return tone == Tone::Good || tone == Tone::Warning || tone == Tone::Error;
}

void paintToneIcon(QPainter& painter, const QRectF& square, Tone tone) {
  enterGrid(painter, square);
  painter.setPen(roundPen(markColor(tone), 1.5));
  painter.setBrush(markColor(tone));
  if (tone == Tone::Warning) {
    painter.drawPolygon(QPolygonF({{8, 1.8}, {15, 14}, {1, 14}}));
  } else if (tone == Tone::Error) {
    painter.drawRoundedRect(QRectF(2, 2, 12, 12), 2, 2);
  } else {
    painter.drawEllipse(QPointF(8, 8), 6.3, 6.3);
  }
  painter.setPen(roundPen(QApplication::palette().color(QPalette::Base), 1.7));
  if (tone == Tone::Good) {
    painter.drawPolyline(QPolygonF({{4.8, 8.2}, {7.1, 10.5}, {11.2, 5.8}}));
  } else if (tone == Tone::Error) {
    painter.drawLines({QLineF(5.4, 5.4, 10.6, 10.6), QLineF(10.6, 5.4, 5.4, 10.6)});
  } else if (tone == Tone::Warning) {
    painter.drawLines({QLineF(8, 6, 8, 9.4), QLineF(8, 12.1, 8, 12.2)});
  } else {
    painter.drawLines({QLineF(8, 4.6, 8, 4.7), QLineF(8, 7.6, 8, 11.4)});
  }
  painter.restore();
}

void paintSymbol(QPainter& painter, const QRectF& square, Symbol symbol, const QColor& color) {
  enterGrid(painter, square);
  painter.setPen(roundPen(color, 1.3));
  painter.setBrush(Qt::NoBrush);
  switch (symbol) {
    case Symbol::Overview:
      painter.drawPolyline(QPolygonF({{1, 9}, {4, 9}, {6.5, 3}, {9.5, 13}, {12, 7}, {15, 7}}));
      break;
    case Symbol::Sessions:
      painter.drawLines(
          {QLineF(2, 5, 14, 5), QLineF(11, 2, 14, 5), QLineF(2, 11, 14, 11), QLineF(2, 11, 5, 14)});
      break;
    case Symbol::Queues:
      painter.drawRoundedRect(QRectF(1, 4, 14, 8), 1, 1);
      for (const double x : {4.0, 6.5, 9.0}) painter.drawLine(QLineF(x, 4, x, 12));
      break;
    case Symbol::Adapters:
      painter.drawLine(QLineF(1.5, 2, 1.5, 14));
      painter.drawRects(QList<QRectF>{{1.5, 3.5, 13, 7.5}, {8, 6, 3.5, 2.5}, {5, 11, 7, 2}});
      break;
    case Symbol::Storage:
      painter.drawEllipse(QRectF(2.5, 1.5, 11, 4.5));
      painter.drawLines({QLineF(2.5, 4, 2.5, 12), QLineF(13.5, 4, 13.5, 12)});
      for (const double y : {5.7, 10.0}) painter.drawArc(QRectF(2.5, y, 11, 4.5), 0, -180 * 16);
      break;
    case Symbol::Events:
      painter.drawEllipse(QPointF(8, 8), 6.3, 6.3);
      painter.drawPolyline(QPolygonF({{8, 4.5}, {8, 8}, {10.5, 9.7}}));
      break;
  }
  painter.restore();
}

QIcon applicationIcon() {
  QPixmap pixmap(128, 128);
  pixmap.fill(Qt::transparent);
  QPainter painter(&pixmap);
  painter.setRenderHint(QPainter::Antialiasing);
  painter.setPen(Qt::NoPen);
  painter.setBrush(QColor(0x1f66c7));
  painter.drawRoundedRect(pixmap.rect(), 24, 24);
  paintSymbol(painter, QRectF(20, 20, 88, 88), Symbol::Storage, Qt::white);
  painter.end();
  return {pixmap};
}

}  // namespace rdmatgt::gui
