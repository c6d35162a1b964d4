#pragma once

#include <QDialog>
#include <QTimer>

#include "gui/client/feed.h"
#include "gui/models/changes.h"
#include "gui/widgets/parts.h"

class QPushButton;

namespace rdmatgt::gui {

// A form with the daemon's plan for it. Only a plan that is on show can be applied, and only to
// the configuration that it was made for.
class ChangeDialog : public QDialog {
 public:
  ChangeDialog(Feed& feed, Change change, QWidget* parent);
  void reject() override;

 private:
  QWidget* makeEditor(const Field& field);
  QWidget* makeNameList(const Field& field);
  void setValue(const QString& key, const QJsonValue& value);
  void withdrawPlan();
  void requestPlan();
  void apply();

  Feed& m_feed;
  Change m_change;
  QJsonObject m_values;
  QJsonValue m_revision;
  int m_edition = 0;  // Of the form. A plan for an earlier one is dropped.
  bool m_applying = false;
  QTimer m_pause;
  QWidget* m_form;
  QPlainTextEdit* m_plan;
  QPlainTextEdit* m_command;
  Banner* m_trouble;
  QPushButton* m_apply = nullptr;
  QPushButton* m_copy = nullptr;
};

// Shows text to read and copy.
void showText(QWidget* parent, const QString& title, const QString& text);

}  // namespace rdmatgt::gui
