#include "gui/widgets/flat_style.h"

#include <QPainter>
#include <QProxyStyle>
#include <QStyleOption>
#include <algorithm>

#include "gui/widgets/theme.h"

namespace rdmatgt::gui {
namespace {

void paintControl(QPainter& painter, const QStyleOption& option, const QColor& fill, bool marked) {
  painter.save();
  painter.setRenderHint(QPainter::Antialiasing);
  painter.setPen(marked ? accentColor() : withAlpha(toneColor(Tone::Muted), 110));
  painter.setBrush(fill);
  painter.drawRoundedRect(QRectF(option.rect).adjusted(0.5, 0.5, -0.5, -0.5), 4, 4);
  painter.restore();
}

void paintButton(QPainter& painter, const QStyleOption& option) {
  const auto is = [&](QStyle::StateFlag flag) { return option.state.testFlag(flag); };
  const auto* button = qstyleoption_cast<const QStyleOptionButton*>(&option);
  const bool isDefault =
      button != nullptr && button->features.testFlag(QStyleOptionButton::DefaultButton);
  const bool down = is(QStyle::State_Sunken) || is(QStyle::State_On);
  QColor fill = option.palette.button().color();
  if (!is(QStyle::State_Enabled)) return paintControl(painter, option, Qt::transparent, false);
  if (down || is(QStyle::State_MouseOver)) fill = withAlpha(accentColor(), down ? 70 : 24);
  paintControl(painter, option, fill, down || isDefault || is(QStyle::State_HasFocus));
}

void paintLineBelow(QPainter& painter, const QRect& rect, int width, const QColor& color) {
  painter.fillRect(rect.left(), rect.bottom() + 1 - width, rect.width(), width, color);
}

class FlatStyle final : public QProxyStyle {
 public:
  FlatStyle() : QProxyStyle("Fusion") {}

  void drawPrimitive(PrimitiveElement element, const QStyleOption* option, QPainter* painter,
                     const QWidget* widget) const override {
    switch (element) {
      case PE_PanelButtonCommand: return paintButton(*painter, *option);
      case PE_FrameLineEdit:
        return paintControl(*painter, *option, Qt::transparent,
                            option->state.testFlag(State_HasFocus));
      case PE_IndicatorCheckBox:
        QProxyStyle::drawPrimitive(element, option, painter, widget);
        painter->setPen(withAlpha(toneColor(Tone::Muted), 150));
        return painter->drawRect(option->rect.adjusted(0, 0, -1, -1));
      case PE_FrameTabWidget:
        return paintPanel(*painter, option->rect, option->palette.base().color(), lineColor());
      case PE_PanelItemViewRow: {
        // Tables tint their selection themselves, so that links and states keep their colours.
        QStyleOptionViewItem row = *qstyleoption_cast<const QStyleOptionViewItem*>(option);
        row.state.setFlag(State_Selected, false);
        return QProxyStyle::drawPrimitive(element, &row, painter, widget);
      }
      default: return QProxyStyle::drawPrimitive(element, option, painter, widget);
    }
  }

  void drawControl(ControlElement element, const QStyleOption* option, QPainter* painter,
                   const QWidget* widget) const override {
    switch (element) {
      case CE_Splitter: return;
      case CE_HeaderSection:
        painter->fillRect(option->rect, option->palette.base());
        painter->fillRect(option->rect.right(), option->rect.top() + 6, 1,
                          option->rect.height() - 12, lineColor());
        return paintLineBelow(*painter, option->rect, 1, lineColor());
      case CE_HeaderLabel: {
        QStyleOptionHeader header = *qstyleoption_cast<const QStyleOptionHeader*>(option);
        header.rect.adjust(6, 0, -6, 0);  // In line with the cells' text.
        header.palette.setColor(QPalette::ButtonText, toneColor(Tone::Muted));
        return QProxyStyle::drawControl(element, &header, painter, widget);
      }
      case CE_TabBarTabShape:
        if (option->state.testAnyFlags(State_Selected | State_MouseOver)) {
          const bool current = option->state.testFlag(State_Selected);
          paintLineBelow(*painter, option->rect.adjusted(4, 0, -4, 0), 3,
                         current ? accentColor() : lineColor());
        }
        return;
      default: return QProxyStyle::drawControl(element, option, painter, widget);
    }
  }

  void drawComplexControl(ComplexControl control, const QStyleOptionComplex* option,
                          QPainter* painter, const QWidget* widget) const override {
    if (control != CC_ScrollBar)
      return QProxyStyle::drawComplexControl(control, option, painter, widget);
    painter->fillRect(option->rect, option->palette.base());
    painter->save();
    painter->setRenderHint(QPainter::Antialiasing);
    painter->setPen(Qt::NoPen);
    painter->setBrush(
        withAlpha(toneColor(Tone::Muted), option->state.testFlag(State_MouseOver) ? 190 : 110));
    painter->drawRoundedRect(
        subControlRect(control, option, SC_ScrollBarSlider, widget).adjusted(3, 3, -3, -3), 3, 3);
    painter->restore();
  }

  QRect subElementRect(SubElement element, const QStyleOption* option,
                       const QWidget* widget) const override {
    QRect rect = QProxyStyle::subElementRect(element, option, widget);

    if (element == SE_LineEditContents) rect.adjust(4, 0, 0, 0);
    return rect;
  }

  QSize sizeFromContents(ContentsType type, const QStyleOption* option, const QSize& contents,
                         const QWidget* widget) const override {
    const QSize size = QProxyStyle::sizeFromContents(type, option, contents, widget);
    switch (type) {
      case CT_PushButton: return {std::max(size.width(), contents.width() + 24), size.height() + 4};
      case CT_ItemViewItem:
      case CT_HeaderSection: return size + QSize(0, 6);
      case CT_ComboBox:
      case CT_LineEdit:
      case CT_TabBarTab: return size + QSize(4, 4);
      default: return size;
    }
  }

  int styleHint(StyleHint hint, const QStyleOption* option, const QWidget* widget,
                QStyleHintReturn* more) const override {
    return hint == SH_DialogButtonBox_ButtonsHaveIcons
               ? 0
               : QProxyStyle::styleHint(hint, option, widget, more);
  }

  int pixelMetric(PixelMetric metric, const QStyleOption* option,
                  const QWidget* widget) const override {
    if (metric == PM_TabBarTabShiftVertical) return 0;
    return metric == PM_ScrollBarExtent ? 12 : QProxyStyle::pixelMetric(metric, option, widget);
  }
};

}  // namespace

QStyle* makeFlatStyle() { return new FlatStyle; }

}  // namespace rdmatgt::gui
