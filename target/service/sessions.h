#pragma once

#include <optional>
#include <string>
#include <vector>

#include "target/service/io_threads.h"

// Copies of what the I/O threads know about sessions, for the control thread.
namespace rdmatgt::service {

struct ChannelView {
  uint64_t id = 0;
  unsigned thread = 0;
  std::optional<uint64_t> rdma_channel;
  bool closing = false;
  size_t commands = 0;
  std::vector<std::pair<std::string, std::string>> parameters;
};

// One I_T nexus. Only SRP has more than one channel.
struct SessionView {
  uint64_t id = 0;
  access::Login login;
  scsi::NexusId nexus;
  std::string host;
  std::string target;
  bool authenticated = false;
  Instant start;
  scsi::Traffic traffic;
  std::vector<ChannelView> channels;
};

struct CommandView {
  uint64_t session = 0;
  std::string host;
  std::string volume;
  uint64_t tag = 0;
  std::array<uint8_t, 16> cdb{};
  uint32_t bytes = 0;
  scsi::Phase phase = scsi::Phase::kOrder;
  bool aborted = false;
  Duration age{};
};

Async<std::vector<SessionView>> list_sessions(IoThreads& threads);
// Oldest first. Each channel gives no more than its oldest 256.
Async<std::vector<CommandView>> list_commands(IoThreads& threads);
// Ends once the channels have been told.
Async<> disconnect_sessions(IoThreads& threads, std::vector<uint64_t> ids, std::string reason);

}  // namespace rdmatgt::service
