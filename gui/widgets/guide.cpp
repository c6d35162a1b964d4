#include "gui/widgets/guide.h"

#include <QBoxLayout>

namespace rdmatgt::gui {

Guide::Guide(const QString& title, const QList<Step>& steps) : Card(title) {
  setAccessibleName("Guide");
  auto* list = new QVBoxLayout;
  list->setContentsMargins(kGap, 0, kGap, kGap);
  list->setSpacing(4);
  for (const Step& step : steps) {
    auto* banner = new Banner("step");
    for (QAction* action : step.actions) banner->row()->addWidget(buttonFor(action));
    list->addWidget(banner);
    m_steps.append(
        {banner, QString("%1. %2. %3").arg(m_steps.size() + 1).arg(step.title, step.text)});
  }
  body()->addLayout(list);
  hide();
}

void Guide::display(const QList<bool>& done) {
  for (int index = 0; index < m_steps.size(); ++index) {
    m_steps[index].first->display(done[index] ? Tone::Good : Tone::Plain, m_steps[index].second);
  }
  const qsizetype next = done.indexOf(false);
  if (next != done.size() - 1) setVisible(next >= 0);
}

}  // namespace rdmatgt::gui
