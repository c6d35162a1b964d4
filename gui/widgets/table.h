#pragma once

#include <QTableView>

#include "gui/models/table_model.h"

namespace rdmatgt::gui {

// The view of a TableModel: it sorts, copies, follows links and remembers its layout.
class Table : public QTableView {
 public:
  // `name` is for screen readers and for the settings.
  Table(const QString& name, Columns columns, std::function<void(const Link&)> follow);

  TableModel& rows() const { return *m_model; }
  void setRows(Rows rows);
  void setFilter(const QString& words);
  // Shown in place of rows.
  void setEmptyText(const QString& text);
  // For a sheet of names and values. Long values then wrap.
  void hideTitles();
  // Lets the user sort. The order given holds until they do.
  void sortFirstBy(int column, Qt::SortOrder order = Qt::AscendingOrder);
  // For a log: while scrolled, the same rows stay in view as new ones arrive above them.
  void holdTopRow() { m_holdsTopRow = true; }

  // The selected row, or an empty one unless exactly one is.
  Row selected() const;
  // Selects the row now, or once it is there.
  void reveal(const QString& key);
  // Selects the first row of the next update that has any, unless one is selected.
  void selectFirstOnce() { m_selectsFirst = true; }

  // After a change of the selection, the rows or the filter.
  std::function<void()> onSelection;
  // When the filter has to give way to reveal().
  std::function<void()> onFilterInTheWay;

 protected:
  void paintEvent(QPaintEvent* event) override;
  void resizeEvent(QResizeEvent* event) override;
  void keyPressEvent(QKeyEvent* event) override;
  void mouseMoveEvent(QMouseEvent* event) override;
  void mousePressEvent(QMouseEvent* event) override;
  void mouseReleaseEvent(QMouseEvent* event) override;
  void contextMenuEvent(QContextMenuEvent* event) override;
  void selectionChanged(const QItemSelection& added, const QItemSelection& removed) override;

 private:
  QString setting(const QString& name) const;
  Link linkAt(const QPoint& position) const;
  bool select(const QString& key);
  void copyRows() const;
  void measureColumns();
  void fitColumns();
  void wrapValues();

  TableModel* m_model;
  std::function<void(const Link&)> m_follow;
  QString m_emptyText;
  QString m_wanted;
  Link m_pressed;
  QPoint m_pressedAt;
  QList<int> m_needed;         // Widths. They only grow, so that columns do not jitter.
  QVariantMap m_chosenWidths;  // By title.
  bool m_updating = false;
  bool m_fitting = false;
  bool m_holdsTopRow = false;
  bool m_selectsFirst = false;
};

}  // namespace rdmatgt::gui
