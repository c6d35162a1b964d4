#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "tests/bench/load_connection.h"

namespace rdmatgt::bench {

inline constexpr uint32_t kSectorBytes = 512;

// kCompareAndWrite expects zeros, and writes zeros.
enum class Offload : uint8_t { kNone, kUnmap, kWriteSame, kCompareAndWrite };

struct Transfer {
  uint32_t lba = 0;
  uint32_t bytes = 0;
  bool write = false;
  bool fua = false;
  Offload offload = Offload::kNone;  // With `write`.
};

// An iSCSI session that writes each sector's number into it, and checks that on every read.
// Failures throw std::runtime_error.
class LoadSession {
 public:
  // Logs in. Tags run from 0 to `depth` - 1.
  LoadSession(uint16_t port, const std::string& target, uint8_t lun, uint32_t depth,
              const std::string& initiator = "iqn.2027-01.test.lab:host", bool frugal = false,
              bool digests = false);

  LoadConnection& wire() { return wire_; }

  bool window_open() const { return static_cast<int32_t>(max_cmd_sn_ - cmd_sn_) >= 0; }

  void submit(uint32_t tag, const Transfer& transfer);

  // Handles one PDU. Returns the tag of the transfer that it completes, if any.
  std::optional<uint32_t> step();

 private:
  struct Task {
    Transfer transfer;
    uint32_t received_bytes = 0;
  };

  void log_in(const std::string& initiator, const std::string& target, bool digests);
  void submit_offload(uint32_t tag, const Transfer& transfer);
  void clear_unit_attentions();
  const uint8_t* receive();
  uint8_t* command(uint32_t tag, uint8_t flags, uint32_t bytes, uint32_t immediate_bytes);
  void answer_ping(const uint8_t* ping);
  void send_data(const uint8_t* r2t, uint32_t lba);

  LoadConnection wire_;
  uint8_t lun_;
  std::vector<Task> tasks_;
  uint32_t cmd_sn_ = 1;
  uint32_t max_cmd_sn_ = 1;
  uint32_t exp_stat_sn_ = 0;
  uint32_t segment_bytes_max_ = 0;
  uint32_t immediate_bytes_max_ = 0;
};

}  // namespace rdmatgt::bench
