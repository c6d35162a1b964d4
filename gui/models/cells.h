#pragma once

#include <QJsonArray>
#include <initializer_list>

#include "gui/models/cell.h"
#include "gui/models/format.h"

// The common ways from the API's JSON to cells, columns and rows.
namespace rdmatgt::gui {

using Format = QString (*)(double);
using Record = const QJsonValue&;

// What is missing shows as a dash, never as 0.
Cell textCell(const QString& text, Tone tone = Tone::Plain);
Cell valueCell(Record value);
Cell figureCell(Record value, Format format);
Cell linkCell(Link::Kind kind, Record name);
Cell linkCell(const Link& link, const QString& text);
// "used of size". It warns from 90% on.
Cell occupancyCell(Record used, Record size);
Cell severityCell(Record severity);
Tone toneOf(Record severity);

// `path` leads through nested objects, as in "daemon.send_queue.size".
Column valueColumn(const QString& title, const QString& path,
                   Column::Kind kind = Column::Kind::Text);
Column figureColumn(const QString& title, const QString& path, Format format = formatCount);
Column linkColumn(const QString& title, const QString& path, Link::Kind kind);

// The key of a row is the record's values for `keys`, joined by slashes.
Rows rowsOf(Record array, const QStringList& keys);

// Names and values, under headings.
class Sheet {
 public:
  static Columns columns();

  void heading(const QString& title);
  void add(const QString& name, const Cell& value, const std::optional<Cell>& second = {});
  void add(const QString& name, Record value) { add(name, valueCell(value)); }
  // Each key's ending gives its unit, and the rest its title.
  void addKeys(Record object, std::initializer_list<const char*> keys);
  // From [[name, value], ...].
  void addPairs(Record pairs);
  const Rows& rows() const { return m_rows; }

 private:
  Rows m_rows;
  QString m_heading;
};

}  // namespace rdmatgt::gui
