#pragma once

#include "gui/models/cells.h"

namespace rdmatgt::gui {

// One tab of the Queues page.
struct QueueKind {
  // `dump` holds the results of qps, cqs and resources under those names.
  Rows rows(Record dump) const;

  QString title;
  QString method;
  QString list;  // The array in the method's result.
  QStringList keys;
  Link::Kind link = Link::Kind::None;
  Columns columns;
  Rows (*daemonSheet)(Record) = nullptr;
};

QList<QueueKind> queueKinds();
Rows kernelSheet(Record object);
// A QP's pending work requests, or a CQ's latest completions.
Columns workColumns();
Rows workRows(Record object);
// Why the kernel's view is missing, if it is.
QString gapsOf(Record dump);

// To the queue whose number is `key` of `object`, on the same device.
Cell queueLink(Link::Kind kind, Record object, const QString& key);
Cell qpStateCell(Record qp);
Cell sendQueueCell(Record qp);
Cell adapterPortCell(Record object);

}  // namespace rdmatgt::gui
