#include "gui/models/format.h"

#include <QDateTime>
#include <QJsonArray>
#include <QJsonObject>
#include <QLocale>
#include <algorithm>
#include <cmath>
#include <initializer_list>

#include "base/text.h"

namespace rdmatgt::gui {
namespace {

// About three digits, in the largest unit that leaves at least 1.
QString scaled(double value, double step, std::initializer_list<const char*> units) {
  const auto* unit = units.begin();
  for (; unit + 1 != units.end() && std::abs(value) >= step - 0.5; ++unit) value /= step;
  const bool whole = std::abs(value) >= 99.95 || value == std::round(value);
  return QString::number(value, 'f', whole ? 0 : 1) + QString::fromUtf8(*unit);
}

}  // namespace

QString plainText(const QString& text) {
  if (std::ranges::all_of(text, [](QChar c) { return c >= u' ' && c <= u'~'; })) return text;
  return QString::fromStdString(printable(text.toStdString()));
}

QString plainLines(const QString& text) {
  QStringList lines = text.split('\n');
  for (QString& line : lines) line = plainText(line);
  return lines.join('\n');
}

QString toolTipText(const QString& text) {
  if (text.isEmpty()) return {};
  const QString wrap = text.size() > 80 ? "pre-wrap" : "pre";
  return "<p style='white-space:" + wrap + "'>" + plainLines(text).toHtmlEscaped() + "</p>";
}

QString shellCommand(const QStringList& words) {
  QStringList quoted;
  for (const QString& word : words)
    quoted << QString::fromStdString(shell_word(word.toStdString()));
  return quoted.join(' ');
}

QString formatCount(double count) {
  static const QLocale english(QLocale::English);
  return english.toString(count, 'f', 0);
}

QString formatShort(double count) { return scaled(count, 1000, {"", " k", " M", " G"}); }

QString formatBytes(double bytes) {
  return scaled(bytes, 1024, {" B", " KiB", " MiB", " GiB", " TiB", " PiB", " EiB"});
}

QString formatByteRate(double bytesPerSecond) { return formatBytes(bytesPerSecond) + "/s"; }

QString formatMicroseconds(double microseconds) {
  return scaled(microseconds, 1000, {" µs", " ms", " s"});
}

QString formatSeconds(double seconds) {
  const auto whole = static_cast<qint64>(std::clamp(seconds, 0.0, 1e15));
  if (whole < 60) return QString("%1 s").arg(whole);
  if (whole < 3600) return QString("%1 min").arg(whole / 60);
  if (whole < 86400) return QString("%1 h %2 min").arg(whole / 3600).arg(whole / 60 % 60);
  return QString("%1 d %2 h").arg(whole / 86400).arg(whole / 3600 % 24);
}

QString formatCelsius(double degrees) { return QString::number(degrees, 'g', 5) + " °C"; }

QString formatTime(double secondsSinceEpoch) {
  return QDateTime::fromSecsSinceEpoch(static_cast<qint64>(secondsSinceEpoch))
      .toString("yyyy-MM-dd HH:mm:ss");
}

QString counted(qsizetype count, const QString& noun) {
  return formatCount(static_cast<double>(count)) + ' ' + noun + (count == 1 ? "" : "s");
}

QString textOf(const QJsonValue& value) {
  switch (value.type()) {
    case QJsonValue::String: return value.toString();
    case QJsonValue::Bool: return value.toBool() ? "yes" : "no";
    case QJsonValue::Double:
      return value.toInteger() != 0 ? QString::number(value.toInteger())
                                    : QString::number(value.toDouble(), 'g', 15);
    case QJsonValue::Array: return textsOf(value).join(", ");
    case QJsonValue::Object: {
      QStringList parts;
      for (const QString& key : value.toObject().keys()) parts << key + ' ' + textOf(value[key]);
      return parts.join(", ");
    }
    default: return {};
  }
}

QStringList textsOf(const QJsonValue& array) {
  QStringList texts;
  for (const QJsonValue item : array.toArray()) texts << textOf(item);
  return texts;
}

QString titleOf(const QString& key) {
  static const QStringList acronyms =
      QString(
          "chap cm cq cqe cqn gid guid id iops iqn lid lun mr mtu pd pdn pid psn qp qpn rnr rq sq "
          "srp srq wwn")
          .split(' ');
  QStringList words = key.split('_');
  for (QString& word : words) {
    if (acronyms.contains(word)) word = word.toUpper();
  }
  const QString title = words.join(' ');
  return title.left(1).toUpper() + title.mid(1);
}

QString transportName(const QString& transport) {
  if (transport == u"srp") return "SRP";
  if (transport == u"iser") return "iSER";
  return transport == u"iscsi" ? "iSCSI" : transport;
}

}  // namespace rdmatgt::gui
