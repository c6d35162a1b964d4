#include "target/inspect/queues/report.h"

#include <algorithm>
#include <boost/container_hash/hash.hpp>

#include "target/inspect/json.h"
#include "target/inspect/queues/own_report.h"
#include "target/inspect/reading.h"

namespace rdmatgt::inspect {
namespace {

constexpr const char* kHidden = "hidden";

// One object in both views. Either may be null.
template <class Own>
struct Joined {
  const Own* own = nullptr;
  const ThreadQueues* thread = nullptr;
  const KernelObject* kernel = nullptr;

  Json daemon() const { return own ? report_own(*own, thread->thread) : Json(); }
};

// What both views hold of one device.
struct Device {
  std::shared_ptr<const DeviceObjects> content;
  std::map<uint32_t, Joined<cm::QpDump>> qps;
  std::vector<Joined<cm::CqDump>> cqs;
  std::vector<Joined<cm::SrqDump>> srqs;

  std::span<const KernelObject> objects(Kind kind) const {
    if (!content || !content->objects.contains(kind)) return {};
    return content->objects.at(kind);
  }
  const ChannelUser* user_of(std::optional<uint32_t> qpn) const {
    const auto qp = qpn ? qps.find(*qpn) : qps.end();
    if (qp == qps.end()) return nullptr;
    const auto& users = qp->second.thread->users;
    const auto user = users.find(qp->second.own->channel_id);
    return user != users.end() ? &user->second : nullptr;
  }
};

std::map<std::string, Device> group_by_device(const std::vector<ThreadQueues>& threads,
                                              const KernelSnapshot& kernel) {
  std::map<std::string, Device> devices;
  for (const DeviceView& view : kernel.devices) devices[view.name].content = view.content;
  for (const ThreadQueues& thread : threads) {
    for (const auto& qp : thread.dump.qps)
      devices[qp.handshake.device].qps[qp.qpn] = {&qp, &thread};
    for (const auto& cq : thread.dump.cqs) devices[cq.device].cqs.push_back({&cq, &thread});
    for (const auto& srq : thread.dump.srqs) devices[srq.device].srqs.push_back({&srq, &thread});
  }
  return devices;
}

// Verbs never tells a program the kernel's number for a CQ or an SRQ. But the kernel records the
// thread that made each and numbers them in order, as we do, so the two lists of a thread line up.
// If their lengths differ, one view is out of date, and none of that thread's are joined.
template <class Own>
std::vector<Joined<Own>> join_in_order(std::vector<Joined<Own>> own,
                                       std::span<const KernelObject> objects) {
  std::ranges::sort(own, {}, [](const Joined<Own>& each) { return each.own->id; });
  std::map<uint32_t, std::vector<size_t>> ours;
  for (size_t i = 0; i < own.size(); ++i) ours[own[i].own->creator].push_back(i);
  std::map<uint32_t, std::vector<const KernelObject*>> theirs;
  for (const KernelObject& object : objects)
    theirs[object.owner.pid.value_or(0)].push_back(&object);

  for (const auto& [creator, made] : theirs) {
    const std::vector<size_t>& places = ours[creator];
    for (size_t i = 0; i < made.size(); ++i) {
      if (places.size() == made.size()) {
        own[places[i]].kernel = made[i];
      } else {
        own.push_back({.kernel = made[i]});
      }
    }
  }
  return own;
}

std::vector<Joined<cm::QpDump>> join_qps(const Device& device) {
  std::vector<Joined<cm::QpDump>> joined;
  std::map<uint32_t, Joined<cm::QpDump>> unmatched = device.qps;
  for (const KernelObject& object : device.objects(Kind::kQp)) {
    const auto own = unmatched.extract(object.id);
    joined.push_back(own ? own.mapped() : Joined<cm::QpDump>{});
    joined.back().kernel = &object;
  }
  for (const auto& [qpn, own] : unmatched) joined.push_back(own);
  return joined;
}

// Adds one device's objects to the lists of a result.
class DeviceReport {
 public:
  DeviceReport(const std::string& name, const Device& device, const QueueFilter& filter)
      : name_(name), device_(device), filter_(filter) {}

  void add_qps(Json& result) const;
  void add_cqs(Json& result) const;
  void add_resources(Json& result) const;

 private:
  bool shows(const KernelObject& object) const { return filter_.all_owners || object.owner.daemon; }
  template <class Own>
  bool shows(const Joined<Own>& joined) const {
    return joined.own != nullptr || shows(*joined.kernel);
  }
  bool matches(uint32_t qpn, const ChannelUser* user) const;
  Json qp_row(const Joined<cm::QpDump>& qp, const ChannelUser* user) const;
  Json kernel_part(const KernelObject& object, Json fields = Json::object()) const;
  Json memory_key(std::optional<uint32_t> key) const;
  void add_kernel_only(Json& list, Kind kind,
                       const std::function<Json(const KernelObject&)>& fields) const;

  const std::string& name_;
  const Device& device_;
  const QueueFilter& filter_;
};

Json DeviceReport::kernel_part(const KernelObject& object, Json fields) const {
  fields["owner"] = {{"pid", or_null(object.owner.pid)},
                     {"name", or_null(object.owner.name)},
                     {"daemon", object.owner.daemon}};
  Json& groups = fields["driver"] = Json::array();
  for (const DriverGroup& group : object.driver) {
    auto entries = group.entries;
    for (auto& [key, value] : entries) {
      if (!filter_.show_memory_keys && reveals_memory_key(group, key)) value = kHidden;
    }
    groups.push_back({{"title", group.title}, {"entries", entries}});
  }
  return fields;
}

Json DeviceReport::memory_key(std::optional<uint32_t> key) const {
  if (!key) return nullptr;
  return filter_.show_memory_keys ? fmt::format("{:#x}", *key) : kHidden;
}

bool DeviceReport::matches(uint32_t qpn, const ChannelUser* user) const {
  return (!filter_.qpn || qpn == *filter_.qpn) &&
         (!filter_.session || (user != nullptr && user->session == *filter_.session)) &&
         (filter_.host.empty() || (user != nullptr && user->host == filter_.host));
}

Json DeviceReport::qp_row(const Joined<cm::QpDump>& qp, const ChannelUser* user) const {
  Json row{{"device", name_},
           {"session", user ? Json(user->session) : Json()},
           {"host", user ? Json(user->host) : Json()},
           {"target", user ? Json(user->target) : Json()},
           {"transport", user ? Json(user->transport) : Json()},
           {"cq", qp.own ? Json(qp.own->cq_id) : Json()},
           {"srq", qp.own ? or_null(qp.own->srq_id) : Json()},
           {"daemon", qp.daemon()}};
  if (const KernelObject* kernel = qp.kernel) {
    row.update({{"port", or_null(kernel->port)},
                {"qpn", kernel->id},
                {"peer_qpn", or_null(kernel->peer_qpn)},
                {"type", or_null(kernel->type)},
                {"state", or_null(kernel->state)},
                {"kernel", kernel_part(*kernel, {{"send_psn", or_null(kernel->send_psn)},
                                                 {"receive_psn", or_null(kernel->receive_psn)},
                                                 {"pd", or_null(kernel->pd)}})}});
  } else {
    row.update({{"port", qp.own->handshake.port},
                {"qpn", qp.own->qpn},
                {"peer_qpn", qp.own->attributes ? Json(qp.own->attributes->peer_qpn) : Json()},
                {"type", "RC"},
                {"state", qp.own->state},
                {"kernel", nullptr}});
  }
  return row;
}

void DeviceReport::add_qps(Json& result) const {
  for (const auto& qp : join_qps(device_)) {
    const uint32_t qpn = qp.own ? qp.own->qpn : qp.kernel->id;
    const ChannelUser* user = qp.own ? device_.user_of(qpn) : nullptr;
    if (shows(qp) && matches(qpn, user)) result["qps"].push_back(qp_row(qp, user));
  }
}

void DeviceReport::add_cqs(Json& result) const {
  for (const auto& cq : join_in_order(device_.cqs, device_.objects(Kind::kCq))) {
    if (!shows(cq)) continue;
    Json kernel;
    if (cq.kernel) {
      kernel = kernel_part(*cq.kernel, {{"users", or_null(cq.kernel->users)},
                                        {"poll_context", or_null(cq.kernel->poll_context)}});
    }
    result["cqs"].push_back({{"device", name_},
                             {"id", cq.own ? Json(cq.own->id) : Json()},
                             {"cqn", cq.kernel ? Json(cq.kernel->id) : Json()},
                             {"size", cq.kernel ? or_null(cq.kernel->size) : Json(cq.own->size)},
                             {"daemon", cq.daemon()},
                             {"kernel", std::move(kernel)}});
  }
}

void DeviceReport::add_kernel_only(Json& list, Kind kind,
                                   const std::function<Json(const KernelObject&)>& fields) const {
  for (const KernelObject& object : device_.objects(kind)) {
    if (!shows(object)) continue;
    list.push_back(fields(object));
    list.back().update({{"device", name_}, {"id", object.id}, {"kernel", kernel_part(object)}});
  }
}

void DeviceReport::add_resources(Json& result) const {
  if (device_.content && !device_.content->counts.empty()) {
    result["counts"].emplace_back(device_.content->counts)["device"] = name_;
  }
  add_kernel_only(result["cm_ids"], Kind::kCmId, [&](const KernelObject& id) -> Json {
    const ChannelUser* user = id.owner.daemon ? device_.user_of(id.qpn) : nullptr;
    return {{"port", or_null(id.port)},
            {"qp", or_null(id.qpn)},
            {"session", user ? Json(user->session) : Json()},
            {"host", user ? Json(user->host) : Json()},
            {"state", or_null(id.state)},
            {"port_space", or_null(id.port_space)},
            {"local", or_null(id.local)},
            {"peer", or_null(id.peer)}};
  });
  add_kernel_only(result["mrs"], Kind::kMr, [&](const KernelObject& mr) -> Json {
    return {{"bytes", or_null(mr.bytes)},
            {"pd", or_null(mr.pd)},
            {"lkey", memory_key(mr.lkey)},
            {"rkey", memory_key(mr.rkey)}};
  });
  add_kernel_only(result["pds"], Kind::kPd, [](const KernelObject& pd) -> Json {
    return {{"users", or_null(pd.users)}};
  });
  for (const auto& srq : join_in_order(device_.srqs, device_.objects(Kind::kSrq))) {
    if (!shows(srq)) continue;
    Json kernel;
    if (srq.kernel) {
      kernel = kernel_part(*srq.kernel,
                           {{"type", or_null(srq.kernel->type)}, {"pd", or_null(srq.kernel->pd)}});
    }
    result["srqs"].push_back({{"device", name_},
                              {"id", srq.own ? Json(srq.own->id) : Json()},
                              {"srqn", srq.kernel ? Json(srq.kernel->id) : Json()},
                              {"daemon", srq.daemon()},
                              {"kernel", std::move(kernel)}});
  }
}

Json empty_result(Topic topic, const KernelSnapshot& kernel) {
  Json result{{"devices", Json::array()}, {"unavailable", or_null(kernel.unavailable)}};
  for (const DeviceView& view : kernel.devices) {
    result["devices"].push_back(
        {{"name", view.name},
         {"age_ms", view.content ? Json(age_ms(view.time, Clock::now())) : Json()},
         {"reason", or_null(view.reason)}});
  }
  if (topic == Topic::kResources) {
    for (const char* list : {"counts", "cm_ids", "mrs", "pds", "srqs"})
      result[list] = Json::array();
  } else {
    result[topic == Topic::kQps ? "qps" : "cqs"] = Json::array();
  }
  return result;
}

}  // namespace

uint64_t signature_of(const std::vector<ThreadQueues>& threads) {
  size_t signature = 0;
  for (const ThreadQueues& thread : threads) {
    boost::hash_combine(signature, thread.dump.counters.connections);
    boost::hash_combine(signature, thread.dump.cqs.size());
    for (const cm::QpDump& qp : thread.dump.qps) {
      boost::hash_combine(signature, qp.channel_id);
      boost::hash_combine(signature, qp.phase);
    }
  }
  return signature;
}

Json report_queues(Topic topic, const std::vector<ThreadQueues>& threads,
                   const KernelSnapshot& kernel, const QueueFilter& filter) {
  Json result = empty_result(topic, kernel);
  for (const auto& [name, device] : group_by_device(threads, kernel)) {
    if (!filter.device.empty() && name != filter.device) continue;
    const DeviceReport report(name, device, filter);
    if (topic == Topic::kQps) report.add_qps(result);
    if (topic == Topic::kCqs) report.add_cqs(result);
    if (topic == Topic::kResources) report.add_resources(result);
  }
  return result;
}

}  // namespace rdmatgt::inspect
