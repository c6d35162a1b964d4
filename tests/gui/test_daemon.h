#pragma once

#include <QJsonObject>
#include <QProcess>
#include <QTemporaryDir>
#include <memory>

namespace rdmatgt::gui::test {

constexpr auto kTargetIqn = "iqn.2027-01.test.gui:store";
constexpr auto kHostIqn = "iqn.2027-01.test.gui:node1";

QString programPath(const QString& name);
void writeFile(const QString& path, const QString& text);

// A real rdmatgtd on loopback, in a folder of its own. It reads adapters below path("sys").
class TestDaemon {
 public:
  TestDaemon();
  ~TestDaemon();

  // `config` follows the [daemon] table.
  void start(const QString& config);
  // A portal, and the volume db exported to the host node1.
  QString servingConfig() const;
  QString portalConfig() const;
  QString volumeConfig(const QString& name) const;
  void stop();
  void restart();

  QString path(const QString& name) const { return m_folder.filePath(name); }
  QString socket() const { return path("control.sock"); }
  quint16 port() const { return m_port; }
  qint64 pid() const { return m_process.processId(); }
  // Runs the CLI with --json. A refusal comes back as its `error`.
  QJsonValue cli(const QStringList& arguments) const;
  // Runs qemu-io, which stays logged in until the process object goes.
  std::unique_ptr<QProcess> logIn(const QString& iqn, const QString& target = kTargetIqn) const;

 private:
  QTemporaryDir m_folder;
  QProcess m_process;
  quint16 m_port;
};

}  // namespace rdmatgt::gui::test
