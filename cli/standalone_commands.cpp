#include <nlohmann/json.hpp>

#include "cli/commands.h"
#include "cli/discover.h"
#include "cli/proxy.h"
#include "cli/serve.h"

namespace rdmatgt::cli {
namespace {

// --host would be ignored, and the command would act on the wrong machine.
Handler only_here(Handler handler) {
  return [handler = std::move(handler)](Context& context, Json& arguments) -> Result<int> {
    if (context.address.host.empty()) return handler(context, arguments);
    return wrong_usage("this command acts on the machine that runs it, so it takes no --host");
  };
}

Result<int> run_serve(Context& context, Json& arguments) {
  const uint64_t port = arguments.value("port", uint64_t{3260});
  if (port == 0 || port > UINT16_MAX) return wrong_usage("--port: write a port from 1 to 65535");
  return serve(context, {.file = arguments["file"],
                         .allowed = arguments.value("allow", std::vector<std::string>()),
                         .addresses = arguments.value("address", std::vector<std::string>()),
                         .port = static_cast<uint16_t>(port),
                         .srp = arguments.contains("srp"),
                         .chap = !arguments.contains("no_chap"),
                         .read_only = arguments.contains("read_only"),
                         .state_dir = arguments.value("state_dir", "")});
}

Result<int> run_discover(Context& context, Json& arguments) {
  return discover({.address = arguments["address"],
                   .connect = arguments.contains("connect"),
                   .json = context.json});
}

Result<int> run_proxy(Context& context, Json&) { return proxy(context.address); }

}  // namespace

Chapter standalone_commands() {
  return {
      "Other",
      {{.name = "serve",
        .summary = "Serve one file or device, with no configuration",
        .parameters =
            {{"FILE", "file", Type::kPath, "A file or block device that exists", Count::kOne},
             {"--allow", "allow", Type::kText,
              "Admit this address, network, IQN or SRP ID; repeat for more", Count::kAny},
             {"--address", "address", Type::kText,
              "Listen here (default: loopback, or all with --allow)", Count::kAny},
             {"--port", "port", Type::kNumber, "For iSCSI and iSER (default: 3260)"},
             {"--srp", "srp", Type::kFlag, "Offer SRP to the allowed addresses, which has no CHAP"},
             {"--no-chap", "no_chap", Type::kFlag, "Ask for no secret"},
             {"--read-only", "read_only", Type::kFlag, "Refuse writes"},
             {"--state-dir", "state_dir", Type::kPath,
              "For the disk's identity and secret (default: under ~/.local/state/rdmatgt)"}},
        .examples = {"serve disk.img", "serve /dev/nvme1n1 --allow 192.0.2.0/24 --srp"},
        .run = only_here(run_serve),
        .details =
            "It admits only this machine until --allow says otherwise, asks for a CHAP secret that "
            "it\nmakes and prints, and offers no SRP. Ctrl-C flushes the disk and stops."},
       {.name = "discover",
        .summary = "On an initiator: find the SRP targets that it may use",
        .parameters = {{"ADDRESS", "address", Type::kText, "An SRP portal, with :PORT if not 5555",
                        Count::kOne},
                       {"--connect", "connect", Type::kFlag, "Log in to each"}},
        .examples = {"discover 192.0.2.1", "discover 192.0.2.1 --connect"},
        .run = only_here(run_discover)},
       {.name = "proxy",
        .summary = "Carry the control API over standard input and output",
        .examples = {R"(proxy <<<'{"jsonrpc":"2.0","id":1,"method":"status"}')"},
        .run = run_proxy,
        .details = "This is what --host runs through ssh."}}};
}

}  // namespace rdmatgt::cli
