#include <QComboBox>
#include <QPushButton>
#include <QSettings>

#include "gui/dialogs/change_dialog.h"
#include "gui/models/overview.h"
#include "gui/pages/page.h"
#include "gui/widgets/chart.h"

namespace rdmatgt::gui {
namespace {

constexpr int kBannersMax = 3;
constexpr double kGapSeconds = 10;  // After a longer one, the daemon's history fills it.

class OverviewPage final : public Page {
 public:
  explicit OverviewPage(const Context& context) : Page("Overview", context) {
    addSpanChoice();
    toolbar()->addWidget(buttonFor(makeAction("Run doctor…", {}, {}, [this] {
      ask("doctor", {},
          [this](Record result) { showText(this, "Doctor", describeFindings(result)); });
    })));
    addProblems();

    auto* charts = new QHBoxLayout;
    for (Chart* chart : {m_iops, m_throughput, m_latency})
      charts->addWidget(new Card(chart->accessibleName(), chart), 1);
    body()->addLayout(charts, 5);

    m_hosts = makeTable("Busiest hosts", busiestColumns(context.load, Load::Of::Host),
                        "No host has done I/O.");
    m_volumes = makeTable("Busiest volumes", busiestColumns(context.load, Load::Of::Volume),
                          "No volume has had I/O.");
    m_space = makeTable("Free space", spaceColumns(), "No volume lies in a file system.");
    m_hosts->sortFirstBy(1, Qt::DescendingOrder);
    m_volumes->sortFirstBy(1, Qt::DescendingOrder);
    m_space->sortFirstBy(2);
    auto* tables = new QHBoxLayout;
    for (Table* table : {m_hosts, m_volumes, m_space})
      tables->addWidget(new Card(table->accessibleName(), table), 1);
    body()->addLayout(tables, 4);
    drawCharts();
  }

  void refresh() override {
    if (m_historyGeneration != context().feed.generation()) {
      poll("statistics.history", {}, [this](Record history) {
        m_historyGeneration = context().feed.generation();
        m_history.restore(history);
        drawCharts();
      });
    }
    poll("volumes", {}, [this](Record volumes) { m_space->setRows(spaceRows(volumes)); });
  }

  void followContext() override {
    showProblems();
    const QJsonValue& statistics = context().load.statistics();
    const double time = statistics["time_ms"].toDouble() / 1000;
    const double before = std::exchange(m_loadTime, time);
    if (time == before) return;
    if (before > 0 && time - before > kGapSeconds) m_historyGeneration = 0;
    m_history.add(statistics["time_ms"], statistics["total"]["rates"]);
    drawCharts();
    m_hosts->setRows(context().load.busiest(Load::Of::Host));
    m_volumes->setRows(context().load.busiest(Load::Of::Volume));
  }

 private:
  void addSpanChoice() {
    m_span->setAccessibleName("Time span");
    m_span->addItem("Last hour", Series::kSpanSeconds);
    m_span->addItem("Last 15 minutes", 900);
    m_span->addItem("Last 2 minutes", 120);
    m_span->setCurrentIndex(
        std::clamp(QSettings().value("overview/span").toInt(), 0, m_span->count() - 1));
    connect(m_span, &QComboBox::currentIndexChanged, this, [this](int index) {
      QSettings().setValue("overview/span", index);
      drawCharts();
    });
    toolbar()->addWidget(m_span);
  }

  void addProblems() {
    auto* list = new QVBoxLayout;
    list->setSpacing(4);
    for (int index = 0; index < kBannersMax; ++index) {
      auto* banner = new Banner("problem");
      auto* show = new QPushButton("Show");
      connect(show, &QPushButton::clicked, this,
              [this, index] { context().follow(m_problems.value(index).subject); });
      banner->row()->addWidget(show);
      list->addWidget(banner);
      m_banners.append({banner, show});
    }
    m_all = makeAction({}, {}, {},
                       [this] { showText(this, "Problems", describeProblems(m_problems)); });
    m_all->setVisible(false);
    toolbar()->insertWidget(toolbar()->indexOf(m_span), buttonFor(m_all));
    body()->addLayout(list);
  }

  void showProblems() {
    m_problems = problemsOf(context().status);
    for (int index = 0; index < kBannersMax; ++index) {
      const auto& [banner, show] = m_banners[index];
      Problem problem = m_problems.value(index);
      if (index == 0 && m_problems.isEmpty() && context().status.isObject()) {
        problem = {Tone::Good, "No problems. " + summaryOf(context().status)};
      }
      banner->display(problem.tone, (problem.message + '\n' + problem.advice).trimmed());
      show->setVisible(static_cast<bool>(problem.subject));
      show->setAccessibleName("Show " + plainText(problem.subject.id));
    }
    m_all->setText("All " + counted(m_problems.size(), "problem") + "…");
    m_all->setVisible(m_problems.size() > kBannersMax);
  }

  void drawCharts() {
    const double span = m_span->currentData().toDouble();
    m_iops->display(m_history.iops, span);
    m_throughput->display(m_history.throughput, span);
    m_latency->display(m_history.latency, span);
  }

  QComboBox* m_span = new QComboBox;
  QAction* m_all = nullptr;
  QList<std::pair<Banner*, QPushButton*>> m_banners;
  QList<Problem> m_problems;
  Chart* m_iops = new Chart("IOPS", {"Read", "Write"}, formatShort);
  Chart* m_throughput = new Chart("Throughput", {"Read", "Write"}, formatByteRate, 1024);
  Chart* m_latency = new Chart("Latency", {"Mean", "99% under"}, formatMicroseconds);
  Table* m_hosts = nullptr;
  Table* m_volumes = nullptr;
  Table* m_space = nullptr;
  LoadHistory m_history;
  int m_historyGeneration = 0;
  double m_loadTime = 0;
};

}  // namespace

Page* makeOverviewPage(const Context& context) { return new OverviewPage(context); }

}  // namespace rdmatgt::gui
