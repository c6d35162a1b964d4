#include <QCheckBox>
#include <QFileDialog>
#include <QSplitter>
#include <QTabWidget>

#include "gui/client/bundle.h"
#include "gui/dialogs/change_dialog.h"
#include "gui/models/queues.h"
#include "gui/pages/page.h"

namespace rdmatgt::gui {
namespace {

class QueuesPage final : public Page {
 public:
  explicit QueuesPage(const Context& context) : Page("Queues", context) {
    for (const QueueKind& kind : m_kinds) {
      Table* table = makeTable(kind.title, kind.columns, "The daemon has no " + kind.title + '.');
      table->sortFirstBy(0);
      table->selectFirstOnce();
      table->onSelection = [this] { showDetails(); };
      m_tabs->addTab(table, kind.title);
      m_tables << table;
    }
    addFilter(m_tables);
    addActions();
    body()->addWidget(m_gaps);
    body()->addWidget(m_mode);
    body()->addWidget(makeSplitter("queues", Qt::Vertical, {m_tabs, makeDetails()}, {9, 11}), 1);
    connect(m_tabs, &QTabWidget::currentChanged, this, [this] { showDump(); });
  }

  void refresh() override {
    if (m_freeze->isChecked()) return;
    for (const QString method : {"qps", "cqs", "resources"}) {
      poll(method, {{"all", m_all->isChecked()}}, [this, method](Record result) {
        if (m_freeze->isChecked()) return;
        m_dump[method] = result;
        m_dumpTime = context().feed.now();
        if (method == m_kinds[m_tabs->currentIndex()].method) showDump();
        showCounts();
      });
    }
  }

  void reveal(const Link& link) override {
    for (int index = 0; index < m_kinds.size(); ++index) {
      if (m_kinds[index].link != link.kind) continue;
      m_tabs->setCurrentIndex(index);
      m_tables[index]->reveal(link.id);
    }
  }

 private:
  void addActions() {
    m_all->setToolTip("Also show the queues of the kernel and of other programs");
    connect(m_all, &QCheckBox::toggled, this, [this] { refresh(); });
    toolbar()->addWidget(m_all);
    const auto noDump = [this] { return m_dump.isEmpty() ? "There is no dump yet." : ""; };
    m_freeze = makeAction("Freeze", QKeySequence("Ctrl+P"), noDump, [this] { followMode(); });
    m_compare = makeAction("Compare", QKeySequence("Ctrl+M"), noDump, [this] {
      m_freeze->setChecked(false);
      compareWith(m_compare->isChecked() ? m_dump : QJsonValue(), m_dumpTime);
    });
    m_freeze->setCheckable(true);
    m_compare->setCheckable(true);
    for (QAction* action : {m_freeze, m_compare,
                            makeAction("Compare with file…", {}, noDump,
                                       [this] { chooseFile(QFileDialog::AcceptOpen); }),
                            makeAction("Export…", QKeySequence::Save, noDump,
                                       [this] { chooseFile(QFileDialog::AcceptSave); })}) {
      toolbar()->addWidget(buttonFor(action));
    }
  }

  QWidget* makeDetails() {
    m_own = makeTable("Daemon's view", Sheet::columns(), "Select one of the daemon's queues.");
    m_kernel = makeTable("Kernel and driver", Sheet::columns(),
                         "Select an object that the kernel reports.");
    m_work = makeTable("Work", workColumns(), "There is none at this instant.");
    m_own->hideTitles();
    m_kernel->hideTitles();
    m_ownCard = new Card("Daemon's view", m_own);
    m_workCard = new Card("Pending work requests", m_work);
    return makeSplitter("queue", Qt::Horizontal,
                        {m_ownCard, m_workCard, new Card("Kernel and driver", m_kernel)},
                        {29, 43, 28});
  }

  void chooseFile(QFileDialog::AcceptMode mode) {
    auto* dialog = new QFileDialog(this, {}, {}, "Dumps and bundles (*.json);;All files (*)");
    dialog->setAttribute(Qt::WA_DeleteOnClose);
    dialog->setAcceptMode(mode);
    if (mode == QFileDialog::AcceptSave) dialog->selectFile("queues.json");
    // The dump that was on show at the click.
    connect(dialog, &QFileDialog::fileSelected, this,
            [this, mode, dump = m_dump](const QString& path) {
              if (mode == QFileDialog::AcceptOpen) return compareWithFile(path);
              const QString error = writeBundle(path, dump);
              if (!error.isEmpty()) return showText(this, "Export failed", error);
              context().done("Exported to " + path);
            });
    dialog->open();
  }

  void compareWithFile(const QString& path) {
    readBundle(path, this, [this](const Reply& reply) {
      if (!reply.ok()) return showText(this, "Cannot compare", reply.error);
      m_compare->setChecked(true);
      compareWith(reply.result["results"], reply.result["time_ms"].toDouble() / 1000);
    });
  }

  void compareWith(Record dump, double time) {
    m_baseline = dump;
    m_baselineTime = time;
    for (int index = 0; index < m_kinds.size(); ++index) {
      m_tables[index]->rows().setBaseline(dump.isObject() ? std::optional(m_kinds[index].rows(dump))
                                                          : std::nullopt);
    }
    showDump();
    followMode();
  }

  void followMode() {
    QString text;
    if (m_freeze->isChecked()) text = "Frozen at " + formatTime(m_dumpTime) + ". ";
    if (m_baseline.isObject()) {
      text +=
          "What has changed since " + formatTime(m_baselineTime) + " is marked as before → after.";
    }
    m_mode->display(Tone::Plain, text);
    m_all->setEnabled(text.isEmpty());
    refresh();
  }

  void showDump() {
    const int index = m_tabs->currentIndex();
    m_tables[index]->setRows(m_kinds[index].rows(m_dump));
  }

  void showCounts() {
    m_gaps->display(Tone::Warning, gapsOf(m_dump));
    for (int index = 0; index < m_kinds.size(); ++index) {
      const QueueKind& kind = m_kinds[index];
      const QJsonValue list = m_dump.value(kind.method)[kind.list];
      if (list.isArray())
        m_tabs->setTabText(index, kind.title + QString(" (%1)").arg(list.toArray().size()));
    }
  }

  void showDetails() {
    const QueueKind& kind = m_kinds[m_tabs->currentIndex()];
    const TableModel& model = m_tables[m_tabs->currentIndex()]->rows();
    const Row row = m_tables[m_tabs->currentIndex()]->selected();
    const QJsonValue before = model.baselineOf(row.key).record;
    const auto fill = [&](Table* table, Rows (*sheet)(Record)) {
      table->rows().setBaseline(before.isObject() ? std::optional(sheet(before)) : std::nullopt);
      table->setRows(sheet(row.record));
    };
    m_ownCard->setVisible(kind.daemonSheet != nullptr);
    if (kind.daemonSheet != nullptr) fill(m_own, kind.daemonSheet);
    fill(m_kernel, kernelSheet);
    m_workCard->setVisible(kind.link == Link::Kind::Qp || kind.link == Link::Kind::Cq);
    m_workCard->setTitle(kind.link == Link::Kind::Qp ? "Pending work requests"
                                                     : "Latest completions");
    m_work->setRows(workRows(row.record));
  }

  const QList<QueueKind> m_kinds = queueKinds();
  QList<Table*> m_tables;
  QTabWidget* m_tabs = makeTabs("Kinds of queue");
  QCheckBox* m_all = new QCheckBox("All owners");
  Banner* m_gaps = new Banner("gaps");
  Banner* m_mode = new Banner("mode");
  QAction* m_freeze = nullptr;
  QAction* m_compare = nullptr;
  Card* m_ownCard = nullptr;
  Card* m_workCard = nullptr;
  Table* m_own = nullptr;
  Table* m_kernel = nullptr;
  Table* m_work = nullptr;
  QJsonObject m_dump;
  QJsonValue m_baseline;
  double m_dumpTime = 0;
  double m_baselineTime = 0;
};

}  // namespace

Page* makeQueuesPage(const Context& context) { return new QueuesPage(context); }

}  // namespace rdmatgt::gui
