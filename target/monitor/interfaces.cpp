#include "target/monitor/interfaces.h"

#include <ifaddrs.h>
#include <net/if.h>
#include <sys/ioctl.h>

#include "base/unique_fd.h"

namespace rdmatgt::monitor {

std::vector<Interface> list_interfaces() {
  std::vector<Interface> interfaces;
  ifaddrs* list = nullptr;
  if (::getifaddrs(&list) != 0) return interfaces;
  const UniqueFd socket(::socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0));
  for (const ifaddrs* each = list; each != nullptr; each = each->ifa_next) {
    const auto endpoint = each->ifa_addr ? Endpoint::from_sockaddr(each->ifa_addr) : std::nullopt;
    if (!endpoint) continue;
    ifreq request{};
    std::string_view(each->ifa_name).copy(request.ifr_name, IFNAMSIZ - 1);
    const bool has_mtu = ::ioctl(socket.get(), SIOCGIFMTU, &request) == 0;
    interfaces.push_back({each->ifa_name, endpoint->address, (each->ifa_flags & IFF_RUNNING) != 0,
                          has_mtu ? request.ifr_mtu : 0});
  }
  ::freeifaddrs(list);
  return interfaces;
}

std::vector<Interface> interfaces_of(const IpAddress& address, const std::vector<Interface>& all) {
  std::vector<Interface> found;
  std::vector<Interface> local;
  for (const Interface& each : all) {
    if (each.address == address) return {each};
    if (!address.is_wildcard() || each.address.is_v4() != address.is_v4()) continue;
    const bool link_local = each.address.bytes()[0] == 0xfe;
    (each.address.is_loopback() || link_local ? local : found).push_back(each);
  }
  return found.empty() ? local : found;
}

}  // namespace rdmatgt::monitor
