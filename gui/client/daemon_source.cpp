#include <QElapsedTimer>
#include <QFileInfo>
#include <QJsonDocument>
#include <QLocalSocket>
#include <QPointer>
#include <QProcess>
#include <QRandomGenerator>
#include <QThreadPool>
#include <QTimer>
#include <map>
#include <utility>

#include "api/connection.h"
#include "api/framing.h"
#include "gui/client/source.h"

namespace rdmatgt::gui {
namespace {

constexpr int kCheckMs = 500;
constexpr int kSilentAfterMs = 3000;
constexpr int kGiveUpAfterMs = 30000;
constexpr int kRetryLocalMs = 500;
constexpr int kRetryRemoteMs = 3000;
constexpr qsizetype kSshErrorBytesMax = 1000;

class DaemonSource final : public Source {
 public:
  DaemonSource(QString socket, QString host)
      : m_socket(std::move(socket)), m_host(std::move(host)) {
    m_parser.setMaxThreadCount(1);  // Replies stay in order.
    connect(&m_watchdog, &QTimer::timeout, this, [this] { checkSilence(); });
    m_watchdog.start(kCheckMs);
    QTimer::singleShot(0, this, [this] { open(); });
  }

  ~DaemonSource() override {
    m_parser.waitForDone();
    closeDevice();
  }

  void call(const QString& method, const QJsonObject& params, QObject* context,
            Handler handler) override {
    if (m_device == nullptr || !m_device->isWritable()) {
      QTimer::singleShot(0, context, [handler = std::move(handler)] {
        handler({.error = "The daemon is not connected."});
      });
      return;
    }
    if (m_pending.empty()) m_quiet.start();
    const qint64 id = m_nextId++;
    m_pending[id] = {context, std::move(handler)};
    const QJsonObject request{
        {"jsonrpc", "2.0"}, {"id", id}, {"method", method}, {"params", params}};
    m_device->write(QJsonDocument(request).toJson(QJsonDocument::Compact) + '\n');
  }

  QString name() const override { return m_host.isEmpty() ? socketPath() : m_host; }

  QStringList commandPrefix() const override {
    QStringList words{"rdmatgt"};
    if (!m_host.isEmpty()) words << "--host" << m_host;
    if (!m_socket.isEmpty()) words << "--socket" << m_socket;
    return words;
  }

 private:
  struct Pending {
    QPointer<QObject> context;
    Handler handler;
  };

  QString socketPath() const {
    return m_socket.isEmpty() ? QString::fromStdString(std::string(api::kDefaultSocket)) : m_socket;
  }

  void open() {
    m_lines = api::LineReader();
    if (m_host.isEmpty()) {
      openSocket();
    } else {
      openSsh();
    }
  }

  void adopt(QIODevice* device) {
    m_device = device;
    connect(device, &QIODevice::readyRead, this, [this] { read(); });
  }

  void openSocket() {
    auto* socket = new QLocalSocket(this);
    adopt(socket);
    connect(socket, &QLocalSocket::connected, this, [this] { greet(); });
    connect(socket, &QLocalSocket::errorOccurred, this,
            [this, socket](auto error) { lose(explain(error, socket->errorString())); });
    // Qt looks for a relative name in the temporary folder.
    socket->connectToServer(QFileInfo(socketPath()).absoluteFilePath());
  }

  QString explain(QLocalSocket::LocalSocketError error, const QString& otherwise) const {
    switch (error) {
      case QLocalSocket::ServerNotFoundError:
      case QLocalSocket::ConnectionRefusedError:
        return "Nothing listens at " + socketPath() + ". Is rdmatgtd running?";
      case QLocalSocket::SocketAccessError:
        return "You may not open " + socketPath() +
               ". Join the daemon's admin_group or observe_group.";
      case QLocalSocket::PeerClosedError: return "The daemon closed the connection.";
      default: return otherwise;
    }
  }

  void openSsh() {
    auto* ssh = new QProcess(this);
    adopt(ssh);
    auto complaints = std::make_shared<QByteArray>();
    connect(ssh, &QProcess::started, this, [this] { greet(); });
    connect(ssh, &QProcess::readyReadStandardError, this, [ssh, complaints] {
      *complaints = (*complaints + ssh->readAllStandardError()).right(kSshErrorBytesMax);
    });
    connect(ssh, &QProcess::finished, this, [this, complaints] {
      const QString said = QString::fromUtf8(*complaints).simplified();
      lose(said.isEmpty() ? "ssh ended." : said);
    });
    connect(ssh, &QProcess::errorOccurred, this, [this, ssh](auto error) {
      if (error == QProcess::FailedToStart) lose("Cannot run ssh: " + ssh->errorString());
    });
    // There is no terminal to ask for a password on.
    QStringList words{"-o", "BatchMode=yes"};
    const auto command = api::ssh_command({m_socket.toStdString(), m_host.toStdString()});
    for (size_t i = 1; i < command.size(); ++i) words << QString::fromStdString(command[i]);
    ssh->start(QString::fromStdString(command.front()), words);
  }

  // Only an answer shows that a daemon is there: a proxy or a serial line connects without one.
  void greet() {
    call("hello", {{"api", 1}}, this, [this](const Reply& reply) {
      if (m_device == nullptr) return;
      if (reply.ok()) {
        setState(State::Live);
      } else {
        lose(reply.error);
      }
    });
  }

  void read() {
    const QByteArray bytes = m_device->readAll();
    m_quiet.start();
    m_lines.feed({bytes.data(), static_cast<size_t>(bytes.size())});
    for (;;) {
      const auto line = m_lines.next();
      if (!line) return lose(QString::fromStdString(line.error().message));
      if (!*line) return;
      m_parser.start([this, text = QByteArray((*line)->data(), std::ssize(**line))] {
        const QJsonObject message = QJsonDocument::fromJson(text).object();
        QMetaObject::invokeMethod(this,
                                  [this, message, size = text.size()] { deliver(message, size); });
      });
    }
  }

  void deliver(const QJsonObject& message, qsizetype bytes) {
    Reply reply{.result = message["result"], .bytes = bytes};
    if (message.contains("error")) {
      reply.error = message["error"]["message"].toString("The daemon gave no reason.");
      // The daemon turns a stranger away before any request.
      if (message["id"].isNull() && state() != State::Live) return lose(reply.error);
    }
    auto node = m_pending.extract(message["id"].toInteger(-1));
    if (node.empty()) return;
    if (state() == State::Silent) setState(State::Live);
    if (node.mapped().context) node.mapped().handler(reply);
  }

  void checkSilence() {
    if (m_pending.empty()) return;
    const bool greeted = state() == State::Live || state() == State::Silent;
    // A greeting can be lost while a proxy starts, so a local one is repeated sooner.
    const bool patient = greeted || !m_host.isEmpty();
    if (m_quiet.hasExpired(patient ? kGiveUpAfterMs : kSilentAfterMs)) {
      lose("The daemon does not answer.");
    } else if (greeted && m_quiet.hasExpired(kSilentAfterMs)) {
      setState(State::Silent);
    }
  }

  void closeDevice() {
    QIODevice* device = std::exchange(m_device, nullptr);
    if (device == nullptr) return;
    device->disconnect(this);
    if (auto* ssh = qobject_cast<QProcess*>(device); ssh && ssh->state() != QProcess::NotRunning) {
      connect(ssh, &QProcess::finished, ssh, &QObject::deleteLater);
      ssh->kill();
    } else {
      device->deleteLater();
    }
  }

  void lose(const QString& why) {
    if (m_device != nullptr) {
      closeDevice();
      QTimer::singleShot(m_host.isEmpty() ? kRetryLocalMs : kRetryRemoteMs, this,
                         [this] { open(); });
    }
    setState(State::Lost, why);
    for (auto& [id, pending] : std::exchange(m_pending, {})) {
      if (!pending.context) continue;
      pending.handler({.error = "The connection broke before the daemon answered."});
    }
  }

  QString m_socket;
  QString m_host;
  QIODevice* m_device = nullptr;
  api::LineReader m_lines;
  std::map<qint64, Pending> m_pending;
  // A serial line can still carry answers to an earlier client.
  qint64 m_nextId = QRandomGenerator::global()->generate();
  QElapsedTimer m_quiet;
  QTimer m_watchdog;
  QThreadPool m_parser;  // A large reply would hold up the window.
};

}  // namespace

std::unique_ptr<Source> connectToDaemon(const QString& socket, const QString& host) {
  return std::make_unique<DaemonSource>(socket, host);
}

}  // namespace rdmatgt::gui
