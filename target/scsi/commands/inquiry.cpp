#include <algorithm>
#include <bit>

#include "target/scsi/commands/handlers.h"
#include "target/scsi/commands/limits.h"
#include "target/scsi/commands/parameter_data.h"

// INQUIRY and its vital product data (SPC-4, 6.6 and 7.8; SBC-3, 6.6).
namespace rdmatgt::scsi {
namespace {

// Hosts build device names and multipath rules from these: they must never change.
constexpr std::string_view kVendor = "RDMATGT";
constexpr std::string_view kProduct = "DISK";
constexpr std::string_view kRevision = "0001";

constexpr uint8_t kDisk = 0x00;
constexpr uint8_t kNoUnit = 0x7f;

void put_standard_data(const Command& command, ParameterData& data) {
  constexpr uint16_t kSam5 = 0x00a0;
  constexpr uint16_t kSpc4 = 0x0460;
  constexpr uint16_t kSbc3 = 0x04c0;
  const uint16_t transport = command.grant().port.protocol == Protocol::kSrp ? 0x0940 : 0x0960;
  data.put<1>(command.has_unit() ? kDisk : kNoUnit).zeros(1);
  data.put<1>(0x06);  // SPC-4
  data.put<1>(0x12);  // Hierarchical LUNs, format 2.
  data.zeros(1);
  data.put<1>(0x18);  // Implicit ALUA, third-party copy.
  data.put<1>(0x10);  // Several ports.
  data.put<1>(0x02);  // Command queueing.
  data.text(kVendor, 8).text(kProduct, 16).text(kRevision, 4).pad_to(58);
  data.put<2>(kSam5).put<2>(transport).put<2>(kSpc4).put<2>(kSbc3).pad_to(96).set_length<1>(4);
}

void put_serial_number(const Command& command, ParameterData& page) {
  page.put(text_bytes(command.unit().identity().serial));
}

void put_identification(const Command& command, ParameterData& page) {
  enum CodeSet : uint8_t { kBinary = 1, kAscii, kUtf8 };
  enum Association : uint8_t { kOfUnit = 0x00, kOfPort = 0x90, kOfTarget = 0xa0 };
  enum Type : uint8_t { kT10 = 1, kNaa = 3, kRelativePort, kPortGroup, kName = 8 };
  const TargetPort& port = command.grant().port;
  const auto put = [&](CodeSet code_set, Association association, Type type,
                       const ParameterData& id) {
    const unsigned protocol = association == kOfUnit ? 0 : static_cast<unsigned>(port.protocol);
    page.put<1>(protocol << 4 | code_set).put<1>(unsigned{association} | type);
    page.zeros(1).put<1>(id.size()).put(id.bytes());
  };
  const Unit::Identity& identity = command.unit().identity();
  const std::string_view serial = std::string_view(identity.serial).substr(0, 244);
  put(kBinary, kOfUnit, kNaa, ParameterData().put(identity.naa));
  put(kAscii, kOfUnit, kT10, ParameterData().text(kVendor, 8).put(text_bytes(serial)));
  put(kBinary, kOfPort, kRelativePort,
      ParameterData().put<4>(command.unit().shown(port.relative_id)));
  put(kBinary, kOfPort, kPortGroup, ParameterData().put<4>(command.unit().shown(port.group)));
  const std::string port_name = fmt::format("{},t,0x{:04x}", port.target_name, port.relative_id);
  put(kUtf8, kOfPort, kName, ParameterData().terminated_text(port_name));
  put(kUtf8, kOfTarget, kName, ParameterData().terminated_text(port.target_name));
}

void put_extended_inquiry(const Command&, ParameterData& page) {
  page.zeros(1);
  page.put<1>(0x07);  // HEAD OF QUEUE, ORDERED and SIMPLE.
  page.put<1>(0x01);  // A volatile cache.
  page.put<1>(0x01);  // A change of LUNs is reported once for each nexus.
  page.pad_to(64);
}

void put_third_party_copy(const Command& command, ParameterData& page) {
  const auto put = [&page](uint16_t type, ParameterData body) {
    body.pad_to(round_up(body.size(), 4));
    page.put<2>(type).put<2>(body.size()).put(body.bytes());
  };
  // The commands, each with its service actions.
  put(0x0001, ParameterData().put<1>(7).put<3>(0x830100).put<4>(0x84020003));
  put(0x0004, ParameterData()
                  .zeros(4)
                  .put<2>(kCopyDevicesMax)
                  .put<2>(kCopySegmentsMax)
                  .put<4>(kCopyListBytesMax)
                  .pad_to(28));
  put(0x0008, ParameterData().put<1>(2).put<1>(kBlockToBlockSegment).put<1>(kIdentifiedCopyDevice));
  put(0x000c, ParameterData().put<2>(0));  // No devices but those in the parameter list.
  put(0x8001, ParameterData()
                  .put<4>(kConcurrentCopiesMax)
                  .put<4>(kConcurrentCopiesMax)
                  .put<4>(kCopySegmentDataBytesMax)
                  .put<1>(std::countr_zero(command.block_bytes()))
                  .pad_to(32));
}

void put_block_limits(const Command& command, ParameterData& page) {
  const uint32_t physical_blocks = kPhysicalBlockBytes / command.block_bytes();
  page.put<1>(0x01);  // WRITE SAME needs a count.
  page.put<1>(compare_and_write_blocks_max(command)).put<2>(physical_blocks);
  // No optimal length: Linux would align partitions and size its read-ahead by it.
  page.put<4>(kTransferBytesMax / command.block_bytes()).zeros(8);
  if (command.state().thin) {
    page.put<4>(kUnmapBlocksMax).put<4>(kUnmapDescriptorsMax).put<4>(physical_blocks);
    page.put<4>(0x80000000);  // Aligned at block 0.
  }
  page.pad_to(64);  // WRITE SAME has no limit.
}

void put_characteristics(const Command& command, ParameterData& page) {
  const auto& volume = command.unit().volume();
  page.put<2>(volume && volume->traits().rotational ? 0 : 1).pad_to(64);
}

void put_provisioning(const Command& command, ParameterData& page) {
  constexpr uint16_t kAllCommandsZerosThin = 0xe402;
  page.zeros(1).put<2>(command.state().thin ? kAllCommandsZerosThin : 0).zeros(1);
}

void put_page_list(const Command& command, ParameterData& page);

struct Page {
  uint8_t code;
  void (*put)(const Command&, ParameterData&);
};

constexpr auto kPages = std::to_array<Page>({{0x00, put_page_list},
                                             {0x80, put_serial_number},
                                             {0x83, put_identification},
                                             {0x86, put_extended_inquiry},
                                             {0x8f, put_third_party_copy},
                                             {0xb0, put_block_limits},
                                             {0xb1, put_characteristics},
                                             {0xb2, put_provisioning}});

void put_page_list(const Command&, ParameterData& page) {
  for (const Page& each : kPages) page.put<1>(each.code);
}

}  // namespace

Outcome inquiry(Command& command) {
  const Bytes cdb = command.cdb();
  if ((cdb[1] & 0x02) != 0) return invalid_cdb_field(1);
  ParameterData data;
  if ((cdb[1] & 0x01) == 0) {
    if (cdb[2] != 0) return invalid_cdb_field(2);
    put_standard_data(command, data);
  } else {
    if (!command.has_unit()) return sense::kLunNotSupported;
    const auto* page = std::ranges::find(kPages, cdb[2], &Page::code);
    if (page == kPages.end()) return invalid_cdb_field(2);
    page->put(command, data.put<1>(kDisk).put<1>(page->code).zeros(2));
    data.set_length<2>(2);
  }
  return command.reply(data.bytes(), load_be<2>(cdb, 3));
}

}  // namespace rdmatgt::scsi
