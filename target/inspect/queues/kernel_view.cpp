#include "target/inspect/queues/kernel_view.h"

#include <algorithm>

#include "target/inspect/reading.h"

namespace rdmatgt::inspect {
namespace {

std::vector<Kind> kinds_of(Topic topic) {
  if (topic == Topic::kQps) return {Kind::kQp};
  if (topic == Topic::kCqs) return {Kind::kCq};
  return {Kind::kCmId, Kind::kMr, Kind::kPd, Kind::kSrq};
}

DeviceObjects read_device(Kernel& kernel, uint32_t device, Topic topic) {
  DeviceObjects content;
  const auto keep = [&](auto result, auto& place) {
    if (result) {
      place = std::move(*result);
    } else {
      content.failure += (content.failure.empty() ? "" : "; ") + result.error().message;
    }
  };
  for (const Kind kind : kinds_of(topic)) keep(kernel.objects(device, kind), content.objects[kind]);
  if (topic == Topic::kResources) keep(kernel.counts(device), content.counts);
  return content;
}

std::string silence(std::optional<Instant> since) {
  const Instant now = Clock::now();
  return fmt::format("the driver has not answered for {} s",
                     count_in<std::chrono::seconds>(now - since.value_or(now)));
}

}  // namespace

// Starts the call if its answer is too old. True if there is nothing worth waiting for.
template <class T>
bool KernelView::settle(const std::shared_ptr<Probe<T>>& probe, Instant not_before,
                        std::function<T()> call) {
  if (probe->answer && probe->asked >= not_before) return true;
  if (probe->out_since) return Clock::now() - *probe->out_since >= options_.patience;
  probe->out_since = Clock::now();
  auto answer = std::make_shared<T>();
  dispatch_.start([answer, call = std::move(call)] { *answer = call(); },
                  [answer, probe] {
                    probe->answer = answer;
                    probe->asked = *std::exchange(probe->out_since, std::nullopt);
                  });
  return false;
}

std::vector<KernelDevice> KernelView::chosen_devices(const Query& query) const {
  std::vector<KernelDevice> devices;
  if (listing_->answer && *listing_->answer) devices = **listing_->answer;
  if (query.device.empty()) return devices;
  std::erase_if(devices, [&](const KernelDevice& each) { return each.name != query.device; });
  return devices;
}

std::shared_ptr<KernelView::DeviceProbe>& KernelView::probe_of(const KernelDevice& device,
                                                               Topic topic) {
  auto& probe = probes_[{device.index, topic}];
  if (!probe) probe = std::make_shared<DeviceProbe>();
  return probe;
}

bool KernelView::advance(const Query& query, Instant not_before) {
  if (!settle<Listing>(listing_, not_before, [kernel = kernel_] { return kernel->devices(); })) {
    return false;
  }
  bool settled = true;
  for (const KernelDevice& device : chosen_devices(query)) {
    settled &= settle<DeviceObjects>(probe_of(device, query.topic), not_before,
                                     [kernel = kernel_, index = device.index, topic = query.topic] {
                                       return read_device(*kernel, index, topic);
                                     });
  }
  return settled;
}

KernelSnapshot KernelView::snapshot(const Query& query, Instant not_before) {
  if (!listing_->answer) return {.unavailable = silence(listing_->out_since)};
  const Listing& listing = *listing_->answer;
  if (!listing) return {.unavailable = listing.error().message};
  std::erase_if(probes_, [&](const auto& probe) {
    return std::ranges::find(*listing, probe.first.first, &KernelDevice::index) == listing->end();
  });
  if (listing->empty()) return {.unavailable = "this machine has no RDMA adapter"};

  KernelSnapshot result;
  for (const KernelDevice& device : chosen_devices(query)) {
    const DeviceProbe& probe = *probe_of(device, query.topic);
    const bool current = probe.answer && probe.asked >= not_before;
    result.devices.push_back({device.name, probe.answer, probe.asked,
                              current ? probe.answer->failure : silence(probe.out_since)});
  }
  return result;
}

Async<KernelSnapshot> KernelView::read(Query query) {
  const Instant now = Clock::now();
  if (std::exchange(signature_, query.signature) != query.signature) signature_time_ = now;
  const Instant not_before = query.fresh ? now : std::max(now - options_.age_max, signature_time_);
  const std::function<bool()> ready = [&] { return advance(query, not_before); };
  co_await dispatch_.wait(options_.patience, ready);
  co_return snapshot(query, not_before);
}

}  // namespace rdmatgt::inspect
