#pragma once

#include <QJsonObject>
#include <QStringList>

namespace rdmatgt::gui {

// The CLI's arguments for a call of the API. A secret is never among them.
QStringList cliArguments(const QString& method, const QJsonObject& params);

}  // namespace rdmatgt::gui
