#include "tests/gui/test_daemon.h"

#include <QCoreApplication>
#include <QDir>
#include <QJsonDocument>
#include <QTcpServer>
#include <stdexcept>

#include "tests/gui/driver.h"

namespace rdmatgt::gui::test {
namespace {

quint16 unusedPort() {
  QTcpServer server;
  server.listen(QHostAddress::LocalHost);
  return server.serverPort();
}

}  // namespace

QString programPath(const QString& name) {
  return QCoreApplication::applicationDirPath() + "/../bin/" + name;
}

void writeFile(const QString& path, const QString& text) {
  QFile file(path);
  if (!file.open(QFile::WriteOnly) || file.write(text.toUtf8()) < 0) {
    throw std::runtime_error("cannot write " + path.toStdString());
  }
}

TestDaemon::TestDaemon() {
  startApplication();
  m_port = unusedPort();
  QDir().mkpath(path("sys/class/infiniband"));
  m_process.setProcessChannelMode(QProcess::MergedChannels);
  m_process.setStandardOutputFile(path("log"), QProcess::Append);
}

TestDaemon::~TestDaemon() {
  m_process.kill();
  m_process.waitForFinished();
}

void TestDaemon::start(const QString& config) {
  writeFile(
      path("rdmatgt.toml"),
      QString("[daemon]\nstate_dir = '%1'\ncontrol_socket = '%2'\n").arg(path("state"), socket()) +
          config);
  restart();
}

QString TestDaemon::portalConfig() const {
  return QString("[[portal]]\nprotocol = 'iscsi'\naddress = '127.0.0.1'\nport = %1\n").arg(m_port);
}

QString TestDaemon::volumeConfig(const QString& name) const {
  const QString image = path(name + ".img");
  writeFile(image, {});
  QFile::resize(image, 64 << 20);
  return QString("[volume.%1]\npath = '%2'\n").arg(name, image);
}

QString TestDaemon::servingConfig() const {
  return portalConfig() + volumeConfig("db") +
         QString("[host.node1]\niqn = ['%1']\n[target.store]\niqn = '%2'\n")
             .arg(kHostIqn, kTargetIqn) +
         "luns = [{ lun = 0, volume = 'db', hosts = ['node1'] }]\n";
}

void TestDaemon::stop() {
  m_process.terminate();
  m_process.waitForFinished();
}

void TestDaemon::restart() {
  stop();
  m_process.start(programPath("rdmatgtd"),
                  {"--config", path("rdmatgt.toml"), "--sysfs-root", path("sys")});
  waitUntil(
      [this] { return QFile::exists(socket()) || m_process.state() == QProcess::NotRunning; });
  if (QFile::exists(socket())) return;
  QFile log(path("log"));
  log.open(QFile::ReadOnly);
  throw std::runtime_error("rdmatgtd did not start: " + log.readAll().toStdString());
}

QJsonValue TestDaemon::cli(const QStringList& arguments) const {
  QProcess process;
  process.start(programPath("rdmatgt"), QStringList{"--socket", socket(), "--json"} + arguments);
  process.waitForFinished();
  const QByteArray output = process.readAllStandardOutput();
  if (process.exitCode() > 1) {
    throw std::runtime_error(
        (arguments.join(' ') + ": " + output + process.readAllStandardError()).toStdString());
  }
  return QJsonDocument::fromJson(output).object();
}

std::unique_ptr<QProcess> TestDaemon::logIn(const QString& iqn, const QString& target) const {
  auto process = std::make_unique<QProcess>();
  process->start(
      "qemu-io",
      {"--image-opts",
       QString("driver=iscsi,transport=tcp,portal=127.0.0.1:%1,target=%2,lun=0,initiator-name=%3")
           .arg(m_port)
           .arg(target, iqn)});
  if (!process->waitForStarted()) throw std::runtime_error("cannot run qemu-io");
  return process;
}

}  // namespace rdmatgt::gui::test
