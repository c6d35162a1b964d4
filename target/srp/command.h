#pragma once

#include "base/async.h"
#include "cm/channel.h"
#include "target/scsi/task.h"
#include "target/srp/host_buffer.h"

namespace rdmatgt::srp {

class Connection;

// One SRP_CMD, from its IU to its response.
class Command final : public scsi::Task, private cm::Completion {
 public:
  explicit Command(Connection& connection) : connection_(connection) {}

  // `header` is the start of `iu`. The command gives itself back to its connection when it ends.
  void start(const CommandIu& header, Bytes iu);

  void fetch(uint32_t end_bytes) override { receive_data(end_bytes).detach(); }
  void respond() override;

 private:
  enum class Direction : uint8_t { kOut, kIn };

  bool parse(const CommandIu& header, Bytes iu);
  Async<> receive_data(uint32_t end_bytes);
  Async<> send_data();
  Async<scsi::Sense> load_table(HostBuffer& host);
  Async<scsi::Sense> move_data(Direction direction, uint32_t begin, uint32_t end);
  void fail_with(scsi::Sense cause);
  void send_status(cm::Completion* completion);
  bool is_mute() const;
  void on_completion(bool ok) override { completed_.set(ok); }

  Connection& connection_;
  HostBuffer out_;
  HostBuffer in_;
  Pending<bool> completed_;
};

}  // namespace rdmatgt::srp
