#pragma once

#include <QJsonObject>

#include "gui/client/source.h"

namespace rdmatgt::gui {

// Reads a support bundle or an exported dump, off the window's thread. The result is its object.
void readBundle(const QString& path, QObject* context, Source::Handler handler);
// Writes results, by method name, in the same format. Returns the error, if there is one.
QString writeBundle(const QString& path, const QJsonObject& results);

}  // namespace rdmatgt::gui
