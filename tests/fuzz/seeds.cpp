// Writes valid inputs for each fuzzer to DIRECTORY/NAME/, from the simulator's requests.

#include <linux/devlink.h>

#include <algorithm>
#include <filesystem>
#include <fstream>

#include "target/cluster/ledger.h"
#include "target/iscsi/core/wire.h"
#include "target/iscsi/iser/wire.h"
#include "target/scsi/command_table.h"
#include "target/scsi/notice.h"
#include "target/srp/wire.h"
#include "target/state/identities.h"
#include "tests/fuzz/bench.h"
#include "tests/sim/request.h"
#include "tests/unit/inspect/message.h"

namespace rdmatgt::fuzz {
namespace {

using iscsi::Opcode;
using sim::Request;
using Frames = std::vector<ByteVector>;

template <class... Parts>
ByteVector join(const Parts&... parts) {
  ByteVector all;
  (std::ranges::copy(parts, std::back_inserter(all)), ...);
  return all;
}

class Corpus {
 public:
  explicit Corpus(std::filesystem::path directory) : directory_(std::move(directory)) {}

  void add_text(const std::string& fuzzer, std::string_view text) {
    std::filesystem::create_directories(directory_ / fuzzer);
    std::ofstream(directory_ / fuzzer / fmt::format("seed-{}", ++count_), std::ios::binary) << text;
  }

  void add(const std::string& fuzzer, const Frames& frames) {
    ByteVector input;
    for (const ByteVector& bytes : frames) Frame{0, bytes}.append_to(input);
    add_text(fuzzer, bytes_text(input));
  }

 private:
  std::filesystem::path directory_;
  unsigned count_ = 0;
};

// A first command, which takes the unit attention.
const Request kTestUnitReady;

Request encoded(Request::Kind kind, size_t port = 0) {
  Request request{.kind = kind, .tag = 1, .port = port, .blocks = 1, .victim = 1};
  request.encode();
  return request;
}

std::vector<Request> commands() {
  std::vector<Request> all(static_cast<size_t>(Request::Kind::kAbortTask));
  for (size_t kind = 0; kind < all.size(); ++kind) {
    all[kind] = encoded(static_cast<Request::Kind>(kind));
  }
  return all;
}

void add_scsi(Corpus& corpus) {
  const auto frame = [](const Request& request) {
    return join(ByteVector(1, request.port << 2), request.cdb, request.data_out);
  };
  const ByteVector ready = frame(kTestUnitReady);
  const ByteVector enrol = frame(encoded(Request::Kind::kRegister));
  for (const Request& command : commands()) corpus.add("scsi", {ready, enrol, frame(command)});
  for (const scsi::CommandInfo& info : scsi::all_commands()) {
    const uint8_t action = info.service_action.value_or(0);
    corpus.add("scsi", {ready, frame({.cdb = {info.opcode(), action}})});
  }
  const ByteVector caching_page = join(ByteVector{0, 0, 0, 0, 0x08, 18}, ByteVector(18));
  corpus.add("scsi", {ready, frame({.cdb = {0x15, 0x10, 0, 0, 24}, .data_out = caching_page})});

  Request move = encoded(Request::Kind::kRegister);
  const std::string port = sim::iqn_of(1) + ",i,0x000000000001";
  move.data_out = join(move.data_out, ByteVector{0x45, 0, 0, 0}, text_bytes(port));
  move.cdb = {0x5f, 0x07, 0, 0, 0, 0, 0, 0, static_cast<uint8_t>(move.data_out.size())};
  store_be<8>(move.data_out, 16, uint64_t{3} << 32 | (4 + port.size()));
  move.data_out[27] = port.size();
  corpus.add("scsi", {ready, enrol, frame(encoded(Request::Kind::kReserve)), frame(move)});
}

void add_srp(Corpus& corpus) {
  using namespace srp;
  IpLoginIu login{
      .flags = kImmediateData, .iu_bytes_max = Be32(8260), .immediate_offset = Be16(52)};
  store_be<8>(login.initiator, 8, sim::guid_of(0));
  for (const size_t half : {0, 8}) store_be<8>(login.target, half, sim::kTargetSrpId);
  const auto add = [&](const ByteVector& memory, const ByteVector& iu) {
    const TaskManagementIu reset{.function = TaskFunction::kLunReset};
    corpus.add("srp", {join(wire_bytes(login)), memory, join(wire_bytes(CommandIu{})), iu,
                       join(wire_bytes(reset))});
  };
  const auto place = [](size_t bytes) {
    return MemoryDescriptor{Be64(kPeerMemory.address), Be32(kPeerMemory.key), Be32(bytes)};
  };
  for (const Request& command : commands()) {
    const ByteVector& data = command.data_out;
    const size_t bytes = data.size() + command.in_bytes;
    const auto iu = [&](BufferFormat format, const ByteVector& rest) {
      const auto formats = static_cast<uint8_t>(static_cast<int>(format) << (data.empty() ? 0 : 4));
      return join(wire_bytes(CommandIu{.formats = formats, .cdb = command.cdb}), rest);
    };
    add(data, iu(BufferFormat::kDirect, join(wire_bytes(place(bytes)))));
    add({}, iu(BufferFormat::kImmediate, join(wire_bytes(Be32(bytes)), data)));
    const IndirectDescriptor table{place(sizeof(MemoryDescriptor)), Be32(bytes)};
    add(join(wire_bytes(place(bytes))), iu(BufferFormat::kIndirect, join(wire_bytes(table))));
  }
}

ByteVector pdu(Opcode opcode, uint8_t flags, Bytes data, iscsi::Request header = {}) {
  header.opcode_byte = static_cast<uint8_t>(opcode) | iscsi::flag::kImmediate;
  header.flags = flags;
  header.data_bytes = data.size();
  return join(wire_bytes(header), data, ByteVector(-data.size() & 3));
}

// `keys` are divided by spaces.
ByteVector text_pdu(Opcode opcode, uint8_t flags, std::string keys) {
  keys += ' ';
  std::ranges::replace(keys, ' ', '\0');
  return pdu(opcode, flags, text_bytes(keys), {.argument = Be32(iscsi::kNoTag)});
}

std::vector<Frames> iscsi_sessions() {
  const std::string names = fmt::format("TargetName={} InitiatorName=", sim::kTargetIqn);
  const ByteVector login =
      text_pdu(Opcode::kLogin, 0x87,
               names + sim::iqn_of(0) +
                   " RDMAExtensions=Yes InitialR2T=No HeaderDigest=None DataDigest=None,CRC32C"
                   " MaxBurstLength=512 MaxRecvDataSegmentLength=512 ImmediateData=Yes");
  const std::string guarded = names + "iqn.2027-01.test:" + std::string(sim::kChapHost);
  std::vector<Frames> sessions = {
      {text_pdu(Opcode::kLogin, 0x81, guarded + " AuthMethod=CHAP,None"),
       text_pdu(Opcode::kLogin, 0x00, "CHAP_A=7,5"),
       text_pdu(Opcode::kLogin, 0x81, "CHAP_N=user CHAP_R=0bAAAA CHAP_I=1 CHAP_C=0x0102")},
      {text_pdu(Opcode::kLogin, 0x87, "SessionType=Discovery InitiatorName=" + sim::iqn_of(0)),
       text_pdu(Opcode::kText, 0x80, "SendTargets=All"), pdu(Opcode::kLogout, 0x80, {})},
      {login, pdu(Opcode::kNopOut, 0x80, text_bytes("ping")), pdu(Opcode::kManage, 0x85, {})}};
  const ByteVector ready = pdu(Opcode::kCommand, 0x80, {});
  for (const Request& command : commands()) {
    const ByteVector& data = command.data_out;
    const iscsi::Request header{.argument = Be32(data.size() + command.in_bytes),
                                .tail = command.cdb};
    const uint8_t flags = data.empty() ? 0xc0 : 0xa0;
    sessions.push_back({login, ready, pdu(Opcode::kCommand, flags, data, header)});
    if (data.empty()) continue;
    // The first R2T has the transfer tag 1.
    for (const uint32_t tag : {1U, iscsi::kNoTag}) {
      sessions.push_back({login, ready, pdu(Opcode::kCommand, tag == 1 ? flags : 0x20, {}, header),
                          pdu(Opcode::kDataOut, 0x80, data, {.argument = Be32(tag)})});
    }
  }
  return sessions;
}

void add_iscsi(Corpus& corpus) {
  using iscsi::iser::Header;
  const Header header{.flags = Header::kControl | Header::kReadKeyValid | Header::kWriteKeyValid,
                      .write_key = Be32(kPeerMemory.key),
                      .write_address = Be64(kPeerMemory.address),
                      .read_key = Be32(kPeerMemory.key),
                      .read_address = Be64(kPeerMemory.address)};
  for (const Frames& session : iscsi_sessions()) {
    corpus.add("iscsi", session);
    Frames messages = {{0xc0}, {}};
    for (const ByteVector& each : session) messages.push_back(join(wire_bytes(header), each));
    corpus.add("iser", messages);
  }
}

void add_netlink(Corpus& corpus) {
  using inspect::Message;
  Message entry;
  for (const auto id : {RDMA_NLDEV_ATTR_RES_LQPN, RDMA_NLDEV_ATTR_RES_CQN, RDMA_NLDEV_ATTR_RES_MRN,
                        RDMA_NLDEV_ATTR_RES_CM_IDN, RDMA_NLDEV_ATTR_RES_PDN, RDMA_NLDEV_ATTR_RES_PS,
                        RDMA_NLDEV_ATTR_RES_SRQN, RDMA_NLDEV_ATTR_PORT_INDEX}) {
    entry.put(id, 1U);
  }
  entry.put<uint8_t>(RDMA_NLDEV_ATTR_RES_TYPE, 2).put<uint8_t>(RDMA_NLDEV_ATTR_RES_STATE, 3);
  entry.text(RDMA_NLDEV_ATTR_RES_KERN_NAME, "ib_srp");
  entry.put(RDMA_NLDEV_ATTR_RES_SRC_ADDR,
            Endpoint{*IpAddress::parse("2001:db8::1"), 5555}.to_sockaddr());
  for (const Message& driver : {inspect::cxgb4_cq_table(), inspect::cxgb4_mr_table(),
                                Message().keys({"sqid", "wq_pidx", "idx", "rqid"})}) {
    const auto table = Message().nest(0, Message(entry).nest(RDMA_NLDEV_ATTR_DRIVER, driver));
    for (const auto kind :
         {RDMA_NLDEV_ATTR_RES_QP, RDMA_NLDEV_ATTR_RES_CQ, RDMA_NLDEV_ATTR_RES_MR,
          RDMA_NLDEV_ATTR_RES_CM_ID, RDMA_NLDEV_ATTR_RES_PD, RDMA_NLDEV_ATTR_RES_SRQ}) {
      corpus.add_text("netlink", bytes_text(Message().nest(kind, table).bytes));
    }
  }
  Message version;
  version.text(DEVLINK_ATTR_INFO_VERSION_NAME, "board.id")
      .text(DEVLINK_ATTR_INFO_VERSION_VALUE, "1");
  Message info;
  info.text(DEVLINK_ATTR_INFO_SERIAL_NUMBER, "1").nest(DEVLINK_ATTR_INFO_VERSION_FIXED, version);
  info.nest(DEVLINK_ATTR_INFO_VERSION_RUNNING, version)
      .nest(DEVLINK_ATTR_INFO_VERSION_STORED, version);
  corpus.add_text("netlink", bytes_text(info.bytes));
}

void add_texts(Corpus& corpus) {
  scsi::HostState host_state;
  host_state.reservations = {{{{scsi::Protocol::kIscsi, "iqn.a,i,0x1", 1}, 7, true}},
                             scsi::ReservationType::kWriteExclusive};
  corpus.add_text("state", host_state.serialize());
  const scsi::NexusId nexus = host_state.reservations.registrations[0].nexus;
  corpus.add_text("state",
                  scsi::Notice{nexus, {{{nexus, scsi::sense::kModeChanged}}, {nexus}}}.serialize());
  const cluster::Ledger ledger{.revision = 1,
                               .identity = {"5000000000000001", "s"},
                               .members = {{.id = "a", .number = 1, .ports = {{}}}}};
  corpus.add_text("state", ledger.serialize());
  state::Identities identities{.targets = {{"t", {"iqn.t", 1}}}, .port_ids = {{"iqn.t p", 1}}};
  identities.bind_volumes({{"a", {}, "one", 4096}, {"c", {}, "two", 8192}});
  corpus.add_text("state", identities.serialize());
  corpus.add_text("api", R"({"flag":true,"number":5,"size":"1.5GiB","text":"\u00e9","path":"/a",)"
                         R"("texts":["a"],"objects":[{"size":4096}]})");
}

}  // namespace
}  // namespace rdmatgt::fuzz

int main(int count, char** words) {
  using namespace rdmatgt::fuzz;
  if (count != 2) {
    std::fputs("usage: fuzz_seeds DIRECTORY\n", stderr);
    return 2;
  }
  Corpus corpus(words[1]);
  for (const auto add : {add_scsi, add_srp, add_iscsi, add_netlink, add_texts}) add(corpus);
  return 0;
}
