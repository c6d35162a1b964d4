#include "gui/models/queues.h"

#include <QJsonObject>

namespace rdmatgt::gui {
namespace {

using Kind = Column::Kind;

Cell ownerCell(Record object) {
  const QJsonValue owner = object[u"kernel"][u"owner"];
  if (!owner.isObject()) return textCell(object[u"daemon"].isObject() ? "rdmatgtd" : "");
  const QString by = owner[u"pid"].isDouble() ? textOf(owner[u"pid"]) : "kernel";
  return textCell(textOf(owner[u"name"]) + " (" + by + ')');
}

Column linkTo(const QString& title, Link::Kind kind, const QString& key) {
  return {title, Kind::Text, [=](Record object) { return queueLink(kind, object, key); }};
}

Column adapterColumn() { return {"Adapter", Kind::Text, adapterPortCell}; }
Column ownerColumn() { return {"Owner", Kind::Wide, ownerCell}; }

Rows qpSheet(Record qp) {
  const QJsonValue own = qp["daemon"];
  if (!own.isObject()) return {};
  Sheet sheet;
  if (own["last_error"].isString()) {
    sheet.add("Last error", textCell(own["last_error"].toString(), Tone::Error));
  }
  sheet.heading("Send queue");
  sheet.add("In use", sendQueueCell(qp));
  sheet.addKeys(own["send_queue"], {"producer_index", "consumer_index", "backlog"});
  sheet.addKeys(own, {"doorbells"});
  sheet.heading("Connection");
  sheet.addKeys(own, {"phase", "thread", "credits", "messages_received"});
  sheet.add("SRQ", queueLink(Link::Kind::Srq, qp, "srq"));
  sheet.heading("Attributes");
  sheet.addKeys(own["attributes"], {"mtu_bytes", "ack_timeout_us", "retry_count", "rnr_retry_count",
                                    "min_rnr_timer_us", "reads_out_max", "reads_in_max",
                                    "first_send_psn", "first_receive_psn"});
  return sheet.rows();
}

Rows cqSheet(Record cq) {
  if (!cq["daemon"].isObject()) return {};
  Sheet sheet;
  sheet.addKeys(cq["daemon"], {"thread", "vector", "reserved", "polls", "completions", "wake_ups"});
  sheet.heading("QPs");
  for (const QJsonValue qpn : cq["daemon"]["qpns"].toArray()) {
    const QString number = textOf(qpn);
    sheet.add("QP", linkCell({Link::Kind::Qp, textOf(cq["device"]) + '/' + number}, number));
  }
  return sheet.rows();
}

Rows srqSheet(Record srq) {
  if (!srq["daemon"].isObject()) return {};
  Sheet sheet;
  sheet.addKeys(srq["daemon"], {"thread", "size", "buffer_bytes", "buffers", "posted", "free"});
  return sheet.rows();
}

QueueKind qps() {
  return {"QPs",
          "qps",
          "qps",
          {"device", "qpn"},
          Link::Kind::Qp,
          {valueColumn("QP", "qpn"),
           valueColumn("Peer", "peer_qpn"),
           valueColumn("Type", "type"),
           {"State", Kind::Text, qpStateCell},
           adapterColumn(),
           linkColumn("Host", "host", Link::Kind::Host),
           linkColumn("Session", "session", Link::Kind::Session),
           linkTo("CQ", Link::Kind::Cq, "cq"),
           {"Send queue", Kind::Bar, sendQueueCell},
           figureColumn("Received", "daemon.messages_received"),
           ownerColumn()},
          qpSheet};
}

QueueKind cqs() {
  const auto reserved = [](Record cq) {
    Cell cell = occupancyCell(cq[u"daemon"][u"reserved"], cq[u"size"]);
    if (cell.fill) cell.tone = Tone::Plain;  // The daemon adds a CQ before one could overflow.
    return cell;
  };
  return {"CQs",
          "cqs",
          "cqs",
          {"device", "id", "cqn"},
          Link::Kind::Cq,
          {valueColumn("CQ", "id"),
           valueColumn("CQN", "cqn"),
           adapterColumn(),
           valueColumn("Thread", "daemon.thread"),
           figureColumn("Size", "size"),
           {"Reserved", Kind::Bar, reserved},
           figureColumn("Polls", "daemon.polls"),
           figureColumn("Completions", "daemon.completions"),
           figureColumn("Wake-ups", "daemon.wake_ups"),
           ownerColumn()},
          cqSheet};
}

QueueKind srqs() {
  const auto taken = [](Record srq) {
    const QJsonValue own = srq[u"daemon"];
    return occupancyCell(own[u"buffers"].toDouble() - own[u"posted"].toDouble(), own[u"buffers"]);
  };
  return {"SRQs",
          "resources",
          "srqs",
          {"device", "id", "srqn"},
          Link::Kind::Srq,
          {valueColumn("SRQ", "id"),
           valueColumn("SRQN", "srqn"),
           adapterColumn(),
           valueColumn("Thread", "daemon.thread"),
           {"Buffers in use", Kind::Bar, taken},
           figureColumn("Posted", "daemon.posted"),
           figureColumn("Not promised", "daemon.free"),
           ownerColumn()},
          srqSheet};
}

QueueKind resource(const QString& title, const QString& list, const Columns& columns) {
  return {title,
          "resources",
          list,
          {"device", "id"},
          Link::Kind::None,
          Columns{valueColumn(title.chopped(1), "id"), adapterColumn()} + columns +
              Columns{ownerColumn()}};
}

Row workRow(const QString& key, const Cell& which, Record work, const Cell& outcome) {
  return {key,
          work,
          {which, valueCell(work["opcode"]),
           work["bytes"].toDouble() > 0 ? figureCell(work["bytes"], formatBytes) : textCell({}),
           figureCell(work["age_us"], formatMicroseconds), outcome}};
}

}  // namespace

Rows QueueKind::rows(Record dump) const {
  // The kernel's number counts only where the daemon has none, so that links can name the queue.
  Rows rows = rowsOf(dump[method][list], keys.mid(0, 2));
  for (Row& row : rows) {
    if (row.key.endsWith('/')) row.key += '/' + textOf(row.record[keys.last()]);
  }
  return rows;
}

QList<QueueKind> queueKinds() {
  return {
      qps(),
      cqs(),
      srqs(),
      resource("CM IDs", "cm_ids",
               {valueColumn("State", "state"), valueColumn("Space", "port_space"),
                valueColumn("Local", "local"), valueColumn("Peer", "peer"),
                linkTo("QP", Link::Kind::Qp, "qp"), linkColumn("Host", "host", Link::Kind::Host),
                linkColumn("Session", "session", Link::Kind::Session)}),
      resource("MRs", "mrs",
               {figureColumn("Size", "bytes", formatBytes), valueColumn("PD", "pd"),
                valueColumn("Local key", "lkey"), valueColumn("Remote key", "rkey")}),
      resource("PDs", "pds", {figureColumn("Users", "users")})};
}

Rows kernelSheet(Record object) {
  const QJsonObject kernel = object["kernel"].toObject();
  if (kernel.isEmpty()) return {};
  Sheet sheet;
  sheet.add("Owner", ownerCell(object));
  for (const QString& key : kernel.keys()) {
    if (key != "owner" && key != "driver") sheet.add(titleOf(key), kernel[key]);
  }
  const QJsonArray groups = kernel["driver"].toArray();
  if (groups.isEmpty()) sheet.add("Driver's table", textCell("none is reported", Tone::Muted));
  for (const QJsonValue group : groups) {
    sheet.heading(group["title"].toString("Driver"));
    sheet.addPairs(group["entries"]);
  }
  return sheet.rows();
}

Columns workColumns() {
  return {{"Entry"}, {"Opcode"}, {"Size", Kind::Figure}, {"Age", Kind::Figure}, {"Status"}};
}

Rows workRows(Record object) {
  Rows rows;
  for (const QString end : {"first", "last"}) {
    const QJsonValue work = object["daemon"]["send_queue"][end + "_pending"];
    if (!work.isObject()) continue;
    rows << workRow(end, textCell(end), work,
                    textCell(work["signalled"].toBool() ? "signalled" : "unsignalled"));
  }
  const QJsonArray latest = object["daemon"]["latest"].toArray();
  for (qsizetype index = latest.size() - 1; index >= 0; --index) {
    const QJsonValue done = latest[index];
    const QString qpn = textOf(done["qp"]);
    const Cell qp = linkCell({Link::Kind::Qp, textOf(object["device"]) + '/' + qpn}, "QP " + qpn);
    const Tone tone = done["status"] == "success" ? Tone::Plain : Tone::Error;
    rows << workRow(QString::number(rows.size()), qp, done, textCell(textOf(done["status"]), tone));
  }
  return rows;
}

QString gapsOf(Record dump) {
  const QJsonValue result = dump["qps"];
  QStringList gaps{textOf(result["unavailable"])};
  for (const QJsonValue device : result["devices"].toArray()) {
    if (device["reason"].isString())
      gaps << textOf(device["name"]) + ": " + textOf(device["reason"]);
  }
  gaps.removeAll(QString());
  return gaps.isEmpty() ? QString() : "The kernel's view is unavailable: " + gaps.join("; ");
}

Cell queueLink(Link::Kind kind, Record object, const QString& key) {
  Cell cell = valueCell(object[key]);
  if (cell.number) cell.link = {kind, textOf(object[u"device"]) + '/' + cell.text};
  return cell;
}

Cell qpStateCell(Record qp) {
  const QString state = qp[u"state"].toString();
  const bool failed = state == u"ERR" || state == u"SQE";
  return textCell(state, failed ? Tone::Error : state == u"RTS" ? Tone::Good : Tone::Plain);
}

Cell sendQueueCell(Record qp) {
  const QJsonValue queue = qp[u"daemon"][u"send_queue"];
  return occupancyCell(queue[u"in_use"], queue[u"size"]);
}

Cell adapterPortCell(Record object) {
  Cell cell = linkCell(Link::Kind::Adapter, object[u"device"]);
  if (object[u"port"].toInt() > 0) cell.text += '/' + textOf(object[u"port"]);
  return cell;
}

}  // namespace rdmatgt::gui
