#include "gui/pages/page.h"

#include <QLineEdit>
#include <QTabWidget>

#include "gui/dialogs/change_dialog.h"
#include "gui/models/storage.h"

namespace rdmatgt::gui {

Page::Page(QString title, Context context)
    : m_title(std::move(title)),
      m_context(std::move(context)),
      m_body(new QVBoxLayout(this)),
      m_toolbar(new QHBoxLayout),
      m_failure(new Banner("failure")) {
  setAccessibleName(m_title + " page");
  m_body->setContentsMargins(0, 0, 0, 0);
  m_body->setSpacing(kGap);
  m_toolbar->setSpacing(6);
  m_toolbar->addStrut(fontMetrics().height() + 14);
  m_toolbar->addWidget(new Label(m_title, Tone::Heading, 1.45));
  m_toolbar->addSpacing(kGap);
  m_toolbar->addStretch();
  m_body->addLayout(m_toolbar);
  m_body->addWidget(m_failure);
}

void Page::poll(const QString& method, const QJsonObject& params,
                std::function<void(Record)> handler) {
  m_context.feed.poll(
      this, method, params, [this, method, handler = std::move(handler)](const Reply& reply) {
        if (!reply.ok()) {
          m_failedMethod = method;
          return m_failure->display(Tone::Warning, "Cannot show " + method + ": " + reply.error);
        }
        if (method == m_failedMethod) m_failure->display(Tone::Warning, {});
        handler(reply.result);
        updateActions();
      });
}

void Page::ask(const QString& method, const QJsonObject& params,
               std::function<void(Record)> handler) {
  m_context.feed.source().call(method, params, this,
                               [this, method, handler = std::move(handler)](const Reply& reply) {
                                 if (!reply.ok())
                                   return showText(this, "No answer to " + method, reply.error);
                                 handler(reply.result);
                               });
}

Table* Page::makeTable(const QString& name, Columns columns, const QString& emptyText) {
  auto* table = new Table(name, std::move(columns), m_context.follow);
  table->setEmptyText(emptyText);
  return table;
}

QTabWidget* Page::makeTabs(const QString& name) {
  auto* tabs = new QTabWidget;
  tabs->setAccessibleName(name);
  return tabs;
}

void Page::addFilter(const QList<Table*>& tables) {
  m_filter = new QLineEdit;
  m_filter->setAccessibleName("Filter " + m_title.toLower());
  m_filter->setPlaceholderText("Filter (Ctrl+F)");
  m_filter->setClearButtonEnabled(true);
  m_filter->setMaximumWidth(240);
  m_toolbar->insertWidget(m_toolbar->count() - 1, m_filter, 10);  // Before the stretch.
  for (Table* table : tables) {
    connect(m_filter, &QLineEdit::textChanged, table, &Table::setFilter);
    table->onFilterInTheWay = [this] { m_filter->clear(); };
  }
}

void Page::setFilterText(const QString& text) { m_filter->setText(text); }

void Page::focusFilter() {
  if (m_filter == nullptr) return;
  m_filter->setFocus();
  m_filter->selectAll();
}

QAction* Page::makeAction(const QString& text, const QKeySequence& shortcut, Obstacle obstacle,
                          std::function<void()> run) {
  auto* action = new QAction(text, this);
  action->setShortcut(shortcut);
  addAction(action);
  connect(action, &QAction::triggered, this, std::move(run));
  m_actions.append({action, std::move(obstacle)});
  return action;
}

QAction* Page::makeChange(const QString& text, const QKeySequence& shortcut, Obstacle obstacle,
                          std::function<void()> run) {
  m_makesChanges = true;
  const auto either = [this, obstacle = std::move(obstacle)] {
    const QString general = m_context.feed.obstacleToChanges();
    return general.isEmpty() && obstacle ? obstacle() : general;
  };
  return makeAction(text, shortcut, either, std::move(run));
}

void Page::updateActions() {
  for (const auto& [action, obstacle] : std::as_const(m_actions)) {
    const QString reason = obstacle ? obstacle() : QString();
    action->setEnabled(reason.isEmpty());
    action->setStatusTip(reason);
    action->setToolTip(toolTipText(reason.isEmpty() ? action->shortcut().toString() : reason));
  }
}

void Page::propose(Change change) {
  const QString message = "Done: " + change.title;
  auto* dialog = new ChangeDialog(m_context.feed, std::move(change), this);
  connect(dialog, &QDialog::accepted, this, [this, message] { m_context.done(message); });
  dialog->open();
}

void Page::propose(std::function<Change(const Names&)> make) {
  ask("volumes", {}, [this, make = std::move(make)](Record volumes) {
    ask("hosts", {}, [this, make, volumes](Record hosts) {
      propose(make({namesOf(volumes, "volumes"), namesOf(hosts, "hosts")}));
    });
  });
}

}  // namespace rdmatgt::gui
