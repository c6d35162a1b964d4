#include "cm/device.h"

#include <sys/resource.h>
#include <unistd.h>

#include "cm/connection.h"
#include "cm/lane.h"

namespace rdmatgt::cm {
namespace {

// Soft-RoCE is also known by the file "parent", which names its network interface.
bool runs_in_software(const ibv_device& adapter, const ibv_device_attr& limits) {
  constexpr uint32_t kSoftRoceVendor = 0xffffff;
  constexpr uint32_t kSiwVendor = 0x626d74;
  return limits.vendor_id == kSoftRoceVendor || limits.vendor_id == kSiwVendor ||
         ::access(fmt::format("{}/parent", adapter.ibdev_path).c_str(), F_OK) == 0;
}

std::string memlock_advice() {
  rlimit limit{};
  if (::getrlimit(RLIMIT_MEMLOCK, &limit) != 0 || limit.rlim_cur == RLIM_INFINITY) return "";
  return fmt::format(
      "; locked memory is limited to {} KiB, so raise that with LimitMEMLOCK=infinity or "
      "`ulimit -l unlimited`",
      limit.rlim_cur / kKiB);
}

}  // namespace

Result<std::shared_ptr<Device>> Device::open(Resources& resources, ibv_device& adapter) {
  Context context(ibv_open_device(&adapter));
  if (!context) return fail_errno(errno, "cannot open {}", ibv_get_device_name(&adapter));
  std::shared_ptr<Device> device(new Device(resources, std::move(context)));
  if (const Result<> done = device->set_up(); !done) return pass_on(done);
  return device;
}

Device::Device(Resources& resources, Context context)
    : resources_(resources),
      context_(std::move(context)),
      name_(ibv_get_device_name(context_->device)) {}

Device::~Device() { resources_.buffers.drop_registrations(this); }

Result<> Device::set_up() {
  if (const int code = ibv_query_device(context_.get(), &limits_); code != 0) {
    return fail_errno(code, "cannot query {}", name_);
  }
  software_ = runs_in_software(*context_->device, limits_);
  domain_.reset(ibv_alloc_pd(context_.get()));
  if (!domain_) return fail_errno(errno, "cannot create a protection domain on {}", name_);
  completion_channel_.reset(ibv_create_comp_channel(context_.get()));
  if (!completion_channel_) {
    return fail_errno(errno, "cannot create a completion channel on {}", name_);
  }
  make_nonblocking(completion_channel_->fd);
  make_nonblocking(context_->async_fd);
  completion_watch_ = std::make_unique<Watch>(resources_.loop, completion_channel_->fd, EPOLLIN,
                                              [this](uint32_t) { take_completion_event(); });
  async_watch_ = std::make_unique<Watch>(resources_.loop, context_->async_fd, EPOLLIN,
                                         [this](uint32_t) { take_async_event(); });
  return {};
}

bool Device::has_srq() const {
  return limits_.max_srq > 0 && limits_.max_srq_wr >= static_cast<int>(Lane::kSrqSizeMin);
}

Result<MemoryRegion> Device::register_memory(MutableBytes memory, int access) {
  // Nothing looks at a buffer before its completion, so the bus may reorder writes to it.
  const unsigned flags = access | IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_RELAXED_ORDERING;
  MemoryRegion region(ibv_reg_mr_iova2(domain_.get(), memory.data(), memory.size(),
                                       reinterpret_cast<uintptr_t>(memory.data()), flags));
  if (!region) {
    const int code = errno;
    return tl::unexpected(
        Error{fmt::format("cannot register {} KiB of memory with {}: {}{}", memory.size() / kKiB,
                          name_, errno_text(code), memlock_advice()),
              code});
  }
  ++resources_.counters.registrations;
  return region;
}

Result<uint32_t> Device::register_slab(Slab& slab) {
  // iWARP delivers the data of an RDMA READ as a remote write.
  auto region = register_memory(slab.memory(), is_iwarp() ? IBV_ACCESS_REMOTE_WRITE : 0);
  if (!region) return pass_on(region);
  const uint32_t key = (*region)->lkey;
  slab.attach(this, std::shared_ptr<ibv_mr>(std::move(*region)));
  return key;
}

void Device::abandon(const std::string& reason) {
  failed_ = true;
  // The descriptors of a device that is gone are ready for ever.
  completion_watch_.reset();
  async_watch_.reset();
  for (Lane& lane : lanes_) lane.abandon(reason);
}

void Device::take_completion_event() {
  ibv_cq* queue = nullptr;
  void* lane = nullptr;
  if (ibv_get_cq_event(completion_channel_.get(), &queue, &lane) != 0) {
    if (errno != EAGAIN && errno != EINTR) abandon(fmt::format("the device {} is gone", name_));
    return;
  }
  ibv_ack_cq_events(queue, 1);
  static_cast<Lane*>(lane)->note_wake_up();
}

void Device::take_async_event() {
  ibv_async_event event{};
  if (ibv_get_async_event(context_.get(), &event) != 0) {
    if (errno != EAGAIN && errno != EINTR) abandon(fmt::format("the device {} is gone", name_));
    return;
  }
  dispatch(event);
  ibv_ack_async_event(&event);
}

// Destroys nothing: that would wait for the event's acknowledgement.
void Device::dispatch(const ibv_async_event& event) {
  const std::string reason =
      fmt::format("{} reported: {}", name_, ibv_event_type_str(event.event_type));
  const auto connection = [&event] {
    return static_cast<Connection*>(event.element.qp->qp_context);
  };
  switch (event.event_type) {
    case IBV_EVENT_COMM_EST: return connection()->note_first_packet();
    case IBV_EVENT_QP_LAST_WQE_REACHED: return connection()->note_last_receive();
    case IBV_EVENT_QP_FATAL:
    case IBV_EVENT_QP_REQ_ERR:
    case IBV_EVENT_QP_ACCESS_ERR: return connection()->break_off(reason);
    case IBV_EVENT_CQ_ERR: return static_cast<Lane*>(event.element.cq->cq_context)->abandon(reason);
    case IBV_EVENT_SRQ_ERR:
      return static_cast<Lane*>(event.element.srq->srq_context)->abandon(reason);
    case IBV_EVENT_DEVICE_FATAL: return abandon(reason);
    default: return;  // A port that is down may be back before its connections time out.
  }
}

}  // namespace rdmatgt::cm
