#pragma once

#include <QAction>
#include <QBoxLayout>

#include "gui/client/feed.h"
#include "gui/models/changes.h"
#include "gui/models/load.h"
#include "gui/widgets/parts.h"
#include "gui/widgets/table.h"

class QLineEdit;
class QTabWidget;

namespace rdmatgt::gui {

// What the window gives to each of its pages.
struct Context {
  Feed& feed;
  const QJsonValue& status;
  const Load& load;
  std::function<void(const Link&)> follow;
  // After a change was applied, or a file written.
  std::function<void(const QString& message)> done;
};

// Only the page on show asks the daemon for anything.
class Page : public QWidget {
 public:
  // Polls what is on show. Called each second, and whenever that may have changed.
  virtual void refresh() = 0;
  // The context's status or load is new.
  virtual void followContext() {}
  // Selects an object of a kind that this page has.
  virtual void reveal(const Link& /*link*/) {}

  const QString& title() const { return m_title; }
  bool makesChanges() const { return m_makesChanges; }
  void focusFilter();
  void updateActions();

 protected:
  // Why an action cannot run now. Empty if it can.
  using Obstacle = std::function<QString()>;

  Page(QString title, Context context);

  const Context& context() const { return m_context; }
  QBoxLayout* toolbar() const { return m_toolbar; }
  QBoxLayout* body() const { return m_body; }

  // A failure shows at the top of the page until the query succeeds.
  void poll(const QString& method, const QJsonObject& params, std::function<void(Record)> handler);
  // Asks once. A failure shows in a dialog.
  void ask(const QString& method, const QJsonObject& params, std::function<void(Record)> handler);

  Table* makeTable(const QString& name, Columns columns, const QString& emptyText = {});
  static QTabWidget* makeTabs(const QString& name);
  // Adds the toolbar's filter box.
  void addFilter(const QList<Table*>& tables);
  void setFilterText(const QString& text);

  QAction* makeAction(const QString& text, const QKeySequence& shortcut, Obstacle obstacle,
                      std::function<void()> run);
  // The same, for an action that needs the administer role.
  QAction* makeChange(const QString& text, const QKeySequence& shortcut, Obstacle obstacle,
                      std::function<void()> run);
  void propose(Change change);
  // Fetches the names of the volumes and hosts first.
  void propose(std::function<Change(const Names&)> make);

 private:
  QString m_title;
  Context m_context;
  QBoxLayout* m_body;
  QBoxLayout* m_toolbar;
  QLineEdit* m_filter = nullptr;
  Banner* m_failure;
  QString m_failedMethod;
  QList<std::pair<QAction*, Obstacle>> m_actions;
  bool m_makesChanges = false;
};

Page* makeOverviewPage(const Context& context);
Page* makeSessionsPage(const Context& context);
Page* makeQueuesPage(const Context& context);
Page* makeAdaptersPage(const Context& context);
Page* makeStoragePage(const Context& context);
Page* makeEventsPage(const Context& context);

}  // namespace rdmatgt::gui
