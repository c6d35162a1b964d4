#include "cm/address_monitor.h"

#include <ifaddrs.h>
#include <linux/rtnetlink.h>
#include <net/if.h>

namespace rdmatgt::cm {
namespace {

// Changes come in bursts.
constexpr Duration kSettleTime = std::chrono::milliseconds(50);

}  // namespace

unsigned interface_with(const IpAddress& address) {
  ifaddrs* all = nullptr;
  if (::getifaddrs(&all) != 0) return 0;
  unsigned index = 0;
  for (const ifaddrs* each = all; each != nullptr && index == 0; each = each->ifa_next) {
    if (each->ifa_addr == nullptr) continue;
    const auto found = Endpoint::from_sockaddr(each->ifa_addr);
    if (found && found->address.bytes() == address.bytes()) {
      index = ::if_nametoindex(each->ifa_name);
    }
  }
  ::freeifaddrs(all);
  return index;
}

AddressMonitor::AddressMonitor(EventLoop& loop, std::function<void()> action)
    : settled_(loop, std::move(action)),
      socket_(::socket(AF_NETLINK, SOCK_RAW | SOCK_NONBLOCK | SOCK_CLOEXEC, NETLINK_ROUTE)) {
  const sockaddr_nl groups{.nl_family = AF_NETLINK,
                           .nl_groups = RTMGRP_IPV4_IFADDR | RTMGRP_IPV6_IFADDR};
  // Where netlink is forbidden, libibverbs and getifaddrs() do not work either.
  if (::bind(socket_.get(), reinterpret_cast<const sockaddr*>(&groups), sizeof groups) != 0) return;
  watch_ = std::make_unique<Watch>(loop, socket_.get(), EPOLLIN, [this](uint32_t) { drain(); });
}

void AddressMonitor::drain() {
  while (::recv(socket_.get(), nullptr, 0, MSG_TRUNC) > 0) {
  }
  if (!settled_.armed()) settled_.arm(kSettleTime);
}

}  // namespace rdmatgt::cm
