#include "gui/models/commands.h"

#include <QHash>

#include "gui/models/cells.h"

namespace rdmatgt::gui {
namespace {

struct Syntax {
  QString command;
  QStringList positional;  // Parameters. All others become options of the same name.
  QHash<QString, QString> renamed;
};

Syntax syntaxOf(const QString& method, const QJsonObject& params) {
  const QString dotted = QString(method).replace('.', ' ').replace('_', '-');
  if (method == "volume.create" || method == "volume.add") {
    return {dotted, {"name", "path"}, {{"hosts", "export"}}};
  }
  if (method == "volume.resize") return {dotted, {"name", "size"}};
  if (method == "volume.snapshot" || method == "volume.clone") return {dotted, {"volumes"}};
  if (method == "export" || method == "unexport") return {method, {"volume", "hosts"}};
  if (method == "limit.set") {
    const QString of = params.contains("host") ? "host" : "volume";
    return {"limit " + of, {of}, {{"bytes_per_second", "bandwidth"}}};
  }
  if (method.startsWith("portal.")) return {dotted, {"protocol", "address"}};
  if (method == "reservations.clear") return {"volume clear-reservations", {"volume"}};
  if (method == "disconnect") return {method, {"session", "host"}};
  if (method == "config.rollback") return {"rollback"};
  return {dotted, {"name"}, {{"volumes", "volume"}}};
}

QStringList wordsOf(Record value) {
  if (value.isObject())
    return wordsOf(value["name"]) + wordsOf(value["clone"]) + wordsOf(value["path"]);
  if (value.isUndefined() || value.isNull()) return {};
  if (!value.isArray()) return {textOf(value)};
  QStringList words;
  for (const QJsonValue item : value.toArray()) words += wordsOf(item);
  return words;
}

}  // namespace

QStringList cliArguments(const QString& method, const QJsonObject& params) {
  const Syntax syntax = syntaxOf(method, params);
  QStringList words = syntax.command.split(' ');
  for (const QString& key : syntax.positional) words += wordsOf(params[key]);
  for (const QString& key : params.keys()) {
    if (syntax.positional.contains(key)) continue;
    const QString option = "--" + syntax.renamed.value(key, key).replace('_', '-');
    if (key.endsWith("secret")) {
      words << option << "-";  // From standard input, to keep it out of the shell's history.
    } else if (params[key].isBool()) {
      if (params[key].toBool()) words << option;
    } else {
      for (const QString& word : wordsOf(params[key])) {
        // A peer's name must not pass for another option.
        words +=
            word.startsWith('-') ? QStringList{option + '=' + word} : QStringList{option, word};
      }
    }
  }
  return words;
}

}  // namespace rdmatgt::gui
