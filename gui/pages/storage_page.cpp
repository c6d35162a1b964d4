#include <QMenu>
#include <QPushButton>
#include <QSplitter>
#include <QTabWidget>

#include "gui/dialogs/change_dialog.h"
#include "gui/models/storage.h"
#include "gui/pages/page.h"
#include "gui/widgets/guide.h"

namespace rdmatgt::gui {
namespace {

using Tab = StorageTab;

class StoragePage final : public Page {
 public:
  explicit StoragePage(const Context& context)
      : Page("Storage", context), m_kinds(storageKinds(context.load)) {
    for (const StorageKind& kind : m_kinds) {
      Table* list = makeTable(kind.title, kind.columns, kind.emptyText);
      list->sortFirstBy(0);
      list->selectFirstOnce();
      list->onSelection = [this] { showDetails(); };
      m_tabs->addTab(list, kind.title);
      m_tables << list;
    }
    addFilter(m_tables);
    m_more->setToolTipsVisible(true);
    addVolumeActions();
    addRareVolumeActions();
    addHostActions();
    addOtherActions();
    auto* more = new QPushButton("More");
    more->setMenu(m_more);
    toolbar()->addWidget(more);
    addGuide();
    body()->addWidget(makeSplitter("storage", Qt::Vertical, {m_tabs, makeDetails()}, {8, 9}), 1);
    connect(m_tabs, &QTabWidget::currentChanged, this, [this] {
      followTab();
      refresh();
    });
    followTab();
  }

  void refresh() override {
    const QString method = m_kinds[m_tabs->currentIndex()].method;
    poll(method, {}, [this, method](Record result) {
      m_results[method] = result;
      followContext();
    });
    if (m_guide->isVisible() && method != "volumes") {
      poll("volumes", {}, [this](Record result) { m_results["volumes"] = result; });
    }
  }

  void followContext() override {
    const int index = m_tabs->currentIndex();
    m_tables[index]->setRows(m_kinds[index].rows(m_results.value(m_kinds[index].method)));
    if (context().status.isObject())
      m_guide->display(setupProgress(context().status, m_results.value("volumes")));
  }

  void reveal(const Link& link) override {
    for (int index = 0; index < m_kinds.size(); ++index) {
      if (m_kinds[index].link != link.kind) continue;
      m_tabs->setCurrentIndex(index);
      m_tables[index]->reveal(link.id);
    }
  }

 private:
  enum class Place { Toolbar, Menu };

  Table* table(Tab tab) const { return m_tables[static_cast<int>(tab)]; }
  QJsonValue selected(Tab tab) const { return table(tab)->selected().record; }
  QString selectedName(Tab tab) const { return textOf(selected(tab)["name"]); }
  Obstacle needsRow(Tab tab) const {
    return [this, tab] { return selected(tab).isObject() ? "" : "Select one row."; };
  }

  // The action shows only with its tab.
  void offer(Tab tab, Place place, QAction* action) {
    table(tab)->addAction(action);
    if (place == Place::Menu) {
      m_more->addAction(action);
    } else {
      toolbar()->addWidget(buttonFor(action));
    }
  }

  void offerForRow(Tab tab, Place place, const QString& text,
                   const std::function<Change(Record)>& make, const QKeySequence& shortcut = {}) {
    offer(tab, place,
          makeChange(text, shortcut, needsRow(tab), [=, this] { propose(make(selected(tab))); }));
  }

  QAction* exportAction(const QString& text, const QKeySequence& shortcut = {}) {
    return makeChange(text, shortcut, {}, [this] {
      const bool toHost = m_tabs->currentWidget() == table(Tab::Hosts);
      propose([volume = selectedName(Tab::Volumes), host = toHost ? selectedName(Tab::Hosts) : ""](
                  const Names& names) { return changes::exportVolume(names, volume, host); });
    });
  }

  QAction* snapshotAction() {
    return makeChange("Snapshot…", {}, {}, [this] {
      propose([volume = selectedName(Tab::Volumes)](const Names& names) {
        return changes::snapshot(names, volume);
      });
    });
  }

  QAction* formAction(const QString& text, Change (*make)(const Names&),
                      const QKeySequence& shortcut = {}) {
    return makeChange(text, shortcut, {}, [this, make] { propose(make); });
  }

  QAction* portalAction(const QString& text, const QKeySequence& shortcut = {}) {
    return makeChange(text, shortcut, {}, [this] { propose(changes::addPortal()); });
  }

  void addVolumeActions() {
    const Tab tab = Tab::Volumes;
    offer(tab, Place::Toolbar, formAction("Create…", changes::createVolume, QKeySequence::New));
    offer(tab, Place::Toolbar, exportAction("Export…", QKeySequence("Ctrl+E")));
    offerForRow(tab, Place::Toolbar, "Grow…", changes::growVolume, QKeySequence("Ctrl+G"));
    offerForRow(tab, Place::Toolbar, "Limit…",
                [](Record volume) { return changes::limit("volume", volume); });
    offer(tab, Place::Toolbar, snapshotAction());
  }

  void addRareVolumeActions() {
    const Tab tab = Tab::Volumes;
    offer(tab, Place::Menu, formAction("Serve an existing file…", changes::addVolume));
    offerForRow(tab, Place::Menu, "Clone…", changes::cloneVolume);
    offerForRow(tab, Place::Menu, "Adopt its store…", changes::adoptVolume);
    offerForRow(tab, Place::Menu, "Clear a failed sync…", changes::clearSyncFailure);
    offerForRow(tab, Place::Menu, "Remove…", changes::removeVolume);
  }

  void addHostActions() {
    const Tab tab = Tab::Hosts;
    offer(tab, Place::Toolbar, formAction("Add…", changes::addHost, QKeySequence::New));
    offer(tab, Place::Toolbar, exportAction("Export…", QKeySequence("Ctrl+E")));
    offerForRow(tab, Place::Toolbar, "Limit…",
                [](Record host) { return changes::limit("host", host); });
    offerForRow(tab, Place::Toolbar, "Disconnect…", changes::disconnectHost,
                QKeySequence("Ctrl+D"));
    offer(tab, Place::Toolbar, makeAction("How to connect…", {}, needsRow(tab), [this] {
            showLoginLines(selectedName(Tab::Hosts));
          }));
    offerForRow(tab, Place::Menu, "Remove…", changes::removeHost);
  }

  void addOtherActions() {
    offer(Tab::Exports, Place::Toolbar, exportAction("Export…", QKeySequence("Ctrl+E")));
    offerForRow(Tab::Exports, Place::Toolbar, "Unexport…", changes::unexport);
    offer(Tab::Snapshots, Place::Toolbar, snapshotAction());
    offerForRow(Tab::Reservations, Place::Toolbar, "Clear…", changes::clearReservations);
    offer(Tab::Portals, Place::Toolbar, portalAction("Add…", QKeySequence::New));
    offerForRow(Tab::Portals, Place::Toolbar, "Remove…", changes::removePortal);
    m_more->addSeparator();
    m_more->addAction(makeChange("Roll back the configuration…", {}, {},
                                 [this] { propose(changes::rollBack()); }));
  }

  void addGuide() {
    const auto firstHost = [this] {
      ask("hosts", {}, [this](Record hosts) { showLoginLines(namesOf(hosts, "hosts").value(0)); });
    };
    const auto noHost = [this] {
      return context().status["counts"]["hosts"].toInt() > 0 ? "" : "Add a host first.";
    };
    m_guide = new Guide(
        "From a file to a connected host",
        {{"Listen",
          "A portal is an address where hosts reach this target.",
          {portalAction("Add portal…")}},
         {"Make a disk",
          "A volume is a new file, or a file or device that exists.",
          {formAction("New file…", changes::createVolume),
           formAction("Existing…", changes::addVolume)}},
         {"Name the host",
          "Only hosts that you name can log in.",
          {formAction("Add host…", changes::addHost)}},
         {"Export", "Give the volume to the host, as a LUN.", {exportAction("Export volume…")}},
         {"Connect",
          "Run the login lines on the host.",
          {makeAction("Show login lines…", {}, noHost, firstHost)}}});
    body()->addWidget(m_guide);
  }

  void showLoginLines(const QString& host) {
    ask("connect_help", {{"host", host}}, [this, host](Record help) {
      showText(this, "How to connect " + host, describeLoginLines(help));
    });
  }

  QWidget* makeDetails() {
    m_sheet = makeTable("Details", Sheet::columns(), "Select one row.");
    m_sheet->hideTitles();
    m_exports = makeTable("Its exports", exportColumns(), "There are none.");
    m_exports->sortFirstBy(3);
    m_card = new Card("Details", m_sheet);
    m_details =
        makeSplitter("stored", Qt::Horizontal, {m_card, new Card("Exports", m_exports)}, {1, 1});
    return m_details;
  }

  void followTab() {
    for (Table* list : std::as_const(m_tables)) {
      for (QAction* action : list->actions()) action->setVisible(list == m_tabs->currentWidget());
    }
    followContext();
  }

  void showDetails() {
    const auto tab = static_cast<Tab>(m_tabs->currentIndex());
    const bool host = tab == Tab::Hosts;
    m_details->setVisible((host || tab == Tab::Volumes) &&
                          table(tab)->rows().unfilteredCount() > 0);
    m_card->setTitle((host ? "Host " : "Volume ") + selectedName(tab));
    m_sheet->setRows((host ? hostSheet : volumeSheet)(selected(tab), context().load));
    m_exports->setRows(exportRows(selected(tab)));
    updateActions();
  }

  const QList<StorageKind> m_kinds;
  QList<Table*> m_tables;
  QTabWidget* m_tabs = makeTabs("Kinds of object");
  QMenu* m_more = new QMenu(this);
  Guide* m_guide = nullptr;
  QWidget* m_details = nullptr;
  Card* m_card = nullptr;
  Table* m_sheet = nullptr;
  Table* m_exports = nullptr;
  QJsonObject m_results;  // By method.
};

}  // namespace

Page* makeStoragePage(const Context& context) { return new StoragePage(context); }

}  // namespace rdmatgt::gui
