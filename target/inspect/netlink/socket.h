#pragma once

#include <functional>
#include <memory>
#include <variant>

#include "base/result.h"
#include "target/inspect/netlink/attributes.h"

struct nl_sock;

namespace rdmatgt::inspect {

// Requests to the kernel. They run the driver's code on the calling thread, so they may block.
class NetlinkSocket {
 public:
  struct Argument {
    uint16_t type;
    std::variant<uint8_t, uint32_t, std::string> value;
    std::optional<uint16_t> nest;  // The type of a nest that holds just this argument.
  };
  enum class Scope : uint8_t { kOne, kDump };
  using OnReply = std::function<void(const Attributes&)>;

  static Result<NetlinkSocket> open_rdma();
  static Result<NetlinkSocket> open_generic(const char* family);

  // An error's code is the kernel's, and its message is only the text for that code.
  Result<> request(uint8_t command, Scope scope, const std::vector<Argument>& arguments,
                   const OnReply& on_reply);

 private:
  static Result<NetlinkSocket> open(int protocol, const char* name);
  struct Free {
    void operator()(nl_sock* socket) const;
  };
  std::unique_ptr<nl_sock, Free> socket_;
  std::optional<int> generic_family_;
};

}  // namespace rdmatgt::inspect
