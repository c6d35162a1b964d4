#pragma once

#include <QJsonObject>
#include <QObject>
#include <QString>
#include <functional>
#include <memory>

namespace rdmatgt::gui {

struct Reply {
  bool ok() const { return error.isEmpty(); }
  QJsonValue result;
  QString error;
  qsizetype bytes = 0;  // On the wire.
};

// Where the window's data comes from: a daemon or a support bundle. Nothing here blocks.
class Source : public QObject {
 public:
  enum class State {
    Connecting,  // The first attempt is under way.
    Live,
    Silent,  // Connected, but answers are overdue.
    Lost,    // Trying again.
    Recorded,
    Unreadable,  // A bundle that could not be opened.
  };
  using Handler = std::function<void(const Reply&)>;

  // `handler` runs once, never inside the call, unless `context` is destroyed first.
  virtual void call(const QString& method, const QJsonObject& params, QObject* context,
                    Handler handler) = 0;
  // The socket, host or file, for people.
  virtual QString name() const = 0;
  // The start of a CLI command that reaches the same daemon.
  virtual QStringList commandPrefix() const { return {"rdmatgt"}; }

  State state() const { return m_state; }
  // Why the state is Lost or Unreadable.
  const QString& trouble() const { return m_trouble; }

  std::function<void()> onStateChanged;

 protected:
  void setState(State state, const QString& trouble = {}) {
    if (state == m_state && trouble == m_trouble) return;
    m_state = state;
    m_trouble = trouble;
    if (onStateChanged) onStateChanged();
  }

 private:
  State m_state = State::Connecting;
  QString m_trouble;
};

// An empty `socket` is the default one. `host` is a destination for ssh, or empty for this machine.
std::unique_ptr<Source> connectToDaemon(const QString& socket, const QString& host = {});
std::unique_ptr<Source> openBundle(const QString& path);

}  // namespace rdmatgt::gui
