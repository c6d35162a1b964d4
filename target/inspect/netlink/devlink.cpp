#include "target/inspect/netlink/devlink.h"

#include <linux/devlink.h>

#include <algorithm>

#include "target/inspect/netlink/socket.h"

namespace rdmatgt::inspect {

DevlinkInfo parse_devlink_info(const Attributes& reply) {
  DevlinkInfo info{.serial = reply.text(DEVLINK_ATTR_INFO_BOARD_SERIAL_NUMBER)};
  if (info.serial.empty()) info.serial = reply.text(DEVLINK_ATTR_INFO_SERIAL_NUMBER);
  for (const Attribute& attribute : reply) {
    const bool running = attribute.type == DEVLINK_ATTR_INFO_VERSION_RUNNING;
    const bool fixed = attribute.type == DEVLINK_ATTR_INFO_VERSION_FIXED;
    if (!running && !fixed && attribute.type != DEVLINK_ATTR_INFO_VERSION_STORED) continue;
    const Attributes version(attribute.payload);
    const std::string name = version.text(DEVLINK_ATTR_INFO_VERSION_NAME);
    const std::string value = version.text(DEVLINK_ATTR_INFO_VERSION_VALUE);
    if (fixed) {
      if (name == "board.id") info.board = value;
      continue;
    }
    auto part = std::ranges::find(info.parts, name, &FirmwarePart::name);
    if (part == info.parts.end()) part = info.parts.insert(part, {name});
    (running ? part->running : part->stored) = value;
  }
  return info;
}

Result<DevlinkInfo> read_devlink_info(const std::string& pci_address) {
  Result<NetlinkSocket> socket = NetlinkSocket::open_generic(DEVLINK_GENL_NAME);
  if (!socket) return pass_on(socket);
  DevlinkInfo info;
  const Result<> asked =
      socket->request(DEVLINK_CMD_INFO_GET, NetlinkSocket::Scope::kOne,
                      {{DEVLINK_ATTR_BUS_NAME, "pci"}, {DEVLINK_ATTR_DEV_NAME, pci_address}},
                      [&](const Attributes& reply) { info = parse_devlink_info(reply); });
  if (asked) return info;
  if (asked.error().code == ENODEV || asked.error().code == EOPNOTSUPP) {
    return fail("the driver gives no versions through devlink");
  }
  return fail("devlink gives no versions: {}", asked.error().message);
}

}  // namespace rdmatgt::inspect
