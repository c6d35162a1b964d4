#include "cm/removal_watch.h"

#include <fcntl.h>

namespace rdmatgt::cm {
namespace {

// The descriptors stay open, on something harmless, because librdmacm may close them later.
void let_go_of(const ibv_context& context) {
  const UniqueFd nothing(::open("/dev/null", O_RDONLY | O_CLOEXEC));
  ::dup3(nothing.get(), context.cmd_fd, O_CLOEXEC);
  ::dup3(nothing.get(), context.async_fd, O_CLOEXEC);
}

}  // namespace

// A failure here costs only the quick removal, and the next ID tries again.
void RemovalWatch::cover_device_of(const rdma_cm_id& id) {
  if (id.verbs == nullptr || sentinels_.contains(id.verbs)) return;
  const auto local = Endpoint::from_sockaddr(&id.route.addr.src_addr);
  if (!local) return;
  if (!events_) {
    auto events = open_event_channel();
    if (!events) return;
    events_ = std::move(*events);
    watch_ =
        std::make_unique<Watch>(loop_, events_->fd, EPOLLIN, [this](uint32_t) { take_events(); });
  }
  auto sentinel = create_id(*events_, RDMA_PS_UDP);
  if (sentinel && bind_to_any_port(**sentinel, local->address) && (*sentinel)->verbs == id.verbs) {
    sentinels_.emplace(id.verbs, std::move(*sentinel));
  }
}

void RemovalWatch::take_events() {
  while (const std::optional<CmEvent> event = next_event(*events_)) {
    if (event->type != RDMA_CM_EVENT_DEVICE_REMOVAL) continue;
    const ibv_context* context = event->id->verbs;
    let_go_of(*context);
    sentinels_.erase(context);
  }
}

}  // namespace rdmatgt::cm
