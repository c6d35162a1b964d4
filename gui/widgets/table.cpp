#include "gui/widgets/table.h"

#include <QAbstractItemDelegate>
#include <QClipboard>
#include <QContextMenuEvent>
#include <QGuiApplication>
#include <QHeaderView>
#include <QMenu>
#include <QPainter>
#include <QScopedValueRollback>
#include <QScrollBar>
#include <QSettings>
#include <algorithm>
#include <numeric>

#include "gui/widgets/theme.h"

namespace rdmatgt::gui {
namespace {

constexpr int kPadding = 8;
constexpr int kIconSize = 14;
constexpr int kIconRoom = kIconSize + 5;
constexpr int kSortArrowRoom = 18;
constexpr int kColumnCharsMax = 42;
constexpr int kWideCharsMin = 14;
constexpr int kBarCharsMin = 17;
constexpr int kMeasuredRows = 40;

class CellPainter : public QAbstractItemDelegate {
 public:
  explicit CellPainter(TableModel* model) : QAbstractItemDelegate(model), m_model(model) {}

  QSize sizeHint(const QStyleOptionViewItem& option, const QModelIndex& index) const override {
    return option.fontMetrics.size(0, index.data().toString()) + QSize(2 * kPadding + kIconRoom, 0);
  }

  void paint(QPainter* painter, const QStyleOptionViewItem& option,
             const QModelIndex& index) const override {
    const Cell cell = m_model->cell(index.row(), index.column());
    paintBackground(*painter, option, cell);
    QRect room = option.rect.adjusted(kPadding, 0, -kPadding, 0);
    if (cell.fill) {
      paintBar(*painter, option.rect.adjusted(4, 3, -4, -3), cell);
      room.translate(2, 0);
    }
    if (hasIcon(cell.tone)) {
      const QRect square(room.left(), room.center().y() - kIconSize / 2 + 1, kIconSize, kIconSize);
      paintToneIcon(*painter, square, cell.tone);
      room.adjust(kIconRoom, 0, 0, 0);
    }
    QFont font = option.font;
    font.setBold(cell.tone == Tone::Heading);
    font.setUnderline(cell.link && option.state.testFlag(QStyle::State_MouseOver));
    painter->setFont(font);
    painter->setPen(cell.link ? option.palette.link().color() : toneColor(cell.tone));
    const bool right = m_model->columns()[index.column()].kind == Column::Kind::Figure;
    if (room.height() > 2 * option.fontMetrics.height()) {
      return painter->drawText(room, Qt::AlignVCenter | Qt::TextWordWrap, cell.text);
    }
    const Qt::Alignment alignment = (right ? Qt::AlignRight : Qt::AlignLeft) | Qt::AlignVCenter;
    painter->drawText(room, static_cast<int>(alignment),
                      QFontMetrics(font).elidedText(cell.text, Qt::ElideRight, room.width()));
  }

 private:
  static void paintBackground(QPainter& painter, const QStyleOptionViewItem& option,
                              const Cell& cell) {
    if (cell.tone == Tone::Heading) painter.fillRect(option.rect, option.palette.window());
    if (cell.tone == Tone::Changed) {
      painter.fillRect(option.rect, withAlpha(toneColor(cell.tone), 30));
    }
    if (option.state.testFlag(QStyle::State_Selected)) {
      painter.fillRect(option.rect, withAlpha(accentColor(), 48));
    }
    if (option.state.testFlag(QStyle::State_HasFocus)) {
      painter.fillRect(option.rect.adjusted(0, option.rect.height() - 1, 0, 0), accentColor());
    }
  }

  static void paintBar(QPainter& painter, QRect track, const Cell& cell) {
    painter.fillRect(track, withAlpha(lineColor(), 110));
    const double fill = std::clamp(*cell.fill, 0.0, 1.0);
    track.setWidth(std::max(fill > 0 ? 2 : 0, qRound(track.width() * fill)));
    const QColor color = hasIcon(cell.tone) ? markColor(cell.tone) : accentColor();
    painter.fillRect(track, withAlpha(color, hasIcon(cell.tone) ? 50 : 90));
  }

  TableModel* m_model;
};

QString describe(const Link& link) {
  switch (link.kind) {
    case Link::Kind::Host: return "host";
    case Link::Kind::Volume: return "volume";
    case Link::Kind::Portal: return "portal";
    case Link::Kind::SessionsOfHost: return "sessions";
    case Link::Kind::Session: return "session";
    case Link::Kind::Refusal: return "refusal";
    case Link::Kind::Qp: return "QP";
    case Link::Kind::Cq: return "CQ";
    case Link::Kind::Srq: return "SRQ";
    default: return "adapter";
  }
}

}  // namespace

Table::Table(const QString& name, Columns columns, std::function<void(const Link&)> follow)
    : m_model(new TableModel(std::move(columns), this)),
      m_follow(std::move(follow)),
      m_needed(m_model->columnCount()) {
  setAccessibleName(name);
  QTableView::setModel(m_model);
  setItemDelegate(new CellPainter(m_model));
  setSelectionBehavior(SelectRows);
  // With single selection Qt selects the neighbour of a row that leaves, and the next action would
  // hit that one.
  setSelectionMode(ExtendedSelection);
  setHorizontalScrollMode(ScrollPerPixel);
  setVerticalScrollMode(ScrollPerItem);
  setFrameShape(NoFrame);
  setShowGrid(false);
  setAlternatingRowColors(true);
  setTabKeyNavigation(false);
  setMouseTracking(true);
  viewport()->setAttribute(Qt::WA_Hover);
  verticalHeader()->hide();
  verticalHeader()->setMinimumSectionSize(0);
  verticalHeader()->setDefaultSectionSize(fontMetrics().height() + 9);
  horizontalHeader()->setHighlightSections(false);
  horizontalHeader()->setSectionsClickable(false);

  m_chosenWidths = QSettings().value(setting("widths")).toMap();
  connect(horizontalHeader(), &QHeaderView::sectionResized, this,
          [this](int column, int, int width) {
            if (m_fitting) return;
            m_chosenWidths[m_model->columns()[column].title] = width;
            QSettings().setValue(setting("widths"), m_chosenWidths);
          });
}

QString Table::setting(const QString& name) const {
  return "tables/" + accessibleName() + '/' + name;
}

void Table::sortFirstBy(int column, Qt::SortOrder order) {
  const QSettings settings;
  const bool descending =
      settings.value(setting("descending"), order == Qt::DescendingOrder).toBool();
  horizontalHeader()->setSectionsClickable(true);
  horizontalHeader()->setSortIndicator(settings.value(setting("sort"), column).toInt(),
                                       descending ? Qt::DescendingOrder : Qt::AscendingOrder);
  setSortingEnabled(true);
  connect(horizontalHeader(), &QHeaderView::sortIndicatorChanged, this,
          [this](int chosen, Qt::SortOrder chosenOrder) {
            fitColumns();
            QSettings().setValue(setting("sort"), chosen);
            QSettings().setValue(setting("descending"), chosenOrder == Qt::DescendingOrder);
          });
}

void Table::setRows(Rows rows) {
  {
    const QScopedValueRollback updating(m_updating, true);
    const int top = verticalScrollBar()->value();
    const bool holds = m_holdsTopRow && top > 0 && top < m_model->rowCount();
    const QString topKey = holds ? m_model->row(top).key : QString();
    setAutoScroll(false);  // Or the view would chase its current row.
    m_model->setRows(std::move(rows));
    setAutoScroll(true);
    if (holds && m_model->rowOf(topKey) >= 0) {
      updateGeometries();
      verticalScrollBar()->setValue(m_model->rowOf(topKey));
    }
    if (!m_wanted.isEmpty() && select(m_wanted)) m_wanted.clear();
    if (m_model->rowCount() > 0 && std::exchange(m_selectsFirst, false) &&
        !selectionModel()->hasSelection()) {
      selectRow(0);
    }
  }
  measureColumns();
  fitColumns();
  if (onSelection) onSelection();
}

void Table::setFilter(const QString& words) {
  m_model->setFilter(words);
  measureColumns();
  fitColumns();
  viewport()->update();
  if (onSelection) onSelection();
}

void Table::setEmptyText(const QString& text) {
  m_emptyText = text;
  viewport()->update();
}

void Table::hideTitles() { horizontalHeader()->hide(); }

Row Table::selected() const {
  int row = -1;
  for (const QItemSelectionRange& range : selectionModel()->selection()) {
    if (range.height() != 1 || (row >= 0 && row != range.top())) return {};
    row = range.top();
  }
  return row < 0 ? Row() : m_model->row(row);
}

void Table::reveal(const QString& key) {
  if (m_model->rowOf(key) < 0 && onFilterInTheWay) onFilterInTheWay();
  m_selectsFirst = false;
  m_wanted.clear();
  if (!select(key)) {
    clearSelection();
    m_wanted = key;
  }
  setFocus();
}

bool Table::select(const QString& key) {
  const int row = m_model->rowOf(key);
  if (row < 0) return false;
  const QModelIndex index = m_model->index(row, 0);
  selectionModel()->setCurrentIndex(
      index, QItemSelectionModel::ClearAndSelect | QItemSelectionModel::Rows);
  scrollTo(index);
  return true;
}

void Table::selectionChanged(const QItemSelection& added, const QItemSelection& removed) {
  QTableView::selectionChanged(added, removed);
  if (m_updating) return;
  if (!added.isEmpty()) m_wanted.clear();  // The user has chosen another.
  if (onSelection) onSelection();
}

// Qt's own fitting measures every cell. This measures the longer texts in view.
void Table::measureColumns() {
  const int first = verticalScrollBar()->value();
  const int last = std::min(m_model->rowCount(), first + kMeasuredRows);
  const int charWidth = fontMetrics().averageCharWidth();
  QFont boldFont = font();
  boldFont.setBold(true);
  const QFontMetrics bold(boldFont);
  for (int column = 0; column < m_model->columnCount(); ++column) {
    qsizetype longest = 0;
    int text = 0;
    bool icon = false;
    for (int row = first; row < last; ++row) {
      const Cell cell = m_model->cell(row, column);
      icon = icon || hasIcon(cell.tone);
      if (cell.tone == Tone::Heading) text = std::max(text, bold.horizontalAdvance(cell.text));
      longest = std::max(longest, cell.text.size());
      if (cell.text.size() + 2 < longest || text > kColumnCharsMax * charWidth) continue;
      text = std::max(text, fontMetrics().horizontalAdvance(cell.text));
    }
    const int width = std::min(text + 2, kColumnCharsMax * charWidth) + (icon ? kIconRoom : 0);
    m_needed[column] = std::max(m_needed[column], width + 2 * kPadding);
  }
}

void Table::fitColumns() {
  const QScopedValueRollback fitting(m_fitting, true);
  const int charWidth = fontMetrics().averageCharWidth();
  QList<int> widths;
  QList<int> wide;
  for (const Column& column : m_model->columns()) {
    const int index = static_cast<int>(widths.size());
    int width = fontMetrics().horizontalAdvance(column.title) + 2 * kPadding + 2;
    if (isSortingEnabled() && horizontalHeader()->sortIndicatorSection() == index)
      width += kSortArrowRoom;
    if (m_chosenWidths.contains(column.title)) {
      width = m_chosenWidths[column.title].toInt();
    } else if (column.kind == Column::Kind::Wide) {
      width = std::max(width, kWideCharsMin * charWidth);
      wide << index;
    } else {
      const int least = column.kind == Column::Kind::Bar ? kBarCharsMin * charWidth : 0;
      width = std::max({width, least, m_needed[index]});
    }
    widths << width;
  }
  if (wide.isEmpty()) {
    for (int index = 0; index < widths.size(); ++index) {
      if (!m_chosenWidths.contains(m_model->columns()[index].title)) wide << index;
    }
  }
  int spare = std::max(0, viewport()->width() - std::accumulate(widths.begin(), widths.end(), 0));
  for (int left = static_cast<int>(wide.size()); const int index : wide) {
    const int share = spare / left--;
    widths[index] += share;
    spare -= share;
  }
  for (int index = 0; index < widths.size(); ++index) setColumnWidth(index, widths[index]);
  if (horizontalHeader()->isHidden()) wrapValues();
}

void Table::wrapValues() {
  const int last = m_model->columnCount() - 1;
  const int line = fontMetrics().lineSpacing();
  for (int row = 0; row < std::min(m_model->rowCount(), kMeasuredRows); ++row) {
    const Cell cell = m_model->cell(row, last);
    const QRect room(0, 0, columnWidth(last) - 2 * kPadding - (hasIcon(cell.tone) ? kIconRoom : 0),
                     0);
    const int lines = fontMetrics().boundingRect(room, Qt::TextWordWrap, cell.text).height() / line;
    setRowHeight(row, verticalHeader()->defaultSectionSize() + std::max(0, lines - 1) * line);
  }
}

void Table::resizeEvent(QResizeEvent* event) {
  QTableView::resizeEvent(event);
  fitColumns();
}

void Table::paintEvent(QPaintEvent* event) {
  QTableView::paintEvent(event);
  if (m_model->rowCount() > 0) return;
  QPainter painter(viewport());
  painter.setPen(toneColor(Tone::Muted));
  painter.drawText(viewport()->rect().adjusted(16, 0, -16, 0), Qt::AlignCenter | Qt::TextWordWrap,
                   m_model->unfilteredCount() > 0 ? "Nothing matches the filter." : m_emptyText);
}

// Only the text is the link. The rest of its cell selects the row.
Link Table::linkAt(const QPoint& position) const {
  const QModelIndex index = indexAt(position);
  if (!index.isValid()) return {};
  const Cell cell = m_model->cell(index.row(), index.column());
  const int end = visualRect(index).left() + kPadding + (hasIcon(cell.tone) ? kIconRoom : 0) +
                  fontMetrics().horizontalAdvance(cell.text);
  return position.x() <= end ? cell.link : Link();
}

void Table::mouseMoveEvent(QMouseEvent* event) {
  viewport()->setCursor(linkAt(event->pos()) ? Qt::PointingHandCursor : Qt::ArrowCursor);
  QTableView::mouseMoveEvent(event);
}

void Table::mousePressEvent(QMouseEvent* event) {
  const bool plain = event->button() == Qt::LeftButton && event->modifiers() == Qt::NoModifier;
  m_pressed = plain ? linkAt(event->pos()) : Link();
  m_pressedAt = event->pos();
  QTableView::mousePressEvent(event);
}

void Table::mouseReleaseEvent(QMouseEvent* event) {
  QTableView::mouseReleaseEvent(event);
  // The link that was pressed, even if an update has moved its row since.
  const Link link = std::exchange(m_pressed, {});
  if (link && (event->pos() - m_pressedAt).manhattanLength() < kPadding) m_follow(link);
}

void Table::keyPressEvent(QKeyEvent* event) {
  const QModelIndex current = currentIndex();
  if (event->matches(QKeySequence::Copy)) return copyRows();
  if (current.isValid() && (event->key() == Qt::Key_Return || event->key() == Qt::Key_Enter)) {
    // The current cell's link, or the next one in its row.
    for (int step = 0; step < m_model->columnCount(); ++step) {
      const int column = (current.column() + step) % m_model->columnCount();
      if (const Link link = m_model->cell(current.row(), column).link) return m_follow(link);
    }
  }
  QTableView::keyPressEvent(event);
}

void Table::copyRows() const {
  QList<int> rows;
  const bool all = !selectionModel()->hasSelection();
  for (int row = 0; row < m_model->rowCount(); ++row) {
    if (all || selectionModel()->isSelected(m_model->index(row, 0))) rows << row;
  }
  QGuiApplication::clipboard()->setText(m_model->toText(rows));
}

void Table::contextMenuEvent(QContextMenuEvent* event) {
  auto* menu = new QMenu(this);
  menu->setAttribute(Qt::WA_DeleteOnClose);
  menu->setToolTipsVisible(true);
  menu->addActions(actions());
  menu->addSeparator();
  if (const QModelIndex current = currentIndex(); current.isValid()) {
    for (int column = 0; column < m_model->columnCount(); ++column) {
      const Cell cell = m_model->cell(current.row(), column);
      if (!cell.link) continue;
      const QString label = fontMetrics().elidedText(cell.text, Qt::ElideRight, 300);
      menu->addAction("Go to " + describe(cell.link) + ": " + QString(label).replace('&', "&&"),
                      this, [this, link = cell.link] { m_follow(link); });
    }
    menu->addSeparator();
    menu->addAction("Copy cell", this, [text = current.data().toString()] {
      QGuiApplication::clipboard()->setText(text);
    });
  }
  menu->addAction("Copy rows", this, [this] { copyRows(); });
  menu->addAction("Fit columns", this, [this] {
    m_chosenWidths.clear();
    m_needed.fill(0);
    QSettings().remove(setting("widths"));
    measureColumns();
    fitColumns();
  });
  menu->popup(event->globalPos());
}

}  // namespace rdmatgt::gui
