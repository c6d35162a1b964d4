#pragma once

#include "gui/models/load.h"

namespace rdmatgt::gui {

struct Problem {
  Tone tone = Tone::Warning;
  QString message;
  QString advice;  // Whom it affects, and the fix.
  Link subject;
};

QList<Problem> problemsOf(Record status);
QString describeProblems(const QList<Problem>& problems);
// From the result of `doctor`.
QString describeFindings(Record result);
// One sentence on what the daemon serves.
QString summaryOf(Record status);

Columns busiestColumns(const Load& load, Load::Of kind);
Columns spaceColumns();
// The volumes that lie in a file system.
Rows spaceRows(Record volumes);

}  // namespace rdmatgt::gui
