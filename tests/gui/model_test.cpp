#include <gtest/gtest.h>

#include <QJsonDocument>
#include <random>

#include "gui/models/adapters.h"
#include "gui/models/queues.h"
#include "gui/models/sessions.h"
#include "tests/gui/driver.h"

namespace rdmatgt::gui::test {
namespace {

QJsonValue json(const char* text) { return QJsonDocument::fromJson(text).object(); }

Columns twoColumns() { return {valueColumn("Name", "name"), figureColumn("Load", "load")}; }

Row row(const QString& name, int load) {
  return {name, QJsonObject{{"name", name}, {"load", load}}};
}

QString textOfAll(const TableModel& model) {
  QList<int> rows;
  for (int index = 0; index < model.rowCount(); ++index) rows << index;
  return model.toText(rows).section('\n', 1);
}

QString sheetText(const Rows& rows) {
  TableModel model(Sheet::columns());
  model.setRows(rows);
  return textOfAll(model);
}

TEST(TableModel, KeepsEachIndexOnItsObjectThroughRandomUpdates) {
  startApplication();
  TableModel model(twoColumns());
  checkModel(&model);
  std::mt19937 random(1);
  for (int step = 0; step < 200; ++step) {
    QList<std::pair<QPersistentModelIndex, QString>> held;
    for (int index = 0; index < model.rowCount(); ++index)
      held.append({model.index(index, 0), model.row(index).key});
    Rows rows;
    for (int name = 0; name < 20; ++name) {
      if (random() % 3 != 0)
        rows << row(QString("node%1").arg(name), static_cast<int>(random() % 9));
    }
    model.sort(static_cast<int>(random() % 3) - 1,
               random() % 2 ? Qt::AscendingOrder : Qt::DescendingOrder);
    model.setRows(rows);
    ASSERT_EQ(model.rowCount(), rows.size());
    for (const auto& [index, key] : held) {
      ASSERT_EQ(index.row(), model.rowOf(key));
      ASSERT_EQ(index.data().toString(), index.isValid() ? key : QString());
    }
  }
}

TEST(TableModel, SortsNumbersByValueAndFiltersByEveryWord) {
  TableModel model(twoColumns());
  model.setRows({row("node10 a", 900), row("node2 a", 1000), row("Node3 b", 5)});
  model.sort(0, Qt::AscendingOrder);
  EXPECT_EQ(textOfAll(model), "node2 a\t1,000\nNode3 b\t5\nnode10 a\t900\n");
  model.sort(1, Qt::DescendingOrder);
  model.setFilter("a NODE");
  EXPECT_EQ(textOfAll(model), "node2 a\t1,000\nnode10 a\t900\n");
}

TEST(TableModel, MarksWhatDiffersFromABaselineInWords) {
  TableModel model(twoColumns());
  model.setBaseline(Rows{row("same", 1), row("moved", 1), row("old", 1)});
  model.setRows({row("same", 1), row("moved", 2), row("young", 1)});
  EXPECT_EQ(textOfAll(model), "same\t1\nmoved\t1 → 2\nyoung (new)\t1\nold (gone)\t1\n");
}

TEST(TableModel, KeepsHostileTextPlain) {
  TableModel model(twoColumns());
  model.setRows({row("<b>a</b>\n\tb\u202e", 1)});
  EXPECT_EQ(model.cell(0, 0).text.toLower(), "<b>a</b>\\x0a\\x09b\\xe2\\x80\\xae");
  EXPECT_TRUE(model.index(0, 0).data(Qt::ToolTipRole).toString().contains("&lt;b&gt;a"));
}

TEST(Format, KeepsAboutThreeDigits) {
  EXPECT_EQ(formatBytes(1023.9), "1.0 KiB");
  EXPECT_EQ(formatBytes(100.0 * (1 << 30)), "100 GiB");
  EXPECT_EQ(formatMicroseconds(1234), "1.2 ms");
  EXPECT_EQ(formatShort(999.7), "1.0 k");
  EXPECT_EQ(formatSeconds(3725), "1 h 2 min");
}

TEST(Series, KeepsAnHourAndItsSpikes) {
  Series series;
  for (int second = 0; second < 5000; ++second) series.add(second, second == 4321 ? 99 : 1);
  EXPECT_EQ(series.points().size(), 3601);
  const QList<QPointF> peaks = series.peaks(0, 24);
  EXPECT_LE(peaks.size(), 152);
  EXPECT_TRUE(peaks.contains(QPointF(4321, 99)));
}

TEST(Refusals, FoldRepeatsAndNeverOfferToAllowAChapFailure) {
  const Rows rows = refusalRows(json(R"({"events": [
      {"id": 1, "initiator": "a", "address": "192.0.2.7", "rule": "chap"},
      {"id": 2, "initiator": "a", "address": "192.0.2.8", "rule": "name"},
      {"id": 3, "initiator": "a", "address": "192.0.2.7", "rule": "chap"}]})")["events"]);
  ASSERT_EQ(rows.size(), 2);
  EXPECT_EQ(rows[0].record["count"].toInt(), 2);
  EXPECT_TRUE(obstacleToAllowing(rows[0].record).contains("CHAP"));
  EXPECT_EQ(obstacleToAllowing(rows[1].record), "");
}

TEST(Queues, ShowADriversTableInOrderWithItsRepeatedKeys) {
  const QJsonValue qp = json(R"({"kernel": {"owner": {"pid": null, "name": "ib_srp"}, "driver": [
      {"title": "Send queue", "entries": [["sqid", "1026"], ["flags", "0x1"], ["flags", "0x2"]]}]}})");
  EXPECT_EQ(sheetText(kernelSheet(qp)),
            "Owner\tib_srp (kernel)\nSend queue\t\nsqid\t1026\nflags\t0x1\nflags\t0x2\n");
}

TEST(Adapters, ShowLocksAgesAndReasons) {
  const QJsonValue adapter = json(R"({
      "pcie": {"speed_gts": {"value": null, "reason": "no such file"},
               "width": {"value": 8, "age_ms": 90000}, "width_max": {"value": 16}},
      "chip_resources": {"age_ms": 10, "value": {"thermal_monitoring": true, "locks": [
          {"name": "SBus", "holders": ["HFI1, other device"]}, {"name": "EPROM", "holders": []}]}}})");
  const QString text = sheetText(identitySheet(adapter) + linkSheet(adapter));
  for (const char* part : {"Speed\tunavailable: no such file", "8 lanes", "1 min ago",
                           "SBus\theld by HFI1, other device", "EPROM\tfree"}) {
    EXPECT_TRUE(text.contains(part)) << part << " in " << text.toStdString();
  }
}

}  // namespace
}  // namespace rdmatgt::gui::test
