#pragma once

#include <QJsonValue>
#include <QStringList>

// Values as people read them.
namespace rdmatgt::gui {

// For one line: control characters and invisible reordering marks are spelt out.
QString plainText(const QString& text);
// The same for each line.
QString plainLines(const QString& text);
// Qt guesses whether a tooltip is rich text. This is, and shows `text` to the letter.
QString toolTipText(const QString& text);
QString shellCommand(const QStringList& words);

QString formatCount(double count);  // 12,345
QString formatShort(double count);  // 12.3 k
QString formatBytes(double bytes);
QString formatByteRate(double bytesPerSecond);
QString formatMicroseconds(double microseconds);
QString formatSeconds(double seconds);
QString formatCelsius(double degrees);
QString formatTime(double secondsSinceEpoch);
QString counted(qsizetype count, const QString& noun);  // 1 host, 2 hosts

// Any JSON value on one line. What is missing is empty.
QString textOf(const QJsonValue& value);
QStringList textsOf(const QJsonValue& array);
// send_queue_size becomes "Send queue size".
QString titleOf(const QString& key);
QString transportName(const QString& transport);

}  // namespace rdmatgt::gui
