#pragma once

#include <QJsonValue>
#include <QList>
#include <QString>
#include <functional>
#include <optional>

namespace rdmatgt::gui {

// An object that some page can show.
struct Link {
  enum class Kind {
    None,
    Host,
    Volume,
    Portal,
    SessionsOfHost,
    Session,
    Refusal,
    Qp,
    Cq,
    Srq,
    Adapter
  };

  explicit operator bool() const { return kind != Kind::None && !id.isEmpty(); }
  bool operator==(const Link&) const = default;

  Kind kind = Kind::None;
  QString id;
};

// Good, Warning and Error each have an icon of their own, so that colour is never the only signal.
enum class Tone { Plain, Muted, Good, Warning, Error, Changed, Heading };

struct Cell {
  QString text;
  std::optional<double> number;  // Sorts in place of the text.
  Tone tone = Tone::Plain;
  std::optional<double> fill;  // A bar behind the text, from 0 to 1.
  Link link;
};

struct Column {
  enum class Kind {
    Text,
    Wide,    // Takes the width that the others leave.
    Figure,  // Aligned right, and passed over by the filter.
    Bar,
  };

  QString title;
  Kind kind = Kind::Text;
  std::function<Cell(const QJsonValue& record)> cell;
};

// Either its columns make the cells from the record, when they are needed, or it brings them.
struct Row {
  QString key;  // The same object has the same key in every update.
  QJsonValue record;
  QList<Cell> cells;
};

using Columns = QList<Column>;
using Rows = QList<Row>;

}  // namespace rdmatgt::gui
