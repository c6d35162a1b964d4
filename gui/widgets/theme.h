#pragma once

#include <QColor>
#include <QIcon>
#include <QRectF>

#include "gui/models/cell.h"

class QPainter;

namespace rdmatgt::gui {

enum class Theme { System, Light, Dark };

void applyTheme(Theme theme);

// These follow the theme, so ask for them when painting.
QColor toneColor(Tone tone);
QColor markColor(Tone tone);  // For shapes, which may be lighter than text.
QColor accentColor(int series = 0);
QColor lineColor();
QColor withAlpha(QColor color, int alpha);

void paintPanel(QPainter& painter, const QRect& rect, const QColor& fill, const QColor& line);
bool hasIcon(Tone tone);
void paintToneIcon(QPainter& painter, const QRectF& square, Tone tone);

enum class Symbol { Overview, Sessions, Queues, Adapters, Storage, Events };

void paintSymbol(QPainter& painter, const QRectF& square, Symbol symbol, const QColor& color);
QIcon applicationIcon();

}  // namespace rdmatgt::gui
