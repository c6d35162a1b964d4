#include "target/inspect/netlink/socket.h"

#include <netlink/genl/ctrl.h>
#include <netlink/genl/genl.h>
#include <rdma/rdma_netlink.h>

#include <algorithm>

namespace rdmatgt::inspect {
namespace {

// The kernel fills a dump's messages up to the reader's buffer, and walks its table anew for each.
constexpr size_t kReceiveBytes = 32 * kKiB;
constexpr uint8_t kGenericVersion = 1;

struct Exchange {
  const NetlinkSocket::OnReply& on_reply;
  int header_bytes = 0;
  int error = 0;
};

int take_reply(nl_msg* message, void* context) {
  const auto& exchange = *static_cast<Exchange*>(context);
  const nlmsghdr* header = nlmsg_hdr(message);
  const auto* start =
      reinterpret_cast<const uint8_t*>(nlmsg_attrdata(header, exchange.header_bytes));
  const auto size = static_cast<size_t>(nlmsg_attrlen(header, exchange.header_bytes));
  exchange.on_reply(Attributes(Bytes(start, size)));
  return NL_OK;
}

int take_error(sockaddr_nl*, nlmsgerr* error, void* context) {
  static_cast<Exchange*>(context)->error = -error->error;
  return NL_STOP;
}

// A dump that fails half-way says so only in its last message.
int take_end(nl_msg* message, void* context) {
  auto& exchange = *static_cast<Exchange*>(context);
  const nlmsghdr* header = nlmsg_hdr(message);
  int status = 0;
  if (nlmsg_datalen(header) >= static_cast<int>(sizeof status)) {
    std::memcpy(&status, nlmsg_data(header), sizeof status);
  }
  if (status < 0) exchange.error = -status;
  return NL_STOP;
}

int put(nl_msg* message, const NetlinkSocket::Argument& argument) {
  if (const auto* small = std::get_if<uint8_t>(&argument.value)) {
    return nla_put_u8(message, argument.type, *small);
  }
  if (const auto* number = std::get_if<uint32_t>(&argument.value)) {
    return nla_put_u32(message, argument.type, *number);
  }
  return nla_put_string(message, argument.type, std::get<std::string>(argument.value).c_str());
}

}  // namespace

Attributes::Attributes(Bytes bytes) {
  auto left = static_cast<int>(bytes.size());
  for (const auto* each = reinterpret_cast<const nlattr*>(bytes.data()); nla_ok(each, left) != 0;
       each = nla_next(each, &left)) {
    list_.push_back({static_cast<uint16_t>(nla_type(each)),
                     Bytes(static_cast<const uint8_t*>(nla_data(each)), nla_len(each))});
  }
}

const Attribute* Attributes::find(uint16_t type) const {
  const auto found = std::ranges::find(list_, type, &Attribute::type);
  return found != list_.end() ? &*found : nullptr;
}

std::string Attributes::text(uint16_t type) const {
  const Attribute* found = find(type);
  return found != nullptr ? found->text() : "";
}

Attributes Attributes::nested(uint16_t type) const {
  const Attribute* found = find(type);
  return Attributes(found != nullptr ? found->payload : Bytes());
}

void NetlinkSocket::Free::operator()(nl_sock* socket) const { nl_socket_free(socket); }

Result<NetlinkSocket> NetlinkSocket::open(int protocol, const char* name) {
  NetlinkSocket made;
  made.socket_.reset(nl_socket_alloc());
  if (!made.socket_) return fail_errno(ENOMEM, "cannot open {} netlink", name);
  const int status = nl_connect(made.socket_.get(), protocol);
  if (status == -NLE_PROTO_MISMATCH) return fail("this kernel has no {} support loaded", name);
  if (status < 0) return fail("cannot open {} netlink: {}", name, nl_geterror(status));
  nl_socket_disable_auto_ack(made.socket_.get());
  nl_socket_set_msg_buf_size(made.socket_.get(), kReceiveBytes);
  return made;
}

Result<NetlinkSocket> NetlinkSocket::open_rdma() { return open(NETLINK_RDMA, "RDMA"); }

Result<NetlinkSocket> NetlinkSocket::open_generic(const char* family) {
  Result<NetlinkSocket> made = open(NETLINK_GENERIC, family);
  if (!made) return made;
  made->generic_family_ = genl_ctrl_resolve(made->socket_.get(), family);
  if (*made->generic_family_ < 0) return fail("this kernel has no {} support loaded", family);
  return made;
}

Result<> NetlinkSocket::request(uint8_t command, Scope scope,
                                const std::vector<Argument>& arguments, const OnReply& on_reply) {
  const std::unique_ptr<nl_msg, void (*)(nl_msg*)> message(nlmsg_alloc(), nlmsg_free);
  CHECK(message != nullptr);
  const int flags = scope == Scope::kDump ? NLM_F_DUMP : 0;
  if (generic_family_) {
    genlmsg_put(message.get(), NL_AUTO_PORT, NL_AUTO_SEQ, *generic_family_, 0, flags, command,
                kGenericVersion);
  } else {
    nlmsg_put(message.get(), NL_AUTO_PORT, NL_AUTO_SEQ, RDMA_NL_GET_TYPE(RDMA_NL_NLDEV, command), 0,
              flags);
  }
  for (const Argument& argument : arguments) {
    nlattr* nest =
        argument.nest ? nla_nest_start(message.get(), *argument.nest | NLA_F_NESTED) : nullptr;
    if (put(message.get(), argument) < 0) return fail("the request is too long");
    if (nest != nullptr) nla_nest_end(message.get(), nest);
  }

  Exchange exchange{on_reply, generic_family_ ? static_cast<int>(GENL_HDRLEN) : 0};
  nl_socket_modify_cb(socket_.get(), NL_CB_VALID, NL_CB_CUSTOM, take_reply, &exchange);
  nl_socket_modify_cb(socket_.get(), NL_CB_FINISH, NL_CB_CUSTOM, take_end, &exchange);
  nl_socket_modify_err_cb(socket_.get(), NL_CB_CUSTOM, take_error, &exchange);
  int status = nl_send_auto(socket_.get(), message.get());
  if (status >= 0) status = nl_recvmsgs_default(socket_.get());
  if (exchange.error != 0) return tl::unexpected(Error{errno_text(exchange.error), exchange.error});
  if (status < 0) return fail("{}", nl_geterror(status));
  return {};
}

}  // namespace rdmatgt::inspect
