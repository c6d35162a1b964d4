#pragma once

#include "gui/models/load.h"

namespace rdmatgt::gui {

Columns sessionColumns(const Load& load);
Rows sessionSheet(Record session, const Load& load);
// Its key; empty if the host has no session.
QString slowestSessionOf(const Rows& sessions, const QString& host, const Load& load);

Columns channelColumns();
// `qps` is the array of the session's QPs.
Rows channelRows(Record session, Record qps);
Rows parameterSheet(Record session);
Columns handshakeColumns();
Rows handshakeSheet(Record qp);
Columns commandColumns();
Columns lunColumns();

Columns refusalColumns();
// One row for each initiator, address and rule: its latest event, with a `count`.
Rows refusalRows(Record events);
// The key of the row for a host, initiator or address; empty if there is none.
QString latestRefusalOf(const Rows& refusals, const QString& who);
// Why the refusal cannot be lifted by allowing its initiator. Empty if it can.
QString obstacleToAllowing(Record refusal);
// The parameters of `host.allow` that the result of `why` offers for the refusal, or null.
QJsonValue allowanceFor(Record refusal, Record why);

}  // namespace rdmatgt::gui
