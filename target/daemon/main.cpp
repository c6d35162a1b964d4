#include <CLI/CLI.hpp>

#include "target/daemon/daemon.h"
#include "target/daemon/examine.h"

int main(int argc, char** argv) try {
  rdmatgt::daemon::Options options;
  CLI::App app("Serves files and block devices over SRP, iSER and iSCSI, in the foreground.",
               "rdmatgtd");
  app.add_option("-c,--config", options.config_path, "The configuration file")->type_name("FILE");
  bool doctor = false;
  app.add_flag("--doctor", doctor, "Serve nothing: print findings as JSON, for `rdmatgt doctor`");
  app.add_option("--sysfs-root", options.sysfs_root, "Read adapter state below DIR, not /sys")
      ->type_name("DIR");
  app.set_version_flag("--version", "rdmatgtd " RDMATGT_VERSION);
  app.footer("SIGHUP applies the file again. SIGTERM closes the sessions, flushes and stops.");
  try {
    app.parse(argc, argv);
    if (!doctor && options.config_path.empty()) throw CLI::RequiredError("--config");
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : 2;
  }
  if (doctor) return rdmatgt::daemon::examine(options);
  rdmatgt::daemon::run(options);
} catch (const std::exception& error) {
  std::fprintf(stderr, "rdmatgtd: %s\n", error.what());
  return 1;
}
