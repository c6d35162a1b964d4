#include "gui/main_window.h"

#include <QActionGroup>
#include <QApplication>
#include <QFileDialog>
#include <QInputDialog>
#include <QMenuBar>
#include <QSettings>
#include <QStackedWidget>
#include <QStatusBar>
#include <algorithm>

#include "gui/models/overview.h"
#include "gui/pages/page.h"
#include "gui/widgets/sidebar.h"

namespace rdmatgt::gui {
namespace {

constexpr int kTickMs = 1000;
constexpr int kRateIntervalMs = 750;  // The answer is in before the next tick.
constexpr int kMessageMs = 8000;

void openWindow(std::unique_ptr<Source> source) {
  auto* window = new MainWindow(std::move(source));
  window->setAttribute(Qt::WA_DeleteOnClose);
  window->show();
}

// The page that shows such an object. Pages are in the order of their symbols.
Symbol homeOf(Link::Kind kind) {
  switch (kind) {
    case Link::Kind::Host:
    case Link::Kind::Volume:
    case Link::Kind::Portal: return Symbol::Storage;
    case Link::Kind::SessionsOfHost:
    case Link::Kind::Session:
    case Link::Kind::Refusal: return Symbol::Sessions;
    case Link::Kind::Qp:
    case Link::Kind::Cq:
    case Link::Kind::Srq: return Symbol::Queues;
    case Link::Kind::Adapter: return Symbol::Adapters;
    case Link::Kind::None: break;
  }
  return Symbol::Overview;
}

Cell connectionNotice(const Feed& feed) {
  const Source& source = feed.source();
  const QString stale =
      feed.lastReply().isValid()
          ? "What you see is stale: it is from " + feed.lastReply().toString("HH:mm:ss") + ". "
          : "";
  switch (source.state()) {
    case Source::State::Connecting: return {.text = "Connecting to " + source.name() + "…"};
    case Source::State::Silent:
      return {.text = stale + "The daemon is slow to answer.", .tone = Tone::Warning};
    case Source::State::Lost:
      return {.text = stale + source.trouble() + " Trying again…", .tone = Tone::Error};
    case Source::State::Unreadable: return {.text = source.trouble(), .tone = Tone::Error};
    case Source::State::Recorded:
      return {.text = "This is a recording, made at " + formatTime(feed.now()) + '.'};
    case Source::State::Live: break;
  }
  return {};
}

}  // namespace

MainWindow::MainWindow(std::unique_ptr<Source> source) : m_feed(std::move(source)) {
  const QSettings settings;
  applyTheme(static_cast<Theme>(settings.value("theme").toInt()));
  setWindowIcon(applicationIcon());
  m_sidebar = new Sidebar;
  m_stack = new QStackedWidget;
  m_notice = new Banner("notice");
  m_identity = new Label({}, Tone::Muted);
  statusBar()->addPermanentWidget(m_identity->shrinkable());

  auto* content = new QVBoxLayout;
  content->setContentsMargins(kGap + 2, kGap, kGap + 2, 0);
  content->setSpacing(kGap);
  content->addWidget(m_notice);
  content->addWidget(m_stack, 1);
  setCentralWidget(new QWidget);
  auto* layout = new QHBoxLayout(centralWidget());
  layout->setContentsMargins(0, 0, 0, 0);
  layout->setSpacing(0);
  layout->addWidget(m_sidebar);
  layout->addLayout(content, 1);
  addPages();
  addFileMenu();
  addViewMenu();

  if (!restoreGeometry(settings.value("geometry").toByteArray())) resize(1280, 800);
  connect(m_sidebar, &QListWidget::currentRowChanged, this, [this](int row) { showPage(row); });
  // Problems come first, so the page is not remembered.
  m_sidebar->setCurrentRow(0);
  m_sidebar->setFocus();
  m_feed.onStateChanged = [this] {
    showConnection();
    refresh();
  };
  connect(&m_tick, &QTimer::timeout, this, [this] { refresh(); });
  m_tick.start(kTickMs);
}

// The pages use the members, which would otherwise go first.
MainWindow::~MainWindow() {
  m_sidebar->disconnect(this);
  delete takeCentralWidget();
}

void MainWindow::addPages() {
  const Context context{m_feed, m_status, m_load, [this](const Link& link) { follow(link); },
                        [this](const QString& message) {
                          statusBar()->showMessage(plainText(message), kMessageMs);
                          m_feed.expire();
                          refresh();
                        }};
  for (const auto make : {makeOverviewPage, makeSessionsPage, makeQueuesPage, makeAdaptersPage,
                          makeStoragePage, makeEventsPage}) {
    Page* page = make(context);
    m_sidebar->addPage(page->title(), static_cast<Symbol>(m_pages.size()));
    m_stack->addWidget(page);
    m_pages << page;
  }
}

void MainWindow::addFileMenu() {
  QMenu* menu = menuBar()->addMenu("&File");
  menu->addAction("&Connect through ssh…", QKeySequence("Ctrl+K"), this, [this] {
    const QString host =
        QInputDialog::getText(this, "Connect through ssh", "Host, or user@host:").trimmed();
    if (!host.isEmpty()) openWindow(connectToDaemon({}, host));
  });
  menu->addAction("&Open a bundle…", QKeySequence::Open, this, [this] {
    const QString path =
        QFileDialog::getOpenFileName(this, "Open a bundle", {}, "Bundles (*.json);;All files (*)");
    if (!path.isEmpty()) openWindow(openBundle(path));
  });
  menu->addSeparator();
  menu->addAction("&Quit", QKeySequence("Ctrl+Q"), qApp, &QApplication::closeAllWindows);
}

void MainWindow::addViewMenu() {
  QMenu* menu = menuBar()->addMenu("&View");
  for (int index = 0; index < m_pages.size(); ++index) {
    menu->addAction(m_pages[index]->title(), QKeySequence(QString("Ctrl+%1").arg(index + 1)), this,
                    [this, index] { m_sidebar->setCurrentRow(index); });
  }
  menu->addSeparator();
  menu->addAction("&Back", QKeySequence("Alt+Left"), this, [this] { goBack(); });
  menu->addAction("&Filter", QKeySequence::Find, this, [this] { currentPage()->focusFilter(); });
  menu->addSeparator();
  auto* themes = new QActionGroup(this);
  for (const auto& [text, theme] : {std::pair("Light or dark as the &desktop", Theme::System),
                                    {"&Light", Theme::Light},
                                    {"D&ark", Theme::Dark}}) {
    QAction* action = menu->addAction(text, this, [chosen = theme] {
      QSettings().setValue("theme", static_cast<int>(chosen));
      applyTheme(chosen);
    });
    action->setCheckable(true);
    action->setChecked(QSettings().value("theme").toInt() == static_cast<int>(theme));
    themes->addAction(action);
  }
}

Page* MainWindow::currentPage() const { return m_pages[m_stack->currentIndex()]; }

void MainWindow::showPage(int index) {
  if (index < 0) return;
  m_stack->setCurrentIndex(index);
  showConnection();
  currentPage()->followContext();
  currentPage()->refresh();
}

void MainWindow::follow(const Link& link) {
  if (!link) return;
  const int home = static_cast<int>(homeOf(link.kind));
  if (home != m_stack->currentIndex()) m_trail << m_stack->currentIndex();
  m_sidebar->setCurrentRow(home);
  currentPage()->reveal(link);
}

void MainWindow::goBack() {
  if (!m_trail.isEmpty()) m_sidebar->setCurrentRow(m_trail.takeLast());
}

void MainWindow::refresh() {
  if (isMinimized()) return;
  m_feed.poll(this, "status", {}, [this](const Reply& reply) {
    if (!reply.ok()) return;
    const QJsonValue before = std::exchange(m_status, reply.result);
    if (before["problems"] == m_status["problems"]) return;
    showAlerts();
    currentPage()->followContext();
  });
  m_feed.poll(this, "statistics", {{"interval_ms", kRateIntervalMs}}, [this](const Reply& reply) {
    m_load.update(reply.result);
    currentPage()->followContext();
  });
  currentPage()->refresh();
}

void MainWindow::showAlerts() {
  QList<Tone> worst(m_pages.size(), Tone::Plain);
  for (const Problem& problem : problemsOf(m_status)) {
    for (const Symbol page : {Symbol::Overview, homeOf(problem.subject.kind)}) {
      Tone& tone = worst[static_cast<int>(page)];
      tone = std::max(tone, problem.tone);
    }
  }
  for (int index = 0; index < worst.size(); ++index) m_sidebar->setAlert(index, worst[index]);
}

void MainWindow::showConnection() {
  const QJsonValue& hello = m_feed.hello();
  Cell notice = connectionNotice(m_feed);
  if (notice.text.isEmpty() && hello.isObject() && currentPage()->makesChanges())
    notice.text = m_feed.obstacleToChanges();
  m_notice->display(notice.tone, notice.text);
  const QString where = m_feed.source().name();
  const QString title = hello["hostname"].toString(where) + (m_feed.isStale() ? " (stale)" : "");
  setWindowTitle(plainText(title) + " – rdmatgt");
  QStringList parts{where};
  if (hello["version"].isString()) {
    parts = {"rdmatgtd " + textOf(hello["version"]) + " on " + textOf(hello["hostname"]),
             m_feed.isRecorded() ? where : textOf(hello["user"]) + " may " + textOf(hello["role"])};
  }
  m_identity->display(parts.join("  ·  "));
  m_identity->setToolTip(toolTipText(where));
  currentPage()->updateActions();
}

void MainWindow::closeEvent(QCloseEvent* event) {
  QSettings().setValue("geometry", saveGeometry());
  QMainWindow::closeEvent(event);
}

}  // namespace rdmatgt::gui
