#pragma once

#include <QMainWindow>
#include <QTimer>

#include "gui/client/feed.h"
#include "gui/models/load.h"

class QStackedWidget;

namespace rdmatgt::gui {

class Banner;
class Label;
class Page;
class Sidebar;

// One window shows one daemon or one bundle.
class MainWindow : public QMainWindow {
 public:
  explicit MainWindow(std::unique_ptr<Source> source);
  ~MainWindow() override;

  // Goes to the page that has the object, and selects it.
  void follow(const Link& link);

 protected:
  void closeEvent(QCloseEvent* event) override;

 private:
  void addPages();
  void addFileMenu();
  void addViewMenu();
  Page* currentPage() const;
  void showPage(int index);
  void goBack();
  void refresh();
  void showAlerts();
  void showConnection();

  Feed m_feed;
  QJsonValue m_status;
  Load m_load;
  QTimer m_tick;
  Sidebar* m_sidebar;
  QStackedWidget* m_stack;
  Banner* m_notice;
  Label* m_identity;
  QList<Page*> m_pages;
  QList<int> m_trail;  // The pages that links were followed from.
};

}  // namespace rdmatgt::gui
