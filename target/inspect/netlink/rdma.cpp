#include "target/inspect/netlink/rdma.h"

#include <rdma/rdma_netlink.h>
#include <unistd.h>

#include <array>
#include <csignal>

#include "base/address.h"
#include "base/files.h"
#include "target/inspect/netlink/socket.h"

namespace rdmatgt::inspect {
namespace {

using Scope = NetlinkSocket::Scope;

struct Layout {
  const char* plural;
  uint8_t command;
  uint16_t table;
  uint16_t id;
};

// In the order of Kind.
constexpr std::array<Layout, 6> kLayouts{{
    {"QPs", RDMA_NLDEV_CMD_RES_QP_GET, RDMA_NLDEV_ATTR_RES_QP, RDMA_NLDEV_ATTR_RES_LQPN},
    {"CQs", RDMA_NLDEV_CMD_RES_CQ_GET, RDMA_NLDEV_ATTR_RES_CQ, RDMA_NLDEV_ATTR_RES_CQN},
    {"CM IDs", RDMA_NLDEV_CMD_RES_CM_ID_GET, RDMA_NLDEV_ATTR_RES_CM_ID, RDMA_NLDEV_ATTR_RES_CM_IDN},
    {"MRs", RDMA_NLDEV_CMD_RES_MR_GET, RDMA_NLDEV_ATTR_RES_MR, RDMA_NLDEV_ATTR_RES_MRN},
    {"PDs", RDMA_NLDEV_CMD_RES_PD_GET, RDMA_NLDEV_ATTR_RES_PD, RDMA_NLDEV_ATTR_RES_PDN},
    {"SRQs", RDMA_NLDEV_CMD_RES_SRQ_GET, RDMA_NLDEV_ATTR_RES_SRQ, RDMA_NLDEV_ATTR_RES_SRQN},
}};

const Layout& layout_of(Kind kind) { return kLayouts.at(static_cast<size_t>(kind)); }

constexpr std::array kQpTypes{"SMI",           "GSI", "RC",         "UC",      "UD",     "RAW_IPV6",
                              "RAW_ETHERTYPE", "7",   "RAW_PACKET", "XRC_INI", "XRC_TGT"};
constexpr std::array kQpStates{"RESET", "INIT", "RTR", "RTS", "SQD", "SQE", "ERR"};
constexpr std::array kCmStates{"IDLE",           "ADDR_QUERY",     "ADDR_RESOLVED", "ROUTE_QUERY",
                               "ROUTE_RESOLVED", "CONNECT",        "DISCONNECT",    "ADDR_BOUND",
                               "LISTEN",         "DEVICE_REMOVAL", "DESTROYING"};
constexpr std::array kSrqTypes{"BASIC", "XRC", "TM"};
constexpr std::array kPollContexts{"SOFTIRQ", "WORKQUEUE", "UNBOUND_WORKQUEUE", "DIRECT"};

std::string name_of(std::optional<uint8_t> code, std::span<const char* const> names) {
  if (!code) return "";
  return *code < names.size() ? names[*code] : std::to_string(*code);
}

std::string port_space_name(std::optional<uint32_t> code) {
  static const std::map<uint32_t, std::string> names{
      {0x2, "IPoIB"}, {0x106, "TCP"}, {0x111, "UDP"}, {0x13f, "IB"}};
  if (!code) return "";
  return names.contains(*code) ? names.at(*code) : fmt::format("{:#x}", *code);
}

std::string address_text(const Attributes& entry, uint16_t type) {
  const auto address = entry.get<sockaddr_storage>(type);
  if (!address) return "";
  const auto endpoint = Endpoint::from_sockaddr(reinterpret_cast<const sockaddr*>(&*address));
  return endpoint ? endpoint->to_string() : "";
}

KernelObject read_object(Kind kind, const Attributes& entry) {
  const auto type = entry.get<uint8_t>(RDMA_NLDEV_ATTR_RES_TYPE);
  const auto state = entry.get<uint8_t>(RDMA_NLDEV_ATTR_RES_STATE);
  return {.port = entry.get<uint32_t>(RDMA_NLDEV_ATTR_PORT_INDEX),
          .qpn = entry.get<uint32_t>(RDMA_NLDEV_ATTR_RES_LQPN),
          .peer_qpn = entry.get<uint32_t>(RDMA_NLDEV_ATTR_RES_RQPN),
          .send_psn = entry.get<uint32_t>(RDMA_NLDEV_ATTR_RES_SQ_PSN),
          .receive_psn = entry.get<uint32_t>(RDMA_NLDEV_ATTR_RES_RQ_PSN),
          .pd = entry.get<uint32_t>(RDMA_NLDEV_ATTR_RES_PDN),
          .size = entry.get<uint32_t>(RDMA_NLDEV_ATTR_RES_CQE),
          .lkey = entry.get<uint32_t>(RDMA_NLDEV_ATTR_RES_LKEY),
          .rkey = entry.get<uint32_t>(RDMA_NLDEV_ATTR_RES_RKEY),
          .users = entry.get<uint64_t>(RDMA_NLDEV_ATTR_RES_USECNT),
          .bytes = entry.get<uint64_t>(RDMA_NLDEV_ATTR_RES_MRLEN),
          .type = kind == Kind::kSrq ? name_of(type, kSrqTypes) : name_of(type, kQpTypes),
          .state = kind == Kind::kCmId ? name_of(state, kCmStates) : name_of(state, kQpStates),
          .port_space = port_space_name(entry.get<uint32_t>(RDMA_NLDEV_ATTR_RES_PS)),
          .poll_context = name_of(entry.get<uint8_t>(RDMA_NLDEV_ATTR_RES_POLL_CTX), kPollContexts),
          .local = address_text(entry, RDMA_NLDEV_ATTR_RES_SRC_ADDR),
          .peer = address_text(entry, RDMA_NLDEV_ATTR_RES_DST_ADDR),
          .driver = parse_driver_table(entry.nested(RDMA_NLDEV_ATTR_DRIVER))};
}

Owner thread_owner(uint32_t pid) {
  std::string name = read_file(fmt::format("/proc/{}/comm", pid), 256).value_or("");
  if (name.ends_with('\n')) name.pop_back();
  // Signal 0 only asks whether the thread is one of ours.
  return {pid, name, ::tgkill(::getpid(), static_cast<pid_t>(pid), 0) == 0};
}

Result<> ask(const char* subject, uint8_t command, Scope scope, std::optional<uint32_t> device,
             const NetlinkSocket::OnReply& on_reply) {
  Result<NetlinkSocket> socket = NetlinkSocket::open_rdma();
  if (!socket) return pass_on(socket);
  std::vector<NetlinkSocket::Argument> arguments;
  if (device) arguments.push_back({RDMA_NLDEV_ATTR_DEV_INDEX, *device});
  const Result<> asked = socket->request(command, scope, arguments, on_reply);
  if (!asked) return fail("the kernel does not list its {}: {}", subject, asked.error().message);
  return {};
}

}  // namespace

Owner ObjectDump::read_owner(const Attributes& entry) {
  const auto pid = entry.get<uint32_t>(RDMA_NLDEV_ATTR_RES_PID);
  if (!pid) return {.name = entry.text(RDMA_NLDEV_ATTR_RES_KERN_NAME)};
  if (!owners_.contains(*pid)) owners_[*pid] = thread_owner(*pid);
  return owners_[*pid];
}

void ObjectDump::add(const Attributes& message) {
  for (const Attribute& nest : message.nested(layout_of(kind_).table)) {
    const Attributes entry(nest.payload);
    const auto id = entry.get<uint32_t>(layout_of(kind_).id);
    if (!id) continue;
    KernelObject object = read_object(kind_, entry);
    object.id = *id;
    object.owner = read_owner(entry);
    const std::pair key(*id, object.port.value_or(0));
    by_id_and_port_[key] = std::move(object);
  }
}

std::vector<KernelObject> ObjectDump::finish() {
  std::vector<KernelObject> objects;
  objects.reserve(by_id_and_port_.size());
  for (auto& [key, object] : by_id_and_port_) objects.push_back(std::move(object));
  return objects;
}

Result<std::vector<KernelDevice>> NetlinkKernel::devices() {
  std::vector<KernelDevice> devices;
  const auto add = [&](const Attributes& reply) {
    if (const auto index = reply.get<uint32_t>(RDMA_NLDEV_ATTR_DEV_INDEX)) {
      devices.push_back({*index, reply.text(RDMA_NLDEV_ATTR_DEV_NAME)});
    }
  };
  return ask("RDMA devices", RDMA_NLDEV_CMD_GET, Scope::kDump, std::nullopt, add).map([&] {
    return std::move(devices);
  });
}

Result<std::vector<KernelObject>> NetlinkKernel::objects(uint32_t device, Kind kind) {
  ObjectDump dump(kind);
  const Layout& layout = layout_of(kind);
  const auto add = [&](const Attributes& reply) { dump.add(reply); };
  return ask(layout.plural, layout.command, Scope::kDump, device, add).map([&] {
    return dump.finish();
  });
}

Result<ObjectCounts> NetlinkKernel::counts(uint32_t device) {
  ObjectCounts counts;
  const auto add = [&](const Attributes& reply) {
    for (const Attribute& nest : reply.nested(RDMA_NLDEV_ATTR_RES_SUMMARY)) {
      const Attributes entry(nest.payload);
      if (const auto count = entry.get<uint64_t>(RDMA_NLDEV_ATTR_RES_SUMMARY_ENTRY_CURR)) {
        counts[entry.text(RDMA_NLDEV_ATTR_RES_SUMMARY_ENTRY_NAME)] = *count;
      }
    }
  };
  return ask("counts", RDMA_NLDEV_CMD_RES_GET, Scope::kOne, device, add).map([&] {
    return std::move(counts);
  });
}

}  // namespace rdmatgt::inspect
