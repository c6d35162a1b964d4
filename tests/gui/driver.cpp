#include "tests/gui/driver.h"

#include <QtTest/qtestkeyboard.h>
#include <QtTest/qtestmouse.h>
#include <gtest/gtest.h>

#include <QAbstractButton>
#include <QAbstractItemModelTester>
#include <QApplication>
#include <QComboBox>
#include <QFileDialog>
#include <QLabel>
#include <QLineEdit>
#include <QListWidget>
#include <QPlainTextEdit>
#include <QSettings>
#include <QTabBar>
#include <QTemporaryDir>
#include <array>
#include <cstdio>
#include <stdexcept>

#include "gui/widgets/theme.h"

namespace rdmatgt::gui::test {
namespace {

constexpr int kPatienceMs = 60000;

void startXvfb() {
  // It ends with its last client.
  FILE* server = popen(
      "exec Xvfb -displayfd 1 -terminate -nolisten tcp -screen 0 1400x900x24 2>/dev/null", "re");
  std::array<char, 16> number{};
  if (server == nullptr || std::fgets(number.data(), number.size(), server) == nullptr) {
    throw std::runtime_error("cannot start Xvfb; run scripts/install-packages");
  }
  qputenv("DISPLAY", ':' + QByteArray(number.data()).trimmed());
  qputenv("QT_QPA_PLATFORM", "xcb");
}

void report(QtMsgType /*type*/, const QMessageLogContext& context, const QString& message) {
  if (qstrcmp(context.category, "qt.modeltest") == 0) {
    ADD_FAILURE() << message.toStdString();
  } else if (!message.startsWith("QProcess: Destroyed")) {
    std::fprintf(stderr, "%s\n", qPrintable(message));
  }
}

void clickItem(QAbstractItemView& view, const QModelIndex& index) {
  view.scrollTo(index);
  const QRect rect = view.visualRect(index);
  QTest::mouseClick(view.viewport(), Qt::LeftButton, {}, {rect.left() + 10, rect.center().y()});
}

}  // namespace

void startApplication() {
  if (qApp != nullptr) return;
  static const QTemporaryDir home;
  static std::array<char, 4> name{"gui"};
  static std::array<char*, 2> arguments{name.data()};
  static int count = 1;
  qputenv("XDG_CONFIG_HOME", home.path().toUtf8());
  qputenv("XDG_RUNTIME_DIR", home.path().toUtf8());
  startXvfb();
  qInstallMessageHandler(report);
  QApplication::setAttribute(Qt::AA_DontUseNativeDialogs);
  QApplication::setOrganizationName("rdmatgt");
  new QApplication(count, arguments.data());
}

bool waitUntil(const std::function<bool()>& condition) {
  const QDeadlineTimer deadline(kPatienceMs);
  while (!condition()) {
    if (deadline.hasExpired()) return false;
    QTest::qWait(20);
  }
  return true;
}

void checkModel(QAbstractItemModel* model) {
  if (model->findChild<QAbstractItemModelTester*>() != nullptr) return;
  new QAbstractItemModelTester(model, QAbstractItemModelTester::FailureReportingMode::Warning,
                               model);
}

QString textOfRows(const Table& table) {
  QList<int> rows;
  for (int row = 0; row < table.rows().rowCount(); ++row) rows << row;
  return table.rows().toText(rows);
}

Driver::Driver(std::unique_ptr<Source> source) {
  QSettings().clear();
  m_window = std::make_unique<MainWindow>(std::move(source));
  m_window->show();
  m_window->activateWindow();
  require("the window", [this] { return m_window->isActiveWindow(); });
}

QWidget* Driver::front() const {
  QWidget* dialog = QApplication::activeModalWidget();
  return dialog != nullptr ? dialog : m_window.get();
}

void Driver::require(const QString& what, const std::function<bool()>& condition) const {
  const bool met = waitUntil([&] {
    // Under a test, each model is checked from the moment it exists.
    if (::testing::UnitTest::GetInstance()->current_test_info() != nullptr) {
      for (auto* model : m_window->findChildren<QAbstractTableModel*>()) checkModel(model);
    }
    return condition();
  });
  if (!met)
    throw std::runtime_error(("waited in vain for " + what + " in:\n" + text()).toStdString());
}

QWidget& Driver::find(const QString& what, const std::function<bool(QWidget*)>& matches) const {
  QWidget* found = nullptr;
  require(what, [&] {
    for (QWidget* child : front()->findChildren<QWidget*>()) {
      if (found == nullptr && child->isVisible() && matches(child)) found = child;
    }
    return found != nullptr;
  });
  return *found;
}

QWidget& Driver::widget(const QString& name) const {
  return find(name, [&](QWidget* child) { return child->accessibleName() == name; });
}

QAbstractButton& Driver::button(const QString& text) const {
  return static_cast<QAbstractButton&>(find("the button " + text, [&](QWidget* child) {
    const auto* button = qobject_cast<QAbstractButton*>(child);
    return button != nullptr &&
           (button->text().remove('&') == text || button->accessibleName() == text);
  }));
}

Table& Driver::table(const QString& name) const {
  return static_cast<Table&>(find("the table " + name, [&](QWidget* child) {
    return child->accessibleName() == name && dynamic_cast<Table*>(child) != nullptr;
  }));
}

QString Driver::page() const {
  return static_cast<QListWidget&>(widget("Pages")).currentItem()->text();
}

void Driver::openPage(const QString& title) {
  auto& list = static_cast<QListWidget&>(widget("Pages"));
  clickItem(list, list.indexFromItem(list.findItems(title, Qt::MatchExactly).first()));
}

void Driver::openTab(const QString& titleStart) {
  int index = 0;
  auto& bar = static_cast<QTabBar&>(find("the tab " + titleStart, [&](QWidget* child) {
    const auto* tabs = qobject_cast<QTabBar*>(child);
    for (index = 0; tabs != nullptr && index < tabs->count(); ++index) {
      if (tabs->tabText(index).startsWith(titleStart)) return true;
    }
    return false;
  }));
  QTest::mouseClick(&bar, Qt::LeftButton, {}, bar.tabRect(index).center());
}

void Driver::click(const QString& button) {
  QAbstractButton& found = this->button(button);
  require(button + " to be enabled", [&] { return found.isEnabled(); });
  QTest::mouseClick(&found, Qt::LeftButton, {}, {8, found.height() / 2});
}

void Driver::type(const QString& field, const QString& text) {
  auto& edit = static_cast<QLineEdit&>(widget(field));
  edit.clear();
  QTest::keyClicks(&edit, text);
}

void Driver::choose(const QString& field, const QString& choice) {
  static_cast<QComboBox&>(widget(field)).setCurrentText(choice);
}

void Driver::tick(const QString& field, const QString& name) {
  auto& list = static_cast<QListWidget&>(find("the list " + field, [&](QWidget* child) {
    return child->accessibleName() == field && qobject_cast<QListWidget*>(child) != nullptr;
  }));
  list.setCurrentItem(list.findItems(name, Qt::MatchExactly).value(0));
  QTest::keyClick(&list, Qt::Key_Space);
}

void Driver::confirm(const QString& button) {
  require("a dialog", [this] { return front() != m_window.get(); });
  click(button);
  require("the dialog to close", [this] { return front() == m_window.get(); });
}

void Driver::chooseFile(const QString& path) {
  require("a file dialog", [this] { return qobject_cast<QFileDialog*>(front()) != nullptr; });
  auto* name = front()->findChild<QLineEdit*>("fileNameEdit");
  name->setText(path);
  QTest::keyClick(name, Qt::Key_Return);
}

QModelIndex Driver::indexOf(const QString& tableName, const QString& rowText,
                            const QString& column) const {
  const TableModel& model = table(tableName).rows();
  int row = 0;
  require(rowText + " in " + tableName, [&] {
    for (row = 0; row < model.rowCount(); ++row) {
      if (model.toText({row}).section('\n', 1).contains(rowText)) return true;
    }
    return false;
  });
  for (int index = 0; index < model.columnCount(); ++index) {
    if (model.columns()[index].title == column) return model.index(row, index);
  }
  throw std::runtime_error("there is no column " + column.toStdString());
}

void Driver::clickCell(const QString& tableName, const QString& rowText, const QString& column) {
  Table& view = table(tableName);
  clickItem(view, indexOf(tableName, rowText, column));
}

QString Driver::cell(const QString& tableName, const QString& rowText,
                     const QString& column) const {
  return indexOf(tableName, rowText, column).data().toString();
}

QString Driver::text() const {
  QStringList parts{front()->windowTitle()};
  for (QWidget* child : front()->findChildren<QWidget*>()) {
    if (!child->isVisible()) continue;
    if (const auto* label = qobject_cast<QLabel*>(child)) parts << label->text();
    if (const auto* view = qobject_cast<QPlainTextEdit*>(child)) parts << view->toPlainText();
    if (const auto* table = dynamic_cast<Table*>(child)) parts << textOfRows(*table);
  }
  return parts.join('\n');
}

void Driver::expectText(const QString& part) const {
  require('"' + part + '"', [&] { return text().contains(part); });
}

void Driver::expectNoText(const QString& part) const {
  require("the end of \"" + part + '"', [&] { return !text().contains(part); });
}

void Driver::photograph(const QString& name) {
  const QString folder = qEnvironmentVariable("RDMATGT_SCREENSHOTS");
  if (folder.isEmpty()) return;
  QTest::qWait(1200);  // For the details of what was just selected.
  for (const Theme theme : {Theme::Dark, Theme::Light}) {
    applyTheme(theme);
    QTest::qWait(200);
    front()->grab().save(folder + '/' + name + (theme == Theme::Dark ? "-dark.png" : "-light.png"));
  }
}

}  // namespace rdmatgt::gui::test
