#pragma once

#include <QString>
#include <functional>
#include <memory>
#include <ostream>

#include "gui/main_window.h"
#include "gui/widgets/table.h"

class QAbstractButton;

inline void PrintTo(const QString& text, std::ostream* out) { *out << text.toStdString(); }

namespace rdmatgt::gui::test {

// Starts Xvfb and the application, once. Settings go to a temporary folder.
void startApplication();
// Runs the event loop until the condition holds. The deadline only ends a broken run.
bool waitUntil(const std::function<bool()>& condition);
// Makes each complaint about the model fail the test.
void checkModel(QAbstractItemModel* model);
QString textOfRows(const Table& table);

// Works the real window as a user does, with the mouse and the keyboard. It finds widgets by their
// text or accessible name, in the dialog if one is open. It waits for what it needs, and throws if
// that does not come.
class Driver {
 public:
  explicit Driver(std::unique_ptr<Source> source);
  explicit Driver(const QString& socket) : Driver(connectToDaemon(socket)) {}

  MainWindow& window() { return *m_window; }
  QString page() const;
  void openPage(const QString& title);
  void openTab(const QString& titleStart);
  void click(const QString& button);
  void type(const QString& field, const QString& text);
  void choose(const QString& field, const QString& choice);
  // Ticks a name in a list.
  void tick(const QString& field, const QString& name);
  // Presses the dialog's button once it is enabled, and waits for the dialog to close.
  void confirm(const QString& button);
  void chooseFile(const QString& path);

  QWidget& widget(const QString& name) const;
  QAbstractButton& button(const QString& text) const;
  Table& table(const QString& name) const;
  // In the first row that holds `rowText`, once there is one. A link there is followed.
  void clickCell(const QString& tableName, const QString& rowText, const QString& column);
  QString cell(const QString& tableName, const QString& rowText, const QString& column) const;
  // Everything that can be read now: labels, text views and tables.
  QString text() const;
  void expectText(const QString& part) const;
  void expectNoText(const QString& part) const;

  // If $RDMATGT_SCREENSHOTS names a folder, saves NAME-light.png and NAME-dark.png there.
  void photograph(const QString& name);

 private:
  QWidget* front() const;
  QWidget& find(const QString& what, const std::function<bool(QWidget*)>& matches) const;
  QModelIndex indexOf(const QString& tableName, const QString& rowText,
                      const QString& column) const;
  void require(const QString& what, const std::function<bool()>& condition) const;

  std::unique_ptr<MainWindow> m_window;
};

}  // namespace rdmatgt::gui::test
