#include "target/sampler/cable_module.h"

#include <linux/ethtool_netlink.h>

#include "target/inspect/netlink/socket.h"

namespace rdmatgt::sampler {
namespace {

using inspect::NetlinkSocket;

constexpr uint8_t kMainAddress = 0x50;
constexpr uint8_t kSfpDiagnosticsAddress = 0x51;
constexpr uint32_t kSfpMonitoringType = 92;
constexpr uint8_t kSfpMonitoredAndCalibrated = 0x60;

struct Place {
  uint8_t i2c_address;
  uint32_t offset;
};

// The first byte names the form of the module, as SFF-8024 lists them.
Result<Place> find_temperature(const ModuleMemory& memory) {
  const Result<ByteVector> form = memory(kMainAddress, 0, 1);
  if (!form) return pass_on(form);
  switch (form->front()) {
    case 0x03: {  // SFP: SFF-8472
      const Result<ByteVector> type = memory(kMainAddress, kSfpMonitoringType, 1);
      if (!type) return pass_on(type);
      if ((type->front() & kSfpMonitoredAndCalibrated) != kSfpMonitoredAndCalibrated) {
        return fail("the cable module has no calibrated sensor");
      }
      return Place{kSfpDiagnosticsAddress, 96};
    }
    case 0x0c:  // QSFP, QSFP+ and QSFP28: SFF-8636
    case 0x0d:
    case 0x11: return Place{kMainAddress, 22};
    case 0x18:  // QSFP-DD, OSFP and QSFP with CMIS
    case 0x19:
    case 0x1e: return Place{kMainAddress, 14};
    default: return fail("the cable module is of an unknown kind, {:#04x}", form->front());
  }
}

Result<ByteVector> read_memory(const std::string& netdev, uint8_t i2c_address, uint32_t offset,
                               uint32_t length) {
  Result<NetlinkSocket> socket = NetlinkSocket::open_generic(ETHTOOL_GENL_NAME);
  if (!socket) return pass_on(socket);
  ByteVector bytes;
  const Result<> asked = socket->request(
      ETHTOOL_MSG_MODULE_EEPROM_GET, NetlinkSocket::Scope::kOne,
      {{.type = ETHTOOL_A_HEADER_DEV_NAME, .value = netdev, .nest = ETHTOOL_A_MODULE_EEPROM_HEADER},
       {ETHTOOL_A_MODULE_EEPROM_OFFSET, offset},
       {ETHTOOL_A_MODULE_EEPROM_LENGTH, length},
       {ETHTOOL_A_MODULE_EEPROM_PAGE, uint8_t{0}},
       {ETHTOOL_A_MODULE_EEPROM_I2C_ADDRESS, i2c_address}},
      [&](const inspect::Attributes& reply) {
        if (const auto* data = reply.find(ETHTOOL_A_MODULE_EEPROM_DATA)) {
          bytes.assign(data->payload.begin(), data->payload.end());
        }
      });
  if (!asked && asked.error().code == EOPNOTSUPP) {
    return fail("the driver of {} does not read cable modules", netdev);
  }
  if (!asked) return fail("cannot read the cable module of {}: {}", netdev, asked.error().message);
  if (bytes.size() != length) return fail("the cable module of {} gave a short answer", netdev);
  return bytes;
}

}  // namespace

ModuleMemory module_memory_of(const std::string& netdev) {
  return std::bind_front(read_memory, netdev);
}

Result<double> read_module_celsius(const ModuleMemory& memory) {
  const Result<Place> place = find_temperature(memory);
  if (!place) return pass_on(place);
  const Result<ByteVector> bytes = memory(place->i2c_address, place->offset, 2);
  if (!bytes) return pass_on(bytes);
  const auto in_256ths = static_cast<int16_t>(load_be<2>(*bytes, 0));
  // A passive cable leaves the field blank.
  if (in_256ths == 0 || in_256ths == -1) return fail("the cable module has no sensor");
  return in_256ths / 256.0;
}

}  // namespace rdmatgt::sampler
