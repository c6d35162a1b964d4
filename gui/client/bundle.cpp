#include "gui/client/bundle.h"

#include <QCoreApplication>
#include <QDateTime>
#include <QFile>
#include <QFileInfo>
#include <QJsonArray>
#include <QJsonDocument>
#include <QPointer>
#include <QSaveFile>
#include <QThreadPool>
#include <QTimer>

namespace rdmatgt::gui {
namespace {

constexpr int kFormat = 1;
constexpr qint64 kBundleMebibytesMax = 256;

Reply load(const QString& path) {
  const QFileInfo info(path);
  if (info.exists() && !info.isFile()) return {.error = path + " is not a file."};
  if (info.size() > kBundleMebibytesMax << 20) {
    return {.error =
                path + QString(" is over %1 MiB, so it is no bundle.").arg(kBundleMebibytesMax)};
  }
  QFile file(path);
  if (!file.open(QFile::ReadOnly))
    return {.error = "Cannot read " + path + ": " + file.errorString()};
  QJsonParseError parsed{};
  const QJsonObject bundle = QJsonDocument::fromJson(file.readAll(), &parsed).object();
  if (!bundle["results"].isObject()) {
    const QString why = parsed.error ? parsed.errorString() : "it has no results";
    return {.error = path + " is not a bundle (" + why + "). `rdmatgt bundle` makes one."};
  }
  if (bundle["format"] != kFormat) {
    return {.error = path + " is in a format that this version cannot read."};
  }
  return {.result = bundle};
}

// Does to a recorded list what the daemon does with a query's filters.
QJsonObject narrowed(QJsonObject result, const QString& list, const QJsonObject& params) {
  for (const QString key : {"session", "host", "volume", "kind"}) {
    if (!params.contains(key)) continue;
    QJsonArray kept;
    for (const QJsonValue item : result.value(list).toArray()) {
      if (item[key] == params[key]) kept.append(item);
    }
    result[list] = kept;
  }
  return result;
}

class BundleSource final : public Source {
 public:
  explicit BundleSource(const QString& path) : m_path(path) {
    readBundle(path, this, [this](const Reply& reply) {
      m_results = reply.result["results"].toObject();
      QJsonObject hello = m_results.value("hello").toObject();
      hello["recorded_ms"] = reply.result["time_ms"];
      m_results["hello"] = hello;
      setState(reply.ok() ? State::Recorded : State::Unreadable, reply.error);
    });
  }

  void call(const QString& method, const QJsonObject& params, QObject* context,
            Handler handler) override {
    const QString list = method == "inflight" ? "commands" : method;
    Reply reply{.result = narrowed(m_results.value(method).toObject(), list, params)};
    if (!m_results.value(method).isObject()) reply.error = "It is not in this file.";
    if (reply.result["error"].isString()) reply.error = reply.result["error"].toString();
    QTimer::singleShot(0, context, [handler = std::move(handler), reply] { handler(reply); });
  }

  QString name() const override { return QFileInfo(m_path).fileName(); }

 private:
  QString m_path;
  QJsonObject m_results;
};

}  // namespace

void readBundle(const QString& path, QObject* context, Source::Handler handler) {
  QThreadPool::globalInstance()->start(
      [path, alive = QPointer(context), handler = std::move(handler)] {
        QMetaObject::invokeMethod(qApp, [alive, handler, reply = load(path)] {
          if (alive) handler(reply);
        });
      });
}

QString writeBundle(const QString& path, const QJsonObject& results) {
  const QJsonObject bundle{
      {"format", kFormat}, {"time_ms", QDateTime::currentMSecsSinceEpoch()}, {"results", results}};
  QSaveFile file(path);
  if (file.open(QFile::WriteOnly) && file.write(QJsonDocument(bundle).toJson()) > 0 &&
      file.commit()) {
    return {};
  }
  return "Cannot write " + path + ": " + file.errorString();
}

std::unique_ptr<Source> openBundle(const QString& path) {
  return std::make_unique<BundleSource>(path);
}

}  // namespace rdmatgt::gui
