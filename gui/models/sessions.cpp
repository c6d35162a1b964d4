#include "gui/models/sessions.h"

#include <QJsonObject>
#include <algorithm>

#include "gui/models/queues.h"

namespace rdmatgt::gui {
namespace {

using Kind = Column::Kind;

Cell transportCell(Record record) {
  return textCell(transportName(record[u"transport"].toString()));
}

Cell lunsCell(Record session) {
  const QJsonArray luns = session[u"luns"].toArray();
  if (luns.size() == 1) return linkCell(Link::Kind::Volume, luns[0][u"volume"]);
  if (luns.size() > 3) return textCell(counted(luns.size(), "LUN"));
  QStringList volumes;
  for (const QJsonValue lun : luns) volumes << lun[u"volume"].toString();
  return textCell(volumes.join(", "));
}

Column ofQp(const Column& column) {
  return {column.title, column.kind,
          [cell = column.cell](Record channel) { return cell(channel[u"qp"]); }};
}

void addPrivateData(Sheet& sheet, Record handshake) {
  const QJsonArray request = handshake["request_data"]["fields"].toArray();
  const QJsonArray reply = handshake["reply_data"]["fields"].toArray();
  const auto valueIn = [](const QJsonArray& fields, Record name) {
    for (const QJsonValue field : fields) {
      if (field[0] == name) return field[1];
    }
    return QJsonValue(QJsonValue::Undefined);
  };
  sheet.heading("Private data");
  for (const QJsonValue field : request) {
    sheet.add(textOf(field[0]), valueCell(field[1]), valueCell(valueIn(reply, field[0])));
  }
  for (const QJsonValue field : reply) {
    if (!valueIn(request, field[0]).isUndefined()) continue;
    sheet.add(textOf(field[0]), textCell({}), valueCell(field[1]));
  }
  sheet.add("bytes", valueCell(handshake["request_data"]["hex"]),
            valueCell(handshake["reply_data"]["hex"]));
}

}  // namespace

Columns sessionColumns(const Load& load) {
  return Columns{valueColumn("ID", "id"),
                 linkColumn("Host", "host", Link::Kind::Host),
                 {"Transport", Kind::Text, transportCell},
                 valueColumn("Address", "address"),
                 {"LUNs", Kind::Wide, lunsCell}} +
         load.columns(Load::Of::Session, "id") +
         Columns{figureColumn("In flight", "inflight"),
                 figureColumn("Age", "age_s", formatSeconds)};
}

Rows sessionSheet(Record session, const Load& load) {
  if (!session.isObject()) return {};
  Sheet sheet;
  addLatency(sheet, load.rates(Load::Of::Session, textOf(session["id"])));
  sheet.heading("Login");
  sheet.addKeys(session, {"initiator", "target"});
  sheet.add("Portal", linkCell(Link::Kind::Portal, session["portal"]));
  sheet.add("CHAP", session["authenticated"]);
  sheet.heading("Since the login");
  const QJsonValue traffic = session["traffic"];
  for (const QString way : {"read", "write"}) {
    sheet.add(titleOf(way + 's'), textCell(formatCount(traffic[way + 's'].toDouble()) + " (" +
                                           formatBytes(traffic[way + "_bytes"].toDouble()) + ')'));
  }
  sheet.addKeys(traffic, {"errors", "aborts"});
  return sheet.rows();
}

QString slowestSessionOf(const Rows& sessions, const QString& host, const Load& load) {
  std::pair<double, QString> slowest{-1, {}};
  for (const Row& row : sessions) {
    if (row.record[u"host"] != host) continue;
    slowest = std::max(slowest,
                       {load.rates(Load::Of::Session, row.key)[u"latency_us"].toDouble(), row.key});
  }
  return slowest.second;
}

Columns channelColumns() {
  const auto state = [](Record channel) {
    if (channel[u"closing"].toBool()) return textCell("closing", Tone::Warning);
    return channel[u"qp"].isObject() ? qpStateCell(channel[u"qp"]) : textCell("open", Tone::Good);
  };
  return {valueColumn("Thread", "thread"),
          {"State", Kind::Text, state},
          ofQp({"QP", Kind::Text, [](Record qp) { return queueLink(Link::Kind::Qp, qp, "qpn"); }}),
          ofQp({"CQ", Kind::Text, [](Record qp) { return queueLink(Link::Kind::Cq, qp, "cq"); }}),
          ofQp({"Adapter", Kind::Text, adapterPortCell}),
          ofQp({"Send queue", Kind::Bar, sendQueueCell}),
          figureColumn("In flight", "inflight")};
}

Rows channelRows(Record session, Record qps) {
  Rows rows = rowsOf(session["channels"], {"id"});
  for (Row& row : rows) {
    QJsonObject channel = row.record.toObject();
    for (const QJsonValue qp : qps.toArray()) {
      const QJsonValue id = qp["daemon"]["channel"];
      if (id.isDouble() && id == row.record["rdma_channel"]) channel["qp"] = qp;
    }
    row.record = channel;
  }
  return rows;
}

Rows parameterSheet(Record session) {
  Sheet sheet;
  const QJsonArray channels = session["channels"].toArray();
  for (int number = 0; const QJsonValue channel : channels) {
    if (channels.size() > 1) sheet.heading(QString("Channel %1").arg(++number));
    sheet.addPairs(channel["parameters"]);
  }
  return sheet.rows();
}

Columns handshakeColumns() {
  return {{"Field"}, {"REQ, from the host", Kind::Wide}, {"REP, from the target", Kind::Wide}};
}

Rows handshakeSheet(Record qp) {
  const QJsonValue handshake = qp["daemon"]["handshake"];
  if (!handshake.isObject()) return {};
  Sheet sheet;
  sheet.heading(textOf(handshake["fabric"]) + ", QP " + textOf(qp["qpn"]));
  sheet.add("address", valueCell(handshake["peer"]), valueCell(handshake["local"]));
  for (const QJsonValue field : handshake["fields"].toArray()) {
    sheet.add(textOf(field["name"]), valueCell(field["request"]), valueCell(field["reply"]));
  }
  addPrivateData(sheet, handshake);
  return sheet.rows();
}

Columns commandColumns() {
  const auto waitsFor = [](Record command) {
    const QString what = textOf(command[u"waits_for"]);
    return command[u"aborted"].toBool() ? textCell("aborted; " + what, Tone::Warning)
                                        : textCell(what);
  };
  return {figureColumn("Age", "age_us", formatMicroseconds),
          valueColumn("Command", "command"),
          linkColumn("Volume", "volume", Link::Kind::Volume),
          figureColumn("Size", "bytes", formatBytes),
          {"Waits for", Kind::Wide, waitsFor}};
}

Columns lunColumns() {
  return {valueColumn("LUN", "lun"), linkColumn("Volume", "volume", Link::Kind::Volume),
          valueColumn("Read-only", "read_only")};
}

Columns refusalColumns() {
  const auto time = [](Record event) {
    return figureCell(event[u"time_ms"].toDouble() / 1000, formatTime);
  };
  // The start of the message repeats the other columns.
  const auto cause = [](Record event) {
    const QString message = textOf(event[u"message"]);
    const QString lead = "by the " + textOf(event[u"rule"]) + " rule: ";
    return textCell(message.contains(lead) ? message.section(lead, -1) : message);
  };
  return {{"Last refused", Kind::Text, time},
          figureColumn("Times", "count"),
          valueColumn("Initiator", "initiator"),
          valueColumn("Address", "address"),
          {"Transport", Kind::Text, transportCell},
          valueColumn("Rule", "rule"),
          {"Cause", Kind::Wide, cause}};
}

Rows refusalRows(Record events) {
  Rows rows;
  QHash<QString, qsizetype> position;
  for (Row& row : rowsOf(events, {"initiator", "address", "rule"})) {
    if (!position.contains(row.key)) {
      position[row.key] = rows.size();
      rows.append({row.key});
    }
    QJsonValue& folded = rows[position[row.key]].record;
    QJsonObject event = row.record.toObject();
    event["count"] = folded["count"].toInt() + 1;
    folded = event;
  }
  return rows;
}

QString latestRefusalOf(const Rows& refusals, const QString& who) {
  std::pair<qint64, QString> latest;
  for (const Row& row : refusals) {
    const QJsonValue& event = row.record;
    if (event[u"initiator"] != who && event[u"host"] != who && event[u"address"] != who) continue;
    latest = std::max(latest, {event[u"id"].toInteger(), row.key});
  }
  return latest.second;
}

QString obstacleToAllowing(Record refusal) {
  if (!refusal.isObject()) return "Select one refused login.";
  const QString rule = refusal["rule"].toString();
  if (rule == "chap") return "It failed CHAP, so it has not proved who it is. Check its secret.";
  if (rule == "name" || rule == "address" || rule == "export") return {};
  return "No access rule refused it, so allowing it would not help.";
}

QJsonValue allowanceFor(Record refusal, Record why) {
  for (const QJsonValue event : why["events"].toArray()) {
    const auto same = [&](const char* key) { return event[key] == refusal[key]; };
    if (same("initiator") && same("address") && same("rule") && event["allow"].isObject()) {
      return event["allow"];
    }
  }
  return {};
}

}  // namespace rdmatgt::gui
