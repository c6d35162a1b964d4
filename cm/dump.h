#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/executor.h"
#include "cm/channel.h"

// One I/O thread's own view of its queues. Drivers report little about queues in user space.
namespace rdmatgt::cm {

// What the adapter said of a QP when the connection was made.
struct QpAttributes {
  uint32_t peer_qpn = 0;
  uint32_t first_send_psn = 0;
  uint32_t first_receive_psn = 0;
  uint32_t mtu_bytes = 0;
  uint8_t ack_timeout = 0;  // 4.096 us times two to this power; 0 is none.
  uint8_t retry_count = 0;
  uint8_t rnr_retry_count = 0;
  uint8_t min_rnr_timer = 0;  // In InfiniBand's encoding.
  uint8_t reads_out_max = 0;
  uint8_t reads_in_max = 0;
};

struct PendingWork {
  std::string opcode;  // "SEND", "SEND_WITH_INV", "RDMA_WRITE" or "RDMA_READ"
  uint32_t bytes = 0;
  bool signalled = false;
  Duration age{};
};

struct QpDump {
  uint64_t channel_id = 0;
  uint32_t qpn = 0;
  std::string state;  // "RTS" or "ERR", as in `rdma res show`.
  std::string phase;  // "accepted", "established" or "closing"
  uint64_t cq_id = 0;
  std::optional<uint64_t> srq_id;
  std::optional<QpAttributes> attributes;  // Missing if the adapter would not tell.

  uint32_t send_queue_size = 0;
  // Work requests posted and retired since the start. Their difference is the entries in use.
  uint64_t producer_index = 0;
  uint64_t consumer_index = 0;
  uint32_t backlog = 0;  // Operations that wait for room in the send queue.
  std::optional<PendingWork> first_pending;
  std::optional<PendingWork> last_pending;

  uint32_t credits = 0;  // The receives that are reserved for the peer.
  uint64_t messages_received = 0;
  uint64_t doorbells = 0;
  std::string last_error;  // Empty if there was none.
  Handshake handshake;     // Names the device and the port.
};

struct CompletionDump {
  uint32_t qpn = 0;
  std::string opcode;  // As in PendingWork, "RECV", or "" where an error hides it.
  std::string status;  // "success", or the error in words.
  uint32_t bytes = 0;  // For receives.
  Duration age{};
};

struct CqDump {
  uint64_t id = 0;       // Unique in the process.
  uint32_t creator = 0;  // The ID of the thread that made it, which the kernel also records.
  std::string device;
  uint32_t size = 0;
  uint32_t reserved = 0;  // The worst case of its QPs.
  uint32_t vector = 0;
  std::vector<uint32_t> qpns;
  uint64_t polls = 0;
  uint64_t completions = 0;
  uint64_t wake_ups = 0;
  std::vector<CompletionDump> latest;  // Oldest first.
};

struct SrqDump {
  uint64_t id = 0;  // The same as its CQ's.
  uint32_t creator = 0;
  std::string device;
  uint32_t size = 0;
  uint32_t buffer_bytes = 0;
  uint32_t buffers = 0;
  uint32_t posted = 0;
  uint32_t free = 0;  // Not promised to any connection.
};

// Since the engine was made.
struct Counters {
  uint64_t connections = 0;
  uint64_t messages_received = 0;
  uint64_t work_requests = 0;
  uint64_t doorbells = 0;
  uint64_t send_queue_waits = 0;  // Doorbells that left operations in the backlog.
  uint64_t polls = 0;
  uint64_t completions = 0;
  uint64_t wake_ups = 0;
  uint64_t registrations = 0;
};

struct Dump {
  std::vector<QpDump> qps;
  std::vector<CqDump> cqs;
  std::vector<SrqDump> srqs;
  Counters counters;
};

}  // namespace rdmatgt::cm
