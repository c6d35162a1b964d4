#pragma once

#include <QDateTime>
#include <QElapsedTimer>
#include <map>

#include "gui/client/source.h"

namespace rdmatgt::gui {

// Paces the repeated queries of one window, and knows who the daemon and the user are.
class Feed : public QObject {
 public:
  explicit Feed(std::unique_ptr<Source> source);

  Source& source() const { return *m_source; }
  // Call it as often as is handy. It asks only when the same query is neither under way nor fresh,
  // and less often the larger the reply is. A reply to earlier parameters is dropped.
  void poll(QObject* owner, const QString& method, const QJsonObject& params,
            Source::Handler handler);
  // Makes every query due.
  void expire();

  const QJsonValue& hello() const { return m_hello; }
  // Rises with each new connection, behind which there may be another daemon.
  int generation() const { return m_generation; }
  bool isRecorded() const { return m_source->state() == Source::State::Recorded; }
  bool isStale() const;
  // Invalid before the first reply.
  const QDateTime& lastReply() const { return m_lastReply; }
  // In seconds since the epoch; for a bundle, when it was made.
  double now() const;
  // Why changes cannot be made. Empty if they can.
  QString obstacleToChanges() const;

  std::function<void()> onStateChanged;

 private:
  struct Query {
    QJsonObject params;
    quint64 serial = 0;
    bool underWay = false;
    bool expired = false;
    qint64 dueMs = 0;
  };

  void followSource();

  std::unique_ptr<Source> m_source;
  std::map<std::pair<QObject*, QString>, Query> m_queries;
  QElapsedTimer m_clock;
  QJsonValue m_hello;
  QDateTime m_lastReply;
  int m_generation = 0;
};

}  // namespace rdmatgt::gui
