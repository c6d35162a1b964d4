#include "gui/models/overview.h"

#include <algorithm>

namespace rdmatgt::gui {
namespace {

constexpr qsizetype kHostsNamedMax = 6;

Link subjectOf(Record problem) {
  const QString kind = problem["kind"].toString();
  const QString subject = textOf(problem["subject"]);
  if (kind == "volume" || kind == "space") return {Link::Kind::Volume, subject};
  if (kind == "portal") return {Link::Kind::Portal, subject};
  if (kind == "refusal") return {Link::Kind::Refusal, subject};
  if (kind == "command") return {Link::Kind::SessionsOfHost, textOf(problem["hosts"][0])};
  if (kind == "config" || kind == "daemon") return {};
  return {Link::Kind::Adapter, subject};
}

QString sentence(const QString& text) {
  return text.isEmpty() || text.endsWith('.') ? text : text + '.';
}

// A thin volume can come to need its whole size.
Cell freeCell(Record volume) {
  Cell cell = figureCell(volume[u"free_bytes"], formatBytes);
  if (!cell.number) return cell;
  const double size = volume[u"size_bytes"].toDouble();
  cell.number = size > 0 ? *cell.number / size : 1;
  cell.fill = std::min(1.0, *cell.number);
  if (*cell.fill < 1) cell.text += QString(", %1% of size").arg(static_cast<int>(100 * *cell.fill));
  return cell;
}

}  // namespace

QList<Problem> problemsOf(Record status) {
  QList<Problem> problems;
  for (const QJsonValue problem : status["problems"].toArray()) {
    QStringList advice;
    const QStringList hosts = textsOf(problem["hosts"]);
    if (!hosts.isEmpty()) {
      const qsizetype more = hosts.size() - kHostsNamedMax;
      advice << "Affects " + hosts.mid(0, kHostsNamedMax).join(", ") +
                    (more > 0 ? QString(" and %1 more.").arg(more) : ".");
    }
    if (const QString fix = textOf(problem["fix"]); !fix.isEmpty()) advice << "Fix: " + fix;
    problems.append({toneOf(problem["severity"]), sentence(textOf(problem["message"])),
                     advice.join(' '), subjectOf(problem)});
  }
  return problems;
}

QString describeProblems(const QList<Problem>& problems) {
  QString text;
  for (const Problem& problem : problems) {
    text += (problem.tone == Tone::Error ? "Error: " : "Warning: ") + problem.message + '\n' +
            problem.advice + "\n\n";
  }
  return text;
}

QString describeFindings(Record result) {
  constexpr int kIndent = 9;
  QString text;
  for (const QJsonValue finding : result["findings"].toArray()) {
    text += textOf(finding["severity"]).leftJustified(kIndent) + textOf(finding["check"]) + ": " +
            textOf(finding["message"]) + '\n';
    const QString fix = textOf(finding["fix"]);
    if (!fix.isEmpty()) text += QString(kIndent, ' ') + "Fix: " + fix + '\n';
  }
  return text;
}

QString summaryOf(Record status) {
  const QJsonValue counts = status["counts"];
  return QString("%1 of %2 online, %3, %4. Up for %5.")
      .arg(formatCount(counts["volumes_online"].toDouble()),
           counted(counts["volumes"].toInt(), "volume"), counted(counts["hosts"].toInt(), "host"),
           counted(counts["sessions"].toInt(), "session"),
           formatSeconds(status["uptime_s"].toDouble()));
}

Columns busiestColumns(const Load& load, Load::Of kind) {
  const bool hosts = kind == Load::Of::Host;
  Column name = hosts ? linkColumn("Host", "host", Link::Kind::SessionsOfHost)
                      : linkColumn("Volume", "volume", Link::Kind::Volume);
  name.kind = Column::Kind::Wide;
  return Columns{name} + load.columns(kind, hosts ? "host" : "volume");
}

Columns spaceColumns() {
  Column name = linkColumn("Volume", "name", Link::Kind::Volume);
  name.kind = Column::Kind::Wide;
  return {name,
          figureColumn("Size", "size_bytes", formatBytes),
          {"Free on disk", Column::Kind::Bar, freeCell}};
}

Rows spaceRows(Record volumes) {
  Rows rows = rowsOf(volumes["volumes"], {"name"});
  rows.removeIf([](const Row& row) { return !row.record[u"free_bytes"].isDouble(); });
  return rows;
}

}  // namespace rdmatgt::gui
