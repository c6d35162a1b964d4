#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/result.h"
#include "target/inspect/netlink/driver_table.h"

// The kernel's resource tracking, which `rdma res show` also prints.
namespace rdmatgt::inspect {

enum class Kind : uint8_t { kQp, kCq, kCmId, kMr, kPd, kSrq };

struct Owner {
  std::optional<uint32_t> pid;  // Of the thread that made the object; none for the kernel's.
  std::string name;
  bool daemon = false;
};

// Each kind has some of the fields.
struct KernelObject {
  uint32_t id = 0;  // The QP number; for other kinds only a tracking number.
  Owner owner;
  std::optional<uint32_t> port, qpn, peer_qpn, send_psn, receive_psn, pd, size, lkey, rkey;
  std::optional<uint64_t> users, bytes;
  std::string type, state, port_space, poll_context, local, peer;
  DriverTable driver;
};

struct KernelDevice {
  uint32_t index = 0;
  std::string name;
};

using ObjectCounts = std::map<std::string, uint64_t>;

// Any thread may call it, and every call may block.
class Kernel {
 public:
  virtual ~Kernel() = default;
  virtual Result<std::vector<KernelDevice>> devices() = 0;
  // In the order of their IDs.
  virtual Result<std::vector<KernelObject>> objects(uint32_t device, Kind kind) = 0;
  virtual Result<ObjectCounts> counts(uint32_t device) = 0;
};

class NetlinkKernel final : public Kernel {
 public:
  Result<std::vector<KernelDevice>> devices() override;
  Result<std::vector<KernelObject>> objects(uint32_t device, Kind kind) override;
  Result<ObjectCounts> counts(uint32_t device) override;
};

// Gathers the messages of one dump.
class ObjectDump {
 public:
  explicit ObjectDump(Kind kind) : kind_(kind) {}
  void add(const Attributes& message);
  std::vector<KernelObject> finish();

 private:
  Owner read_owner(const Attributes& entry);

  Kind kind_;
  // A dump resumes by position, so it can repeat an object. Each port has its own QPs 0 and 1.
  std::map<std::pair<uint32_t, uint32_t>, KernelObject> by_id_and_port_;
  std::map<uint32_t, Owner> owners_;
};

}  // namespace rdmatgt::inspect
