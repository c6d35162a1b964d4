#include <QtTest/qtestkeyboard.h>
#include <gtest/gtest.h>

#include <QClipboard>
#include <QGuiApplication>
#include <QHeaderView>
#include <QJsonObject>
#include <QScrollBar>
#include <QSettings>

#include "gui/models/cells.h"
#include "tests/gui/driver.h"

namespace rdmatgt::gui::test {
namespace {

Rows hosts(int first, int last) {
  Rows rows;
  for (int number = first; number <= last; ++number) {
    const QString name = QString("node%1").arg(number);
    rows.append({name, QJsonObject{{"name", name}, {"load", number}}});
  }
  return rows;
}

class TableView : public ::testing::Test {
 protected:
  TableView() {
    startApplication();
    QSettings().clear();
    table = makeTable();
  }

  std::unique_ptr<Table> makeTable() {
    auto made = std::make_unique<Table>(
        "Hosts",
        Columns{linkColumn("Host", "name", Link::Kind::Host), figureColumn("Load", "load")},
        [this](const Link& link) { followed = link; });
    made->sortFirstBy(0);
    made->resize(400, 300);
    made->show();
    made->setRows(hosts(100, 300));
    return made;
  }

  QString topRow() const { return table->rows().row(table->rowAt(0)).key; }

  std::unique_ptr<Table> table;
  Link followed;
};

TEST_F(TableView, KeepsSelectionAndScrollPosition) {
  table->reveal("node200");
  const int position = table->verticalScrollBar()->value();
  ASSERT_GT(position, 0);
  table->setRows(hosts(50, 250));
  EXPECT_EQ(table->selected().key, "node200");
  EXPECT_EQ(table->verticalScrollBar()->value(), position);
}

TEST_F(TableView, SelectsNoOtherRowWhenTheSelectedOneLeaves) {
  table->reveal("node110");
  table->setRows(hosts(111, 300));
  EXPECT_EQ(table->selected().key, "");
  EXPECT_EQ(table->verticalScrollBar()->value(), 0);
}

TEST_F(TableView, HoldsALogStillWhileRowsArriveAbove) {
  table->holdTopRow();
  table->reveal("node200");
  const QString top = topRow();
  table->setRows(hosts(90, 300));
  EXPECT_EQ(topRow(), top);
}

TEST_F(TableView, CopiesAndFollowsLinksFromTheKeyboard) {
  table->reveal("node101");
  QTest::keyClick(table.get(), Qt::Key_C, Qt::ControlModifier);
  EXPECT_EQ(QGuiApplication::clipboard()->text(), "Host\tLoad\nnode101\t101\n");
  QTest::keyClick(table.get(), Qt::Key_Return);
  EXPECT_TRUE(followed == Link({Link::Kind::Host, "node101"}));
}

TEST_F(TableView, RemembersItsOrderAndWidths) {
  table->sortByColumn(1, Qt::DescendingOrder);
  table->horizontalHeader()->resizeSection(0, 123);
  table = makeTable();
  EXPECT_EQ(topRow(), "node300");
  EXPECT_EQ(table->columnWidth(0), 123);
}

}  // namespace
}  // namespace rdmatgt::gui::test
