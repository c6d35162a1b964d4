#include "cm/binding.h"

namespace rdmatgt::cm {
namespace {

constexpr Duration kRetryInterval = std::chrono::seconds(1);
constexpr int kBacklog = 1024;
// Leaves the control thread time for its other work during a storm of logins.
constexpr unsigned kEventsPerPass = 64;

tl::unexpected<Error> listen_failure(int code) {
  switch (code) {
    case EADDRNOTAVAIL:
      return tl::unexpected(Error{"no interface of this machine has the address", code});
    case ENODEV:
      return tl::unexpected(
          Error{"the address is on an interface with no RDMA device (see `rdma link`)", code});
    case EADDRINUSE:
      return tl::unexpected(Error{"another program or a kernel target has the RDMA port", code});
    case EACCES: return tl::unexpected(Error{"a port below 1024 needs CAP_NET_BIND_SERVICE", code});
    default: return fail_errno(code, "cannot listen");
  }
}

}  // namespace

Binding::Binding(EventLoop& loop, Address address, rdma_port_space space, OnRequest on_request,
                 StateChanged changed)
    : loop_(loop),
      address_(std::move(address)),
      space_(space),
      on_request_(std::move(on_request)),
      changed_(std::move(changed)),
      removals_(loop),
      retry_(loop, [this] { listen_again(); }) {
  const auto* endpoint = std::get_if<Endpoint>(&address_);
  if (endpoint != nullptr && !endpoint->address.is_wildcard()) {
    monitor_ = std::make_unique<AddressMonitor>(loop, [this] { check_address(); });
  }
  state_ = listen();
}

ListenState Binding::listen() {
  stop();
  if (const Result<> done = try_to_listen(); !done) {
    stop();
    retry_.arm(kRetryInterval);
    return {.problem = done.error().message, .code = done.error().code};
  }
  retry_.cancel();
  removals_.cover_device_of(*id_);
  return {.listening = true, .device = id_->verbs != nullptr ? device_name(*id_) : ""};
}

Result<> Binding::try_to_listen() {
  auto events = open_event_channel();
  if (!events) return pass_on(events);
  events_ = std::move(*events);
  auto id = create_id(*events_, space_);
  if (!id) return pass_on(id);
  id_ = std::move(*id);

  sockaddr_storage address{};
  if (const auto* endpoint = std::get_if<Endpoint>(&address_)) {
    address = endpoint->to_sockaddr();
    if (monitor_) interface_ = interface_with(endpoint->address);
    // As for TCP portals, "::" leaves IPv4 to a portal of its own.
    int only = 1;
    rdma_set_option(id_.get(), RDMA_OPTION_ID, RDMA_OPTION_ID_AFONLY, &only, sizeof only);
  } else {
    std::memcpy(&address, &std::get<sockaddr_ib>(address_), sizeof(sockaddr_ib));
  }
  if (rdma_bind_addr(id_.get(), reinterpret_cast<sockaddr*>(&address)) != 0) {
    const int code = errno;
    return listen_failure(code == EADDRNOTAVAIL && can_bind_any_port() ? EADDRINUSE : code);
  }
  if (rdma_listen(id_.get(), kBacklog) != 0) return listen_failure(errno);
  watch_ =
      std::make_unique<Watch>(loop_, events_->fd, EPOLLIN, [this](uint32_t) { take_events(); });
  return {};
}

// Where a wildcard is one of two that want a port, the kernel reports a missing address.
bool Binding::can_bind_any_port() {
  const auto* endpoint = std::get_if<Endpoint>(&address_);
  if (endpoint == nullptr) return true;
  const auto probe = create_id(*events_, space_);
  return probe && bind_to_any_port(**probe, endpoint->address);
}

void Binding::listen_again() { set_state(listen()); }

void Binding::stop() {
  watch_.reset();
  id_.reset();
  events_.reset();
}

void Binding::take_events() {
  for (unsigned count = 0; count < kEventsPerPass; ++count) {
    std::optional<CmEvent> event = next_event(*events_);
    if (!event) return;
    if (event->type == RDMA_CM_EVENT_CONNECT_REQUEST) {
      CmId id(event->id);
      removals_.cover_device_of(*id);
      on_request_(std::move(id), std::move(*event));
    } else if (event->type == RDMA_CM_EVENT_ADDR_CHANGE) {
      return listen_again();
    } else if (event->type == RDMA_CM_EVENT_DEVICE_REMOVAL) {
      stop();
      retry_.arm(kRetryInterval);
      return set_state({.problem = fmt::format("the RDMA device {} was removed", state_.device),
                        .code = ENODEV});
    }
  }
}

void Binding::check_address() {
  if (!id_ || interface_with(std::get<Endpoint>(address_).address) != interface_) listen_again();
}

void Binding::set_state(ListenState state) {
  if (state == state_) return;
  state_ = std::move(state);
  if (changed_) changed_(state_);
}

}  // namespace rdmatgt::cm
