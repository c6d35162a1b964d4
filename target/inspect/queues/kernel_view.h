#pragma once

#include <map>
#include <memory>

#include "target/inspect/dispatch.h"
#include "target/inspect/netlink/rdma.h"

namespace rdmatgt::inspect {

enum class Topic : uint8_t { kQps, kCqs, kResources };

struct DeviceObjects {
  std::map<Kind, std::vector<KernelObject>> objects;
  ObjectCounts counts;
  std::string failure;  // Why some or all are missing.
};

struct DeviceView {
  std::string name;
  std::shared_ptr<const DeviceObjects> content;  // Null if the device has never answered.
  Instant time;
  std::string reason;  // Why the content is missing, partial or old.
};

struct KernelSnapshot {
  std::vector<DeviceView> devices;
  std::string unavailable;
};

// The kernel's view of the queues, for the control thread. Each device is asked on a thread of its
// own, and not more often than needed: a dump queries the firmware for every QP.
class KernelView {
 public:
  struct Options {
    Duration age_max = std::chrono::seconds(1);
    Duration patience = std::chrono::seconds(3);
  };
  struct Query {
    Topic topic = Topic::kQps;
    std::string device;      // Empty for all.
    uint64_t signature = 0;  // Of the daemon's queues: when it changes, the kernel is asked again.
    bool fresh = false;
  };

  KernelView(Executor& here, std::shared_ptr<Kernel> kernel, Options options)
      : kernel_(std::move(kernel)), options_(options), dispatch_(here) {}

  Async<KernelSnapshot> read(Query query);

 private:
  // A call that is out at most once, and its last answer.
  template <class T>
  struct Probe {
    std::shared_ptr<const T> answer;
    Instant asked;  // For that answer.
    std::optional<Instant> out_since;
  };
  using DeviceProbe = Probe<DeviceObjects>;

  template <class T>
  bool settle(const std::shared_ptr<Probe<T>>& probe, Instant not_before, std::function<T()> call);
  std::vector<KernelDevice> chosen_devices(const Query& query) const;
  std::shared_ptr<DeviceProbe>& probe_of(const KernelDevice& device, Topic topic);
  bool advance(const Query& query, Instant not_before);
  KernelSnapshot snapshot(const Query& query, Instant not_before);

  std::shared_ptr<Kernel> kernel_;
  Options options_;
  using Listing = Result<std::vector<KernelDevice>>;
  std::shared_ptr<Probe<Listing>> listing_ = std::make_shared<Probe<Listing>>();
  std::map<std::pair<uint32_t, Topic>, std::shared_ptr<DeviceProbe>> probes_;
  uint64_t signature_ = 0;
  Instant signature_time_;
  Dispatch dispatch_;
};

}  // namespace rdmatgt::inspect
