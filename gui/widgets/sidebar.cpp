#include "gui/widgets/sidebar.h"

#include <QAbstractItemDelegate>
#include <QPainter>

namespace rdmatgt::gui {
namespace {

constexpr int kSymbolRole = Qt::UserRole;
constexpr int kAlertRole = Qt::UserRole + 1;

class EntryPainter : public QAbstractItemDelegate {
 public:
  using QAbstractItemDelegate::QAbstractItemDelegate;

  QSize sizeHint(const QStyleOptionViewItem& option, const QModelIndex& /*index*/) const override {
    return {0, option.fontMetrics.height() + 24};
  }

  void paint(QPainter* painter, const QStyleOptionViewItem& option,
             const QModelIndex& index) const override {
    const QRect rect = option.rect;
    const bool current = option.state.testFlag(QStyle::State_Selected);
    if (current || option.state.testFlag(QStyle::State_MouseOver)) {
      const bool focused = option.state.testFlag(QStyle::State_HasFocus);
      painter->fillRect(rect, withAlpha(accentColor(), focused ? 56 : current ? 36 : 16));
    }
    if (current) painter->fillRect(QRect(rect.topLeft(), QSize(3, rect.height())), accentColor());
    const int middle = rect.center().y();
    paintSymbol(*painter, QRectF(14, middle - 8, 18, 18),
                static_cast<Symbol>(index.data(kSymbolRole).toInt()),
                current ? accentColor() : toneColor(Tone::Muted));
    QFont font = option.font;
    font.setBold(current);
    painter->setFont(font);
    painter->setPen(toneColor(Tone::Plain));
    painter->drawText(rect.adjusted(42, 0, 0, 0), Qt::AlignVCenter, index.data().toString());
    if (const auto alert = static_cast<Tone>(index.data(kAlertRole).toInt()); hasIcon(alert)) {
      paintToneIcon(*painter, QRectF(rect.right() - 21, middle - 6, 14, 14), alert);
    }
  }
};

}  // namespace

Sidebar::Sidebar() {
  setAccessibleName("Pages");
  setItemDelegate(new EntryPainter(this));
  setFrameShape(NoFrame);
  setFixedWidth(fontMetrics().horizontalAdvance("Overview") + 84);
  viewport()->setAttribute(Qt::WA_Hover);
}

void Sidebar::addPage(const QString& title, Symbol symbol) {
  auto* item = new QListWidgetItem(title, this);
  item->setData(kSymbolRole, static_cast<int>(symbol));
  item->setToolTip(QString("Ctrl+%1").arg(count()));
}

void Sidebar::setAlert(int page, Tone tone) {
  item(page)->setData(kAlertRole, static_cast<int>(tone));
  item(page)->setData(Qt::AccessibleDescriptionRole, hasIcon(tone) ? "has problems" : "");
}

}  // namespace rdmatgt::gui
