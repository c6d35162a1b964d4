#pragma once

#include "gui/widgets/parts.h"

namespace rdmatgt::gui {

// Numbered steps for a newcomer. It appears while any but the last is open, and stays until all
// are done.
class Guide : public Card {
 public:
  struct Step {
    QString title;
    QString text;
    QList<QAction*> actions;
  };

  Guide(const QString& title, const QList<Step>& steps);
  void display(const QList<bool>& done);

 private:
  QList<std::pair<Banner*, QString>> m_steps;
};

}  // namespace rdmatgt::gui
