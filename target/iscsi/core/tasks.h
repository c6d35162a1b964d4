#pragma once

#include "target/iscsi/core/datamover.h"
#include "target/iscsi/core/window.h"
#include "target/scsi/session.h"

namespace rdmatgt::iscsi {

// The codes of RFC 7143 section 11.5.1, and of RFC 7144.
enum class ManageFunction : uint8_t {
  kAbortTask = 1,
  kAbortTaskSet = 2,
  kClearTaskSet = 4,
  kLunReset = 5,
  kWarmReset = 6,
  kColdReset = 7,
  kReassign = 8,
  kQueryTask = 9,
  kQueryTaskSet = 10,
  kNexusReset = 11,
};

enum class ManageResponse : uint8_t {
  kComplete = 0,
  kNoSuchTask = 1,
  kNoSuchLun = 2,
  kCannotReassign = 4,
  kNotSupported = 5,
  kSucceeded = 7,
};

// A normal session's commands, on their way into the SCSI layer and back.
class Tasks {
 public:
  Tasks(scsi::Session& session, Window& window, Datamover& mover, const Parameters& parameters)
      : session_(session), window_(window), mover_(mover), parameters_(parameters) {}

  // What is wrong with a command's header, or null.
  const char* fault_in(const Request& request) const;

  // For a command that the window has admitted. arrived() follows when its unasked data is in.
  void begin(const Request& request, Command& command);
  void arrived(Command& command);
  void release(Command& command);

  Async<ManageResponse> manage(Request request);
  // Drops the commands that the SCSI layer has not yet seen.
  void drop_arriving();

 private:
  friend class Command;
  void respond(Command& command);
  void submit_arrived();
  void drop(Command& command);
  bool manage_arriving(scsi::Function function, uint64_t lun, uint32_t tag);

  scsi::Session& session_;
  Window& window_;
  Datamover& mover_;
  const Parameters& parameters_;
  // A command that waits for unsolicited data holds back those after it, to keep their order.
  List<Command, Arriving> arriving_;
};

}  // namespace rdmatgt::iscsi
