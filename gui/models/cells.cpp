#include "gui/models/cells.h"

namespace rdmatgt::gui {
namespace {

constexpr double kNearlyFull = 0.9;

Column pathColumn(const QString& title, Column::Kind kind, const QString& path,
                  std::function<Cell(Record)> make) {
  return {title, kind, [keys = path.split('.'), make = std::move(make)](QJsonValue value) {
            for (const QString& key : keys) value = value[key];
            return make(value);
          }};
}

}  // namespace

Cell textCell(const QString& text, Tone tone) {
  if (text.isEmpty()) return {.text = QStringLiteral("–"), .tone = Tone::Muted};
  return {.text = text, .tone = tone};
}

Cell valueCell(Record value) {
  Cell cell = textCell(textOf(value));
  if (value.isDouble()) cell.number = value.toDouble();
  return cell;
}

Cell figureCell(Record value, Format format) {
  if (!value.isDouble()) return textCell({});
  return {.text = format(value.toDouble()), .number = value.toDouble()};
}

Cell linkCell(Link::Kind kind, Record name) {
  Cell cell = valueCell(name);
  cell.link = {kind, textOf(name)};
  return cell;
}

Cell linkCell(const Link& link, const QString& text) {
  Cell cell = textCell(text);
  if (!text.isEmpty()) cell.link = link;
  return cell;
}

Cell occupancyCell(Record used, Record size) {
  if (!used.isDouble() || size.toDouble() <= 0) return textCell({});
  const double share = used.toDouble() / size.toDouble();
  return {.text = formatCount(used.toDouble()) + " of " + formatCount(size.toDouble()),
          .number = share,
          .tone = share >= kNearlyFull ? Tone::Warning : Tone::Plain,
          .fill = share};
}

Tone toneOf(Record severity) {
  if (severity == "error") return Tone::Error;
  if (severity == "warning") return Tone::Warning;
  return severity == "ok" ? Tone::Good : Tone::Muted;
}

Cell severityCell(Record severity) {
  const Tone tone = toneOf(severity);
  return {.text = titleOf(severity.toString()), .number = static_cast<int>(tone), .tone = tone};
}

Column valueColumn(const QString& title, const QString& path, Column::Kind kind) {
  return pathColumn(title, kind, path, valueCell);
}

Column figureColumn(const QString& title, const QString& path, Format format) {
  return pathColumn(title, Column::Kind::Figure, path,
                    [format](Record value) { return figureCell(value, format); });
}

Column linkColumn(const QString& title, const QString& path, Link::Kind kind) {
  return pathColumn(title, Column::Kind::Text, path,
                    [kind](Record value) { return linkCell(kind, value); });
}

Rows rowsOf(Record array, const QStringList& keys) {
  Rows rows;
  for (const QJsonValue record : array.toArray()) {
    QStringList parts;
    for (const QString& key : keys) parts << textOf(record[key]);
    rows.append({parts.join('/'), record});
  }
  return rows;
}

Columns Sheet::columns() { return {{"Name"}, {"Value", Column::Kind::Wide}}; }

void Sheet::heading(const QString& title) {
  m_heading = title;
  const Cell blank{.tone = Tone::Heading};
  m_rows.append({title, {}, {textCell(title, Tone::Heading), blank, blank}});
}

void Sheet::add(const QString& name, const Cell& value, const std::optional<Cell>& second) {
  m_rows.append({m_heading + '/' + name, {}, {textCell(name, Tone::Muted), value}});
  if (second) m_rows.last().cells << *second;
}

void Sheet::addKeys(Record object, std::initializer_list<const char*> keys) {
  for (const QString key : keys) {
    if (key.endsWith("_us")) {
      add(titleOf(key.chopped(3)), figureCell(object[key], formatMicroseconds));
    } else if (key.endsWith("_bytes")) {
      add(titleOf(key.chopped(6)), figureCell(object[key], formatBytes));
    } else {
      add(titleOf(key), object[key]);
    }
  }
}

void Sheet::addPairs(Record pairs) {
  for (const QJsonValue pair : pairs.toArray()) add(textOf(pair[0]), pair[1]);
}

}  // namespace rdmatgt::gui
