#pragma once

#include <QListWidget>

#include "gui/models/cell.h"
#include "gui/widgets/theme.h"

namespace rdmatgt::gui {

// The list of pages.
class Sidebar : public QListWidget {
 public:
  Sidebar();
  void addPage(const QString& title, Symbol symbol);
  // An icon beside the page's name, for Tone::Warning and Tone::Error.
  void setAlert(int page, Tone tone);
};

}  // namespace rdmatgt::gui
