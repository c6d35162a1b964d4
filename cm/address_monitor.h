#pragma once

#include <functional>
#include <memory>

#include "base/address.h"
#include "base/event_loop.h"
#include "base/unique_fd.h"

namespace rdmatgt::cm {

// The index of the interface that has the address, or 0.
unsigned interface_with(const IpAddress& address);

// Calls its action soon after any IP address has come or gone, of which the connection manager
// tells a listener nothing.
class AddressMonitor {
 public:
  AddressMonitor(EventLoop& loop, std::function<void()> action);

 private:
  void drain();

  Timer settled_;
  UniqueFd socket_;
  std::unique_ptr<Watch> watch_;
};

}  // namespace rdmatgt::cm
