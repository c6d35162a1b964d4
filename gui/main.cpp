#include <QApplication>
#include <QCommandLineParser>
#include <cstdio>
#include <memory>

#include "gui/main_window.h"

namespace {

constexpr int kWrongUsage = 2;

int refuse(const QString& why, int status) {
  std::fprintf(stderr, "rdmatgt-gui: %s\n", qPrintable(why));
  return status;
}

bool hasDisplay() {
  return !(qEnvironmentVariableIsEmpty("DISPLAY") &&
           qEnvironmentVariableIsEmpty("WAYLAND_DISPLAY") &&
           qEnvironmentVariableIsEmpty("QT_QPA_PLATFORM"));
}

}  // namespace

int main(int argc, char** argv) {
  using namespace rdmatgt::gui;
  // Without a display QApplication aborts, even for --help.
  const std::unique_ptr<QCoreApplication> application(
      hasDisplay() ? new QApplication(argc, argv) : new QCoreApplication(argc, argv));
  QCoreApplication::setOrganizationName("rdmatgt");
  QCoreApplication::setApplicationName("rdmatgt-gui");
  QCoreApplication::setApplicationVersion(RDMATGT_GUI_VERSION);

  QCommandLineParser parser;
  parser.setApplicationDescription("Watch and administer rdmatgtd.");
  const QCommandLineOption help = parser.addHelpOption();
  const QCommandLineOption version = parser.addVersionOption();
  parser.addOption(
      {"socket",
       "The daemon's control socket. Default: $RDMATGT_SOCKET, or /run/rdmatgt/control.sock.",
       "PATH", qEnvironmentVariable("RDMATGT_SOCKET")});
  parser.addOption({"host", "Reach the daemon on HOST through ssh.", "HOST"});
  parser.addPositionalArgument("BUNDLE", "Open a support bundle instead of a daemon.", "[BUNDLE]");
  if (!parser.parse(QCoreApplication::arguments()))
    return refuse(parser.errorText() + " See --help.", kWrongUsage);
  if (parser.isSet(help) || parser.isSet("help-all")) parser.showHelp();
  if (parser.isSet(version)) parser.showVersion();
  const QStringList bundles = parser.positionalArguments();
  if (bundles.size() + (parser.isSet("socket") || parser.isSet("host") ? 1 : 0) > 1) {
    return refuse("give one bundle, or one daemon with --socket and --host", kWrongUsage);
  }
  if (!hasDisplay())
    return refuse("there is no display; run it on your desktop with --host, or use rdmatgt", 1);

  QGuiApplication::setDesktopFileName("rdmatgt-gui");
  MainWindow window(bundles.isEmpty()
                        ? connectToDaemon(parser.value("socket"), parser.value("host"))
                        : openBundle(bundles.first()));
  window.show();
  return QCoreApplication::exec();
}
