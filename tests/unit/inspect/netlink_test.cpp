#include <linux/devlink.h>

#include <random>

#include "base/address.h"
#include "target/inspect/netlink/socket.h"
#include "tests/unit/inspect/message.h"
#include "tests/unit/inspect/rig.h"

namespace rdmatgt::inspect {
namespace {

using Titles = std::vector<std::string>;
using Entries = decltype(DriverGroup::entries);

DriverTable parse(const Message& table) { return parse_driver_table(Attributes(table.bytes)); }

Titles titles_of(const DriverTable& table) {
  Titles titles;
  for (const DriverGroup& group : table) titles.push_back(group.title);
  return titles;
}

Message cxgb4_qp_table(unsigned pending) {
  Message table;
  table.u32("sqid", 1026).keys({"flushed", "memsize", "cidx", "pidx", "wq_pidx", "flush_cidx"});
  table.u32("in_use", pending).u32("size", 128).hex32("flags", 0x10);
  for (unsigned i = 0; i < pending; ++i) {
    table.u32("idx", 7 + i).keys({"opcode", "complete", "signaled", "flushed"});
  }
  table.u32("rqid", 1027).keys({"memsize", "cidx", "pidx", "wq_pidx", "msn"});
  return table.hex32("rqt_hwaddr", 0xfedc0000).keys({"rqt_size", "in_use"}).u32("size", 64);
}

Message qp_entry(uint32_t qpn, uint32_t port = 1) {
  Message entry;
  entry.put(RDMA_NLDEV_ATTR_PORT_INDEX, port).put(RDMA_NLDEV_ATTR_RES_LQPN, qpn);
  entry.put(RDMA_NLDEV_ATTR_RES_RQPN, 77U).put(RDMA_NLDEV_ATTR_RES_SQ_PSN, 901U);
  return entry.put<uint8_t>(RDMA_NLDEV_ATTR_RES_TYPE, 2).put<uint8_t>(RDMA_NLDEV_ATTR_RES_STATE, 3);
}

Message qp_dump(const std::vector<Message>& entries) {
  Message table;
  for (const Message& entry : entries) table.nest(RDMA_NLDEV_ATTR_RES_QP_ENTRY, entry);
  return Message().put(RDMA_NLDEV_ATTR_DEV_INDEX, 0U).nest(RDMA_NLDEV_ATTR_RES_QP, table);
}

std::vector<KernelObject> parse_dump(Kind kind, Bytes message) {
  ObjectDump dump(kind);
  dump.add(Attributes(message));
  return dump.finish();
}

TEST(DriverTables, GroupsACxgb4Qp) {
  const DriverTable table = parse(cxgb4_qp_table(2));
  ASSERT_EQ(titles_of(table),
            (Titles{"Send queue", "First pending entry", "Last pending entry", "Receive queue"}));
  EXPECT_EQ(table[0].entries.back(), Entries::value_type("flags", "0x10"));
  EXPECT_EQ(table[2].entries.front(), Entries::value_type("idx", "8"));
  EXPECT_EQ(table[3].entries.at(6), Entries::value_type("rqt_hwaddr", "0xfedc0000"));
  EXPECT_EQ(table[3].entries.back(), Entries::value_type("size", "64"));
  EXPECT_EQ(titles_of(parse(cxgb4_qp_table(0))), (Titles{"Send queue", "Receive queue"}));
}

TEST(DriverTables, GroupsCxgb4CqsEndpointsAndMrs) {
  const DriverTable cq = parse(cxgb4_cq_table());
  EXPECT_EQ(titles_of(cq),
            (Titles{"Completion queue", "First software entry", "Last software entry",
                    "Previous hardware entry", "Next hardware entry"}));
  EXPECT_EQ(cq.at(0).entries.at(11), Entries::value_type("bits_type_ts", "0x8000000000000001"));
  const auto endpoint = Message().u32("state", 7).hex64("flags", 0).hex64("history", 0x3f);
  EXPECT_EQ(titles_of(parse(endpoint)), Titles{"Endpoint"});
  EXPECT_EQ(titles_of(parse(cxgb4_mr_table())), Titles{"Memory region"});
}

TEST(DriverTables, OtherKeysShowAsTheyCome) {
  Message table;
  table.hex32("sq_wqe_cnt", 128).u32("twice", 4000000000).u32("twice", 2);
  table.key("odp").text(RDMA_NLDEV_ATTR_DRIVER_STRING, "implicit");
  table.key("low").put(RDMA_NLDEV_ATTR_DRIVER_S32, -5);
  table.key("short").put<uint16_t>(RDMA_NLDEV_ATTR_DRIVER_U32, 1);
  EXPECT_EQ(parse(table).at(0).entries, (Entries{{"sq_wqe_cnt", "0x80"},
                                                 {"twice", "4000000000"},
                                                 {"twice", "2"},
                                                 {"odp", "implicit"},
                                                 {"low", "-5"},
                                                 {"short", "unreadable"}}));
}

TEST(ObjectDumps, ReadsAnHnsQpAndKnowsOurOwn) {
  const auto table = Message().hex32("sq_wqe_cnt", 128).hex32("sq_max_gs", 2);
  const auto pid = static_cast<uint32_t>(::gettid());
  const Message ours = qp_entry(9)
                           .put(RDMA_NLDEV_ATTR_RES_PID, pid)
                           .nest(RDMA_NLDEV_ATTR_DRIVER | NLA_F_NESTED, table);
  const Message kernels = qp_entry(10).text(RDMA_NLDEV_ATTR_RES_KERN_NAME, "ib_srp");
  const Message parents = qp_entry(11).put<uint32_t>(RDMA_NLDEV_ATTR_RES_PID, ::getppid());
  const auto qps = parse_dump(Kind::kQp, qp_dump({ours, kernels, parents}).bytes);
  ASSERT_EQ(qps.size(), 3);
  EXPECT_EQ(qps[0].id, 9);
  EXPECT_EQ(qps[0].peer_qpn, 77);
  EXPECT_EQ(qps[0].send_psn, 901);
  EXPECT_EQ(qps[0].receive_psn, std::nullopt);
  EXPECT_EQ(qps[0].type + " " + qps[0].state, "RC RTS");
  EXPECT_EQ(qps[0].driver.at(0).entries, (Entries{{"sq_wqe_cnt", "0x80"}, {"sq_max_gs", "0x2"}}));
  EXPECT_TRUE(qps[0].owner.daemon);
  EXPECT_EQ(qps[0].owner.name, "inspect_test");
  EXPECT_EQ(qps[1].owner.name, "ib_srp");
  EXPECT_FALSE(qps[1].owner.daemon || qps[2].owner.daemon);
}

TEST(ObjectDumps, DropsRepeatsButKeepsTheFirstQpOfEachPort) {
  const Message dump = qp_dump({qp_entry(5), qp_entry(1, 1), qp_entry(1, 2), qp_entry(5)});
  EXPECT_EQ(parse_dump(Kind::kQp, dump.bytes).size(), 3);
}

TEST(ObjectDumps, ReadsACmId) {
  const Endpoint local{IpAddress::parse("2001:db8::1").value(), 5555};
  Message entry;
  entry.put(RDMA_NLDEV_ATTR_RES_CM_IDN, 4U).put(RDMA_NLDEV_ATTR_RES_PS, 0x106U);
  entry.put<uint8_t>(RDMA_NLDEV_ATTR_RES_STATE, 8)
      .put(RDMA_NLDEV_ATTR_RES_SRC_ADDR, local.to_sockaddr());
  const auto table = Message().nest(RDMA_NLDEV_ATTR_RES_CM_ID_ENTRY, entry);
  const KernelObject id =
      parse_dump(Kind::kCmId, Message().nest(RDMA_NLDEV_ATTR_RES_CM_ID, table).bytes).at(0);
  EXPECT_EQ(id.state + " " + id.port_space + " " + id.local, "LISTEN TCP [2001:db8::1]:5555");
  EXPECT_EQ(id.peer, "");
}

TEST(ObjectDumps, CutAndDamagedMessagesGiveNoMoreThanTheyHold) {
  const ByteVector whole =
      qp_dump({qp_entry(9).nest(RDMA_NLDEV_ATTR_DRIVER, cxgb4_qp_table(2))}).bytes;
  for (size_t size = 0; size < whole.size(); ++size) {
    const ByteVector cut(whole.data(), whole.data() + size);
    EXPECT_TRUE(parse_dump(Kind::kQp, cut).empty());
  }
  std::mt19937 random(1);
  for (int round = 0; round < 2000; ++round) {
    ByteVector damaged = whole;
    damaged[random() % damaged.size()] = static_cast<uint8_t>(random());
    EXPECT_LE(parse_dump(Kind::kQp, damaged).size(), 1);
  }
}

TEST(Devlink, PairsRunningWithStoredVersions) {
  Message reply;
  const auto add = [&](uint16_t type, const char* name, const char* value) {
    reply.nest(type, Message()
                         .text(DEVLINK_ATTR_INFO_VERSION_NAME, name)
                         .text(DEVLINK_ATTR_INFO_VERSION_VALUE, value));
  };
  reply.text(DEVLINK_ATTR_INFO_SERIAL_NUMBER, "00-01");
  add(DEVLINK_ATTR_INFO_VERSION_FIXED, "board.id", "K65390");
  add(DEVLINK_ATTR_INFO_VERSION_RUNNING, "fw.version", "22.39.1002");
  add(DEVLINK_ATTR_INFO_VERSION_RUNNING, "fw.app", "1.3");
  add(DEVLINK_ATTR_INFO_VERSION_STORED, "fw.version", "22.41.1000");
  const DevlinkInfo info = parse_devlink_info(Attributes(reply.bytes));
  EXPECT_EQ(info.serial + " " + info.board, "00-01 K65390");
  ASSERT_EQ(info.parts.size(), 2);
  EXPECT_TRUE(info.parts[0].pending());
  EXPECT_FALSE(info.parts[1].pending());
}

// Every kernel has the family that lists the others.
TEST(GenericNetlink, GivesRepliesAndTheKernelsErrors) {
  constexpr uint8_t kGetFamily = 3;
  constexpr uint16_t kFamilyName = 2;
  NetlinkSocket socket = NetlinkSocket::open_generic("nlctrl").value();
  Titles names;
  const auto ask = [&](NetlinkSocket::Scope scope,
                       const std::vector<NetlinkSocket::Argument>& arguments) {
    return socket.request(kGetFamily, scope, arguments, [&](const Attributes& reply) {
      names.push_back(reply.text(kFamilyName));
    });
  };
  EXPECT_TRUE(ask(NetlinkSocket::Scope::kOne, {{kFamilyName, "nlctrl"}}));
  EXPECT_TRUE(ask(NetlinkSocket::Scope::kDump, {}));
  EXPECT_EQ(std::ranges::count(names, "nlctrl"), 2);
  EXPECT_EQ(ask(NetlinkSocket::Scope::kOne, {}).error().code, EINVAL);
}

}  // namespace
}  // namespace rdmatgt::inspect
