#include "gui/client/feed.h"

#include <algorithm>

#include "api/groups.h"

namespace rdmatgt::gui {
namespace {

constexpr qint64 kPeriodMs = 800;  // Under the window's tick, so that no tick is missed.
// Bounds the work that one query costs this program, the daemon and an ssh link.
constexpr qint64 kBytesPerMs = 500;

}  // namespace

Feed::Feed(std::unique_ptr<Source> source) : m_source(std::move(source)) {
  m_clock.start();
  m_source->onStateChanged = [this] { followSource(); };
}

void Feed::followSource() {
  const Source::State state = m_source->state();
  if (state == Source::State::Lost) m_hello = {};
  if (!m_hello.isObject() && (state == Source::State::Live || state == Source::State::Recorded)) {
    m_source->call("hello", {}, this, [this](const Reply& reply) {
      if (!reply.ok()) return;
      m_hello = reply.result;
      ++m_generation;
      expire();
      if (onStateChanged) onStateChanged();
    });
  }
  if (onStateChanged) onStateChanged();
}

void Feed::poll(QObject* owner, const QString& method, const QJsonObject& params,
                Source::Handler handler) {
  if (!m_hello.isObject()) return;
  Query& query = m_queries[{owner, method}];
  const qint64 startMs = m_clock.elapsed();
  const bool due = query.expired || startMs >= query.dueMs;
  if (query.params == params && (query.underWay || !due)) return;
  query = {.params = params, .serial = query.serial + 1, .underWay = true};
  m_source->call(method, params, owner,
                 [this, &query, serial = query.serial, startMs,
                  handler = std::move(handler)](const Reply& reply) {
                   if (query.serial != serial) return;
                   query.underWay = false;
                   query.dueMs = startMs + std::max(kPeriodMs, reply.bytes / kBytesPerMs);
                   if (isStale()) return;  // The window says so once, for every query.
                   m_lastReply = QDateTime::currentDateTime();
                   handler(reply);
                 });
}

void Feed::expire() {
  for (auto& [key, query] : m_queries) query.expired = true;
}

bool Feed::isStale() const {
  return m_source->state() == Source::State::Lost || m_source->state() == Source::State::Silent;
}

double Feed::now() const {
  return m_hello["recorded_ms"].toDouble(static_cast<double>(QDateTime::currentMSecsSinceEpoch())) /
         1000;
}

QString Feed::obstacleToChanges() const {
  if (isRecorded()) return "A support bundle cannot be changed.";
  if (isStale() || !m_hello.isObject()) return "The daemon is not connected.";
  if (m_hello["role"] == "administer") return {};
  return "You have the observe role. Changes need root or the daemon's admin_group: with the "
         "default group, " +
         QString::fromStdString(api::how_to_join(m_hello["user"].toString().toStdString())) + '.';
}

}  // namespace rdmatgt::gui
