// The attributes of netlink replies: RDMA objects with their drivers' tables, and devlink.

#include "target/inspect/netlink/devlink.h"
#include "target/inspect/netlink/rdma.h"
#include "tests/fuzz/entry.h"

void rdmatgt::fuzz::test(Bytes input) {
  using namespace inspect;
  using enum Kind;
  const Attributes message(input);
  for (const Attribute& each : message) {
    CHECK(each.payload.data() + each.payload.size() <= input.data() + input.size());
  }
  for (const Kind kind : {kQp, kCq, kCmId, kMr, kPd, kSrq}) {
    ObjectDump once(kind);
    ObjectDump twice(kind);
    for (ObjectDump* dump : {&once, &twice, &twice}) dump->add(message);
    const std::vector<KernelObject> objects = once.finish();
    CHECK(twice.finish().size() == objects.size());
    for (const KernelObject& object : objects) {
      for (const DriverGroup& group : object.driver) CHECK(!group.entries.empty());
    }
  }
  parse_devlink_info(message);
}
