#include <QGridLayout>
#include <QHeaderView>
#include <QScrollArea>
#include <QScrollBar>
#include <QTimer>
#include <map>

#include "gui/models/adapters.h"
#include "gui/pages/page.h"
#include "gui/widgets/chart.h"

namespace rdmatgt::gui {
namespace {

constexpr int kSensorsInARow = 2;

class SensorView final : public QWidget {
 public:
  SensorView(const QString& name, const QString& label)
      : m_gauge(new Gauge(name + " temperature")),
        m_chart(new Chart(name + " temperature history", {label}, formatCelsius)) {
    m_verdict->setObjectName("verdict");
    m_verdict->setAlignment(Qt::AlignCenter);
    m_verdict->setFixedWidth(m_gauge->width());
    auto* dial = new QVBoxLayout;
    dial->setSpacing(0);
    dial->addWidget(m_gauge);
    dial->addWidget(m_verdict->wrapped());
    auto* row = new QHBoxLayout(this);
    row->setContentsMargins(0, 0, 0, 0);
    row->addLayout(dial);
    row->addWidget(m_chart, 1);
  }

  void display(const Sensor& sensor) {
    m_gauge->setVisible(sensor.celsius.has_value());
    if (sensor.celsius) m_gauge->display(*sensor.celsius, sensor.tone, sensor.thresholds);
    m_verdict->display(sensor.label + ": " + sensor.verdict);
    m_chart->setThresholds(sensor.thresholds);
    m_chart->display({sensor.history}, Series::kSpanSeconds);
  }

 private:
  Gauge* m_gauge;
  Chart* m_chart;
  Label* m_verdict = new Label;
};

class AdapterCard final : public Card {
 public:
  AdapterCard(const QString& name, const std::function<void(const Link&)>& follow)
      : Card(name),
        m_name(plainText(name)),
        m_identity(new Table(m_name + " identity", Sheet::columns(), follow)),
        m_links(new Table(m_name + " links", Sheet::columns(), follow)),
        m_counters(new Table(m_name + " counters", counterColumns(), follow)) {
    setAccessibleName("Adapter " + m_name);
    m_identity->hideTitles();
    m_links->hideTitles();
    m_counters->sortFirstBy(-1);
    m_counters->setEmptyText("The driver has no counters.");
    auto* tables = new QHBoxLayout;
    for (Table* table : {m_identity, m_links, m_counters}) {
      tables->addWidget(new Card({}, table), 1);
    }
    auto* inside = new QVBoxLayout;
    inside->setContentsMargins(kGap, 0, kGap, kGap);
    inside->setSpacing(kGap - 2);
    inside->addWidget(m_problems);
    inside->addWidget(m_noSensor);
    inside->addLayout(m_sensorGrid);
    inside->addLayout(tables, 1);
    body()->addLayout(inside, 1);
  }

  void display(Record adapter, double now) {
    setTitle(adapterTitle(adapter));
    const Cell problems = adapterProblems(adapter);
    m_problems->display(problems.tone, problems.text);
    const QList<Sensor> sensors = sensorsOf(adapter, now);
    m_noSensor->display(Tone::Plain, sensors.isEmpty()
                                         ? "No temperature reading: " + textOf(adapter["no_sensor"])
                                         : "");
    displaySensors(sensors);
    m_identity->setRows(identitySheet(adapter));
    m_links->setRows(linkSheet(adapter));
    m_counters->setRows(counterRows(adapter));
    // The page scrolls, so that these need not.
    for (Table* sheet : {m_identity, m_links})
      sheet->setMinimumHeight(sheet->verticalHeader()->length());
  }

 private:
  void displaySensors(const QList<Sensor>& sensors) {
    QStringList labels;
    for (const Sensor& sensor : sensors) labels << sensor.label;
    if (std::exchange(m_labels, labels) != labels) {
      qDeleteAll(std::exchange(m_sensors, {}));
      for (int index = 0; index < labels.size(); ++index) {
        m_sensors << new SensorView(m_name + ' ' + plainText(labels[index]), labels[index]);
        m_sensorGrid->addWidget(m_sensors.last(), index / kSensorsInARow, index % kSensorsInARow);
      }
    }
    for (int index = 0; index < sensors.size(); ++index) m_sensors[index]->display(sensors[index]);
  }

  QString m_name;
  Table* m_identity;
  Table* m_links;
  Table* m_counters;
  Banner* m_problems = new Banner("adapter problems");
  Banner* m_noSensor = new Banner("no sensor");
  QGridLayout* m_sensorGrid = new QGridLayout;
  QStringList m_labels;
  QList<SensorView*> m_sensors;
};

class AdaptersPage final : public Page {
 public:
  explicit AdaptersPage(const Context& context) : Page("Adapters", context) {
    auto* content = new QWidget;
    m_list = new QVBoxLayout(content);
    m_list->setContentsMargins(0, 0, 0, 0);
    m_list->setSpacing(kGap);
    m_list->addWidget(m_none, 0, Qt::AlignTop);
    m_scroll->setAccessibleName("Adapters");
    m_scroll->setWidget(content);
    m_scroll->setWidgetResizable(true);
    m_scroll->setFrameShape(QFrame::NoFrame);
    body()->addWidget(m_scroll, 1);
  }

  void refresh() override {
    poll("adapters", {{"history", true}}, [this](Record result) { display(result); });
  }

  void reveal(const Link& link) override {
    m_wanted = link.id;
    scrollToWanted();
  }

 private:
  struct Entry {
    AdapterCard* card;
    QAction* jump;
    QWidget* button;
  };

  void display(Record result) {
    const Rows adapters = rowsOf(result["adapters"], {"name"});
    m_none->display(Tone::Plain, adapters.isEmpty() ? "There is no RDMA adapter to show. " +
                                                          textOf(result["unavailable"])
                                                    : "");
    std::map<QString, Entry> gone = m_entries;
    for (const Row& adapter : adapters) {
      if (gone.erase(adapter.key) == 0) add(adapter.key);
      const Entry& entry = m_entries.at(adapter.key);
      entry.card->display(adapter.record, context().feed.now());
      const qsizetype problems = adapter.record["problems"].toArray().size();
      entry.jump->setText(plainText(adapter.key).replace('&', "&&") +
                          (problems > 0 ? " (" + counted(problems, "problem") + ')' : ""));
      entry.jump->setVisible(adapters.size() > 1);
    }
    for (const auto& [name, entry] : gone) {
      qDeleteAll(QList<QObject*>{entry.card, entry.button, entry.jump});
      m_entries.erase(name);
    }
    scrollToWanted();
  }

  void add(const QString& name) {
    auto* jump = new QAction(this);
    connect(jump, &QAction::triggered, this, [this, name] { reveal({Link::Kind::Adapter, name}); });
    const Entry entry{new AdapterCard(name, context().follow), jump, buttonFor(jump)};
    entry.button->setMinimumWidth(1);  // Many adapters must not widen the window.
    m_list->addWidget(entry.card);
    toolbar()->addWidget(entry.button);
    m_entries.emplace(name, entry);
  }

  void scrollToWanted() {
    if (!m_entries.contains(m_wanted)) return;
    AdapterCard* card = m_entries.at(std::exchange(m_wanted, {})).card;
    // A new card has its place only once the layouts have run.
    constexpr int kLayoutMs = 50;
    QTimer::singleShot(kLayoutMs, card,
                       [this, card] { m_scroll->verticalScrollBar()->setValue(card->y()); });
  }

  QScrollArea* m_scroll = new QScrollArea;
  Banner* m_none = new Banner("no adapter");
  QBoxLayout* m_list = nullptr;
  std::map<QString, Entry> m_entries;
  QString m_wanted;
};

}  // namespace

Page* makeAdaptersPage(const Context& context) { return new AdaptersPage(context); }

}  // namespace rdmatgt::gui
