#include <nlohmann/json.hpp>

#include "target/control/methods/methods.h"
#include "target/inspect/health/report.h"
#include "target/monitor/adapters.h"

namespace rdmatgt::control {
namespace {

using inspect::Topic;

Result<> check_device(const std::string& wanted, const std::vector<std::string>& names) {
  if (wanted.empty() || std::ranges::count(names, wanted) > 0) return {};
  std::string known;
  for (const std::string& name : names) known += (known.empty() ? "" : ", ") + name;
  return fail("there is no adapter \"{}\"; this machine has {}", wanted,
              known.empty() ? "none" : known);
}

std::vector<std::string> adapter_names(const Parts& parts) {
  std::vector<std::string> names;
  for (const inspect::Adapter* adapter : parts.adapters.adapters()) names.push_back(adapter->name);
  return names;
}

inspect::QueueFilter filter_of(const Call& call) {
  return {.device = call.params.text("device").value_or(""),
          .all_owners = call.params.flag("all").value_or(false),
          .show_memory_keys = call.caller.role == Role::kAdminister,
          .host = call.params.text("host").value_or(""),
          .session = call.params.number("session"),
          .qpn = call.params.number("qpn")};
}

Reply queues(Parts& parts, Call& call, Topic topic) {
  const inspect::QueueFilter filter = filter_of(call);
  const auto threads = co_await monitor::collect_queues(parts.service.threads());
  const inspect::KernelView::Query query{topic, filter.device, signature_of(threads),
                                         call.params.flag("fresh").value_or(false)};
  const inspect::KernelSnapshot kernel = co_await parts.kernel.read(query);
  if (kernel.devices.empty()) {
    const Result<> known = check_device(filter.device, adapter_names(parts));
    if (!known) co_return pass_on(known);
  }
  co_return Result<Json>(tl::in_place, report_queues(topic, threads, kernel, filter));
}

template <Topic kTopic>
Reply queues(Parts& parts, Call& call) {
  return queues(parts, call, kTopic);
}

Result<Json> list_adapters(const Parts& parts, const Params& params) {
  const std::string wanted = params.text("device").value_or("");
  if (const Result<> known = check_device(wanted, adapter_names(parts)); !known) {
    return pass_on(known);
  }
  Json result{{"adapters", Json::array()}, {"unavailable", nullptr}};
  for (const inspect::Adapter* adapter : parts.adapters.adapters()) {
    if (!wanted.empty() && adapter->name != wanted) continue;
    result["adapters"].push_back(report_adapter(*adapter, params.flag("history").value_or(false)));
  }
  if (result["adapters"].empty()) result["unavailable"] = parts.adapters.unavailable();
  return Result<Json>(tl::in_place, std::move(result));
}

Reply adapters(Parts& parts, Call& call) { co_return list_adapters(parts, call.params); }

}  // namespace

void add_inspection_methods(Parts& parts) {
  const Parameter device{"device"};
  const Parameter all{"all", Parameter::kFlag};
  const Parameter fresh{"fresh", Parameter::kFlag};
  add_query(
      parts, "qps", queues<Topic::kQps>,
      {device, all, fresh, {"host"}, {"session", Parameter::kNumber}, {"qpn", Parameter::kNumber}});
  add_query(parts, "cqs", queues<Topic::kCqs>, {device, all, fresh});
  add_query(parts, "resources", queues<Topic::kResources>, {device, all, fresh});
  add_query(parts, "adapters", adapters, {device, {"history", Parameter::kFlag}});
}

}  // namespace rdmatgt::control
