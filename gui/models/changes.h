#pragma once

#include <QJsonObject>

#include "gui/models/cells.h"

// Every change that the window can make, as a form for one API method.
namespace rdmatgt::gui {

struct Field {
  enum class Kind {
    Text,
    Secret,
    Number,
    Words,   // A list, typed with commas or spaces.
    Choice,  // One of `choices`.
    Names,   // Any of `choices`.
    Flag,
  };

  // What the typed text means. Undefined for nothing; a number that is none stays text, so that
  // the daemon says what is wrong with it.
  QJsonValue valueOf(const QString& text) const;

  QString key;
  QString label;
  Kind kind = Kind::Text;
  bool required = false;
  QString hint;
  QStringList initial;
  QStringList choices;
};

struct Change {
  // The label of the first required field that has no value. Empty if there is none.
  QString missing(const QJsonObject& values) const;
  QJsonObject params(const QJsonObject& values) const;

  QString title;
  QString verb;  // On the button.
  QString method;
  QString note;
  QJsonObject fixed;
  QList<Field> fields;
  std::function<void(QJsonObject& params)> finish;
};

// The names that forms offer.
struct Names {
  QStringList volumes;
  QStringList hosts;
};

namespace changes {

Change createVolume(const Names& names);
Change addVolume(const Names& names);
Change growVolume(Record volume);
Change removeVolume(Record volume);
Change adoptVolume(Record volume);
Change clearSyncFailure(Record volume);
Change snapshot(const Names& names, const QString& volume);
Change cloneVolume(Record volume);
Change exportVolume(const Names& names, const QString& volume, const QString& host);
Change unexport(Record entry);
// `key` is "host" or "volume".
Change limit(const QString& key, Record hostOrVolume);
Change addHost(const Names& names);
Change removeHost(Record host);
Change allowHost(const Names& names, Record allowance);
Change addPortal();
Change removePortal(Record portal);
Change clearReservations(Record reservation);
Change disconnect(Record session);
Change disconnectHost(Record host);
Change rollBack();

}  // namespace changes

// A plan in words.
QString describePlan(Record plan);

}  // namespace rdmatgt::gui
