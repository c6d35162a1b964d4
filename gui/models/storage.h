#pragma once

#include "gui/models/load.h"

namespace rdmatgt::gui {

// One tab of the Storage page.
struct StorageKind {
  QString title;
  QString method;
  Link::Kind link = Link::Kind::None;
  QString emptyText;
  Columns columns;
  std::function<Rows(Record result)> rows;
};

enum class StorageTab { Volumes, Hosts, Exports, Snapshots, Reservations, Portals };

// In the order of StorageTab.
QList<StorageKind> storageKinds(const Load& load);
Rows volumeSheet(Record volume, const Load& load);
Rows hostSheet(Record host, const Load& load);
Columns exportColumns();
Rows exportRows(Record volumeOrHost);
// Whether there is a portal, a volume, a host, an export and a session.
QList<bool> setupProgress(Record status, Record volumes);
// From the result of `connect_help`.
QString describeLoginLines(Record help);
// The names in the array `list` of a result.
QStringList namesOf(Record result, const QString& list);

}  // namespace rdmatgt::gui
