#pragma once

#include <QAbstractTableModel>
#include <QHash>
#include <QSet>

#include "gui/models/cell.h"

namespace rdmatgt::gui {

// A table that is replaced whole at each update. Rows are matched by key and the model is never
// reset, so views keep their selection. It sorts and filters by itself: a proxy would ask for every
// cell again after each update.
class TableModel : public QAbstractTableModel {
 public:
  explicit TableModel(Columns columns, QObject* parent = nullptr);

  void setRows(Rows rows);
  // Keeps the rows that hold every word.
  void setFilter(const QString& words);
  // Marks what differs from these earlier rows, from the next setRows() on.
  void setBaseline(const std::optional<Rows>& rows);

  const Columns& columns() const { return m_columns; }
  const Row& row(int index) const { return m_shown[index]; }
  int rowOf(const QString& key) const { return m_position.value(key, -1); }
  Row baselineOf(const QString& key) const { return m_before.value(key); }
  int unfilteredCount() const { return static_cast<int>(m_all.size()); }
  // Its text is safe to show: control characters are spelt out.
  Cell cell(int row, int column) const;
  // With a line of titles, and tabs between the cells.
  QString toText(const QList<int>& rows) const;

  int rowCount(const QModelIndex& parent = {}) const override;
  int columnCount(const QModelIndex& parent = {}) const override;
  QVariant data(const QModelIndex& index, int role) const override;
  QVariant headerData(int section, Qt::Orientation orientation, int role) const override;
  // Column -1 is the order of setRows().
  void sort(int column, Qt::SortOrder order) override;

 private:
  Cell cellOf(const Row& row, int column) const;
  void markChange(Cell& cell, const Row& row, int column) const;
  bool passesFilter(const Row& row) const;
  Rows arranged() const;
  void show(Rows next);
  void reorder(Rows rows);

  Columns m_columns;
  Rows m_all;
  Rows m_shown;
  QHash<QString, int> m_position;  // In m_shown.
  QStringList m_filter;
  int m_sortColumn = -1;
  Qt::SortOrder m_sortOrder = Qt::AscendingOrder;
  std::optional<Rows> m_baseline;
  QHash<QString, Row> m_before;
  QSet<QString> m_gone;
};

}  // namespace rdmatgt::gui
