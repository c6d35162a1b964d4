#include "gui/models/events.h"

namespace rdmatgt::gui {
namespace {

enum Place { Time, Severity };

// What the event is about, beside its host.
Cell objectCell(Record event) {
  if (event[u"kind"] == "adapter") {
    return linkCell(Link::Kind::Adapter, event[u"message"].toString().section(": ", 0, 0));
  }
  if (event[u"kind"] == "refusal") {
    const QString who = event[u"initiator"].toString(event[u"address"].toString());
    return linkCell({Link::Kind::Refusal, who}, "login");
  }
  return linkCell(Link::Kind::Volume, event[u"volume"]);
}

}  // namespace

Columns EventLog::columns() {
  return {{"Time"}, {"Severity"}, {"Kind"}, {"Host"}, {"Object"}, {"Message", Column::Kind::Wide}};
}

bool EventLog::append(Record result) {
  const qint64 before = m_lastId;
  for (const QJsonValue event : result["events"].toArray()) {
    const qint64 id = event[u"id"].toInteger();
    if (id <= m_lastId) continue;
    m_lastId = id;
    // An event never changes, so its cells are made once.
    m_rows.append({QString::number(id),
                   event,
                   {{.text = formatTime(event[u"time_ms"].toDouble() / 1000), .number = id},
                    severityCell(event[u"severity"]),
                    valueCell(event[u"kind"]),
                    linkCell(Link::Kind::Host, event[u"host"]),
                    objectCell(event),
                    valueCell(event[u"message"])}});
  }
  if (m_rows.size() > kEventsMax) m_rows.remove(0, m_rows.size() - kEventsMax);
  return m_lastId != before;
}

Rows EventLog::rows(Tone least) const {
  Rows rows = m_rows;
  rows.removeIf([least](const Row& row) { return row.cells[Severity].tone < least; });
  return rows;
}

EventMark markOf(const Row& event) {
  return {event.key, event.record[u"time_ms"].toDouble() / 1000, event.cells[Severity].tone};
}

}  // namespace rdmatgt::gui
