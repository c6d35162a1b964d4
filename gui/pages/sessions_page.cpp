#include <QSplitter>
#include <QTabWidget>

#include "gui/dialogs/change_dialog.h"
#include "gui/models/sessions.h"
#include "gui/pages/page.h"

namespace rdmatgt::gui {
namespace {

class SessionsPage final : public Page {
 public:
  explicit SessionsPage(const Context& context) : Page("Sessions", context) {
    m_sessions = makeTable("Sessions", sessionColumns(context.load), "No host is logged in.");
    m_refusals = makeTable("Refused logins", refusalColumns(), "No login has been refused.");
    m_sessions->sortFirstBy(1);
    m_sessions->selectFirstOnce();
    m_refusals->sortFirstBy(0, Qt::DescendingOrder);
    m_refusals->selectFirstOnce();
    m_sessions->onSelection = [this] { followSession(); };
    m_refusals->onSelection = [this] { followRefusal(); };
    addFilter({m_sessions, m_refusals});
    addActions();

    m_lists->addTab(m_sessions, "Connected");
    m_lists->addTab(m_refusals, "Refused logins");
    m_details = makeDetails();
    body()->addWidget(makeSplitter("sessions", Qt::Vertical, {m_lists, m_details}, {9, 11}), 1);
    body()->addWidget(m_cause);
    connect(m_lists, &QTabWidget::currentChanged, this, [this] { followTab(); });
    followTab();
  }

  void refresh() override {
    poll("sessions", {}, [this](Record result) {
      m_rows = rowsOf(result["sessions"], {"id"});
      m_lists->setTabText(0, QString("Connected (%1)").arg(m_rows.size()));
      m_sessions->setRows(m_rows);
      revealWanted();
    });
    poll("events", {{"kind", "refusal"}}, [this](Record result) {
      m_refused = refusalRows(result["events"]);
      m_lists->setTabText(1, QString("Refused logins (%1)").arg(m_refused.size()));
      m_refusals->setRows(m_refused);
      revealWanted();
    });
    pollDetails();
  }

  void followContext() override { m_sessions->setRows(m_rows); }

  void reveal(const Link& link) override {
    using Kind = Link::Kind;
    m_lists->setCurrentWidget(link.kind == Kind::Refusal ? m_refusals : m_sessions);
    if (link.kind == Kind::Session) return m_sessions->reveal(link.id);
    if (link.kind == Kind::SessionsOfHost) setFilterText(link.id);
    m_wanted = link;
    revealWanted();
  }

 private:
  void addActions() {
    m_disconnect = makeChange(
        "Disconnect…", QKeySequence("Ctrl+D"),
        [this] { return m_sessions->selected().key.isEmpty() ? "Select one session." : ""; },
        [this] { propose(changes::disconnect(m_sessions->selected().record)); });
    m_allow = makeChange(
        "Allow…", QKeySequence("Ctrl+L"),
        [this] { return obstacleToAllowing(m_refusals->selected().record); },
        [this] { allow(m_refusals->selected().record); });
    m_sessions->addAction(m_disconnect);
    m_refusals->addAction(m_allow);
    toolbar()->addWidget(buttonFor(m_disconnect));
    toolbar()->addWidget(buttonFor(m_allow));
  }

  QWidget* makeDetails() {
    const QString none = "Select a session.";
    m_sheet = makeTable("Session", Sheet::columns(), none);
    m_sheet->hideTitles();
    m_channels = makeTable("Channels", channelColumns(), none);
    m_commands = makeTable("Oldest commands", commandColumns(), "No command is in flight.");
    m_handshake =
        makeTable("Handshake", handshakeColumns(), "Only RDMA sessions have a CM handshake.");
    m_parameters = makeTable("Parameters", Sheet::columns(), none);
    m_luns = makeTable("LUNs", lunColumns(), none);
    m_card = new Card("Session", m_sheet);
    QTabWidget* tabs = makeTabs("Session details");
    for (Table* table : {m_channels, m_commands, m_handshake, m_parameters, m_luns})
      tabs->addTab(table, table->accessibleName());
    return makeSplitter("session", Qt::Horizontal, {m_card, tabs}, {4, 7});
  }

  void followTab() {
    const bool connected = m_lists->currentWidget() == m_sessions;
    m_details->setVisible(connected);
    m_disconnect->setVisible(connected);
    m_allow->setVisible(!connected);
    followRefusal();
  }

  void followSession() {
    const Row session = m_sessions->selected();
    if (std::exchange(m_shown, session.key) != session.key) {
      m_qps = {};
      m_commands->setRows({});
      pollDetails();
    }
    m_card->setTitle(session.key.isEmpty()
                         ? "Session"
                         : "Session " + session.key + " of " + textOf(session.record["host"]));
    m_sheet->setRows(sessionSheet(session.record, context().load));
    m_channels->setRows(channelRows(session.record, m_qps));
    m_handshake->setRows(handshakeSheet(m_qps[0]));
    m_parameters->setRows(parameterSheet(session.record));
    m_luns->setRows(rowsOf(session.record["luns"], {"lun"}));
    updateActions();
  }

  void pollDetails() {
    const Row session = m_sessions->selected();
    if (session.key.isEmpty()) return;
    const QJsonObject params{{"session", session.record["id"]}};
    poll("inflight", params, [this, key = session.key](Record result) {
      if (key == m_shown) m_commands->setRows(rowsOf(result["commands"], {"tag"}));
    });
    if (session.record["transport"] == "iscsi") return;
    poll("qps", params, [this, key = session.key](Record result) {
      if (key != m_shown) return;
      m_qps = result["qps"];
      followSession();
    });
  }

  void followRefusal() {
    const QJsonValue refusal = m_refusals->selected().record;
    const bool shown = m_lists->currentWidget() == m_refusals && refusal.isObject();
    const QString text = textOf(refusal["message"]) + '\n' + obstacleToAllowing(refusal);
    m_cause->display(Tone::Warning, shown ? text.trimmed() : QString());
    updateActions();
  }

  void revealWanted() {
    const bool refusal = m_wanted.kind == Link::Kind::Refusal;
    if (!m_wanted || (refusal ? m_refused : m_rows).isEmpty()) return;
    const QString who = std::exchange(m_wanted, {}).id;
    if (refusal) {
      m_refusals->reveal(latestRefusalOf(m_refused, who));
    } else if (const QString key = slowestSessionOf(m_rows, who, context().load); !key.isEmpty()) {
      m_sessions->reveal(key);
    }
  }

  void allow(Record refusal) {
    ask("why", {{"host", refusal["initiator"]}}, [this, refusal](Record why) {
      const QJsonValue allowance = allowanceFor(refusal, why);
      if (!allowance.isObject()) {
        return showText(
            this, "Nothing to allow",
            "The daemon offers no change for this refusal.\n\n" + textOf(why["summary"]));
      }
      propose([allowance](const Names& names) { return changes::allowHost(names, allowance); });
    });
  }

  QTabWidget* m_lists = makeTabs("Sessions and refusals");
  Banner* m_cause = new Banner("cause");
  QWidget* m_details = nullptr;
  Card* m_card = nullptr;
  Table* m_sessions = nullptr;
  Table* m_refusals = nullptr;
  Table* m_sheet = nullptr;
  Table* m_channels = nullptr;
  Table* m_commands = nullptr;
  Table* m_handshake = nullptr;
  Table* m_parameters = nullptr;
  Table* m_luns = nullptr;
  QAction* m_disconnect = nullptr;
  QAction* m_allow = nullptr;
  Rows m_rows;
  Rows m_refused;
  QJsonValue m_qps;  // Of the session m_shown.
  QString m_shown;
  Link m_wanted;  // Waits for its list.
};

}  // namespace

Page* makeSessionsPage(const Context& context) { return new SessionsPage(context); }

}  // namespace rdmatgt::gui
