#include "gui/models/table_model.h"

#include <algorithm>
#include <limits>
#include <vector>

#include "gui/models/format.h"

namespace rdmatgt::gui {
namespace {

// Pads runs of digits, so that node2 comes before node10.
QString naturalKey(const QString& text) {
  constexpr qsizetype kDigits = 10;
  QString key;
  for (qsizetype start = 0; start < text.size();) {
    qsizetype end = start;
    while (end < text.size() && text[end].isDigit()) ++end;
    if (end == start) {
      key += text[start++].toLower();
    } else {
      key += text.mid(start, end - start).rightJustified(kDigits, '0');
      start = end;
    }
  }
  return key;
}

// Repeated keys get a suffix. Returns all keys.
QSet<QString> makeKeysUnique(Rows& rows) {
  QSet<QString> keys;
  QHash<QString, int> repeats;
  keys.reserve(rows.size());
  for (Row& row : rows) {
    while (keys.contains(row.key)) row.key += '\n' + QString::number(++repeats[row.key]);
    keys.insert(row.key);
  }
  return keys;
}

}  // namespace

TableModel::TableModel(Columns columns, QObject* parent)
    : QAbstractTableModel(parent), m_columns(std::move(columns)) {}

void TableModel::setRows(Rows rows) {
  const QSet<QString> keys = makeKeysUnique(rows);
  m_gone.clear();
  for (const Row& row : m_baseline.value_or(Rows())) {
    if (keys.contains(row.key)) continue;
    m_gone.insert(row.key);
    rows.append(row);
  }
  m_all = std::move(rows);
  show(arranged());
}

void TableModel::setFilter(const QString& words) {
  m_filter = words.split(' ', Qt::SkipEmptyParts);
  show(arranged());
}

void TableModel::setBaseline(const std::optional<Rows>& rows) {
  m_baseline = rows;
  m_before.clear();
  if (!m_baseline) return;
  makeKeysUnique(*m_baseline);
  for (const Row& row : std::as_const(*m_baseline)) m_before.insert(row.key, row);
}

void TableModel::sort(int column, Qt::SortOrder order) {
  m_sortColumn = column < m_columns.size() ? column : -1;
  m_sortOrder = order;
  show(arranged());
}

Cell TableModel::cellOf(const Row& row, int column) const {
  if (!row.cells.isEmpty()) return row.cells.value(column);
  return m_columns[column].cell ? m_columns[column].cell(row.record) : Cell();
}

void TableModel::markChange(Cell& cell, const Row& row, int column) const {
  const auto before = m_before.constFind(row.key);
  if (before == m_before.constEnd() || m_gone.contains(row.key)) {
    if (column == 0) cell.text += m_gone.contains(row.key) ? " (gone)" : " (new)";
  } else if (const QString earlier = cellOf(*before, column).text; earlier != cell.text) {
    cell.text = earlier + " → " + cell.text;
  } else {
    return;
  }
  cell.tone = Tone::Changed;
  cell.fill.reset();
}

Cell TableModel::cell(int row, int column) const {
  Cell cell = cellOf(m_shown[row], column);
  if (m_baseline) markChange(cell, m_shown[row], column);
  cell.text = plainText(cell.text);
  return cell;
}

QString TableModel::toText(const QList<int>& rows) const {
  QStringList fields;
  for (const Column& column : m_columns) fields << column.title;
  QString text = fields.join('\t') + '\n';
  for (const int row : rows) {
    for (int column = 0; column < columnCount(); ++column) fields[column] = cell(row, column).text;
    text += fields.join('\t') + '\n';
  }
  return text;
}

bool TableModel::passesFilter(const Row& row) const {
  if (m_filter.isEmpty()) return true;
  QString text;
  for (int column = 0; column < columnCount(); ++column) {
    const Column::Kind kind = m_columns[column].kind;
    if (kind == Column::Kind::Figure || kind == Column::Kind::Bar) continue;
    text += cellOf(row, column).text + ' ';
  }
  return std::ranges::all_of(
      m_filter, [&](const QString& word) { return text.contains(word, Qt::CaseInsensitive); });
}

Rows TableModel::arranged() const {
  struct Entry {
    double number;
    QString text;
    const Row* row;
  };
  std::vector<Entry> entries;
  for (const Row& row : m_all) {
    if (!passesFilter(row)) continue;
    const Cell cell = m_sortColumn < 0 ? Cell() : cellOf(row, m_sortColumn);
    entries.push_back({cell.number.value_or(std::numeric_limits<double>::lowest()),
                       cell.number ? QString() : naturalKey(cell.text), &row});
  }
  const auto less = [](const Entry& a, const Entry& b) {
    return a.number != b.number ? a.number < b.number : a.text < b.text;
  };
  std::ranges::stable_sort(entries, [&](const Entry& a, const Entry& b) {
    return m_sortOrder == Qt::AscendingOrder ? less(a, b) : less(b, a);
  });
  Rows rows;
  rows.reserve(std::ssize(entries));
  for (const Entry& entry : entries) rows.append(*entry.row);
  return rows;
}

// At most one insertion, one move and one removal, however much has changed: new rows are added at
// the end, and those that leave are moved there.
void TableModel::show(Rows next) {
  const int count = static_cast<int>(next.size());
  Rows arriving;
  std::vector<bool> stays(m_shown.size());
  for (const Row& row : std::as_const(next)) {
    if (const int index = rowOf(row.key); index >= 0) {
      stays[index] = true;
    } else {
      arriving.append(row);
    }
  }
  for (int index = 0; index < rowCount(); ++index) {
    if (!stays[index]) next.append(m_shown[index]);
  }
  if (!arriving.isEmpty()) {
    beginInsertRows({}, rowCount(), rowCount() + static_cast<int>(arriving.size()) - 1);
    for (const Row& row : std::as_const(arriving)) {
      m_position.insert(row.key, rowCount());
      m_shown.append(row);
    }
    endInsertRows();
  }
  reorder(std::move(next));
  if (count < rowCount()) {
    beginRemoveRows({}, count, rowCount() - 1);
    while (count < rowCount()) m_position.remove(m_shown.takeLast().key);
    endRemoveRows();
  }
  if (count > 0) emit dataChanged(index(0, 0), index(count - 1, columnCount() - 1));
}

void TableModel::reorder(Rows rows) {
  if (std::ranges::equal(std::as_const(rows), std::as_const(m_shown), {}, &Row::key, &Row::key)) {
    m_shown = std::move(rows);
    return;
  }
  emit layoutAboutToBeChanged({}, VerticalSortHint);
  const Rows earlier = std::exchange(m_shown, std::move(rows));
  for (int index = 0; index < rowCount(); ++index) m_position[row(index).key] = index;
  const QModelIndexList from = persistentIndexList();
  QModelIndexList to;
  for (const QModelIndex& old : from) to << index(rowOf(earlier[old.row()].key), old.column());
  changePersistentIndexList(from, to);
  emit layoutChanged({}, VerticalSortHint);
}

int TableModel::rowCount(const QModelIndex& parent) const {
  return parent.isValid() ? 0 : static_cast<int>(m_shown.size());
}

int TableModel::columnCount(const QModelIndex& parent) const {
  return parent.isValid() ? 0 : static_cast<int>(m_columns.size());
}

QVariant TableModel::data(const QModelIndex& index, int role) const {
  if (!index.isValid()) return {};
  switch (role) {
    case Qt::DisplayRole:
    case Qt::AccessibleTextRole: return cell(index.row(), index.column()).text;
    case Qt::ToolTipRole: return toolTipText(cell(index.row(), index.column()).text);
    default: return {};
  }
}

QVariant TableModel::headerData(int section, Qt::Orientation orientation, int role) const {
  if (orientation != Qt::Horizontal || section < 0 || section >= columnCount()) return {};
  if (role == Qt::DisplayRole) return m_columns[section].title;
  if (role != Qt::TextAlignmentRole) return {};
  const bool right = m_columns[section].kind == Column::Kind::Figure;
  return ((right ? Qt::AlignRight : Qt::AlignLeft) | Qt::AlignVCenter).toInt();
}

}  // namespace rdmatgt::gui
