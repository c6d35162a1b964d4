#pragma once

#include "gui/models/cells.h"

namespace rdmatgt::gui {

// The latest events, oldest first.
class EventLog {
 public:
  static constexpr int kEventsMax = 3000;

  static Columns columns();

  // Takes the result of `events`. Returns whether any was new.
  bool append(Record result);
  qint64 lastId() const { return m_lastId; }
  // Of that tone or worse.
  Rows rows(Tone least) const;

 private:
  Rows m_rows;
  qint64 m_lastId = 0;
};

struct EventMark {
  QString key;
  double time = 0;  // Seconds since the epoch.
  Tone tone = Tone::Muted;
};

EventMark markOf(const Row& event);

}  // namespace rdmatgt::gui
