#include <QComboBox>

#include "gui/models/events.h"
#include "gui/pages/page.h"
#include "gui/widgets/timeline.h"

namespace rdmatgt::gui {
namespace {

class EventsPage final : public Page {
 public:
  explicit EventsPage(const Context& context) : Page("Events", context) {
    m_table = makeTable("Events", EventLog::columns(), "There are no such events.");
    m_table->sortFirstBy(0, Qt::DescendingOrder);
    m_table->holdTopRow();
    m_table->selectFirstOnce();
    m_table->onSelection = [this] { followTable(); };
    addFilter({m_table});
    m_least->setAccessibleName("Severity");
    m_least->addItem("All events", static_cast<int>(Tone::Muted));
    m_least->addItem("Warnings and errors", static_cast<int>(Tone::Warning));
    m_least->addItem("Errors", static_cast<int>(Tone::Error));
    connect(m_least, &QComboBox::currentIndexChanged, this, [this] { showEvents(); });
    toolbar()->addWidget(m_least);
    body()->addWidget(new Card({}, m_timeline));
    body()->addWidget(new Card({}, m_table), 1);
    body()->addWidget(m_message);
  }

  void refresh() override {
    // Another daemon may number its events anew.
    const int generation = context().feed.generation();
    const bool anew = generation != m_generation;
    const QJsonObject params{{"after_id", anew ? 0 : m_log.lastId()},
                             {"limit", EventLog::kEventsMax}};
    poll("events", params, [this, anew, generation](Record result) {
      if (anew) m_log = {};
      m_generation = generation;
      if (m_log.append(result) || anew) showEvents();
    });
  }

 private:
  void showEvents() {
    m_table->setRows(m_log.rows(static_cast<Tone>(m_least->currentData().toInt())));
  }

  void followTable() {
    const Row selected = m_table->selected();
    QList<EventMark> marks;
    for (int row = 0; row < m_table->rows().rowCount(); ++row)
      marks << markOf(m_table->rows().row(row));
    m_timeline->display(std::move(marks), selected.key);
    m_message->display(toneOf(selected.record["severity"]), textOf(selected.record["message"]));
  }

  Table* m_table = nullptr;
  QComboBox* m_least = new QComboBox;
  Timeline* m_timeline = new Timeline([this](const QString& key) { m_table->reveal(key); });
  Banner* m_message = new Banner("message");
  EventLog m_log;
  int m_generation = 0;
};

}  // namespace

Page* makeEventsPage(const Context& context) { return new EventsPage(context); }

}  // namespace rdmatgt::gui
