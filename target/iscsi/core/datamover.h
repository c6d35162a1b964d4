#pragma once

#include <string>

#include "target/iscsi/core/negotiation.h"
#include "target/iscsi/core/wire.h"
#include "target/scsi/task.h"

namespace rdmatgt::iscsi {

class Connection;
class Tasks;

struct Arriving;

// A SCSI command of either datamover, which adds the way to fetch its data.
class Command : public scsi::Task, public ListHook<Arriving> {
 public:
  void respond() final;

  // The data that comes without being asked for: immediate, then unsolicited. It goes at the start
  // of the buffer. If there is no buffer, it is discarded.
  uint32_t unasked_bytes = 0;

 protected:
  ~Command() = default;

 private:
  friend class Tasks;
  Tasks* tasks_ = nullptr;
  bool immediate_ = false;
  bool arrived_ = false;
};

// How PDUs and data travel on one connection, after RFC 5047: over TCP, or over RDMA.
class Datamover {
 public:
  virtual ~Datamover() = default;

  // After a failure, close() is all that is called.
  virtual Result<> start(Connection& connection) = 0;
  // Sets aside what a normal session needs.
  virtual Result<> reserve() { return {}; }
  // Follows the last PDU of the login.
  virtual void enter_full_feature(const Parameters& parameters) = 0;
  // The most data that a PDU to the peer may carry, after the login.
  virtual uint32_t send_segment_bytes() const = 0;
  virtual void describe(Description&) const {}
  virtual std::optional<uint64_t> channel_id() const { return std::nullopt; }

  // Copies the data, and sets the header's length. Once the connection is closing, it does nothing.
  virtual void send(Reply header, Bytes data) = 0;
  // Sends the command's data and status, and calls Tasks::release() once it is done with the
  // buffer.
  virtual void deliver(Command& command, const Reply& status, Bytes sense) = 0;
  // Takes a command back. No more of its data is to be received.
  virtual void recycle(Command& command) = 0;

  // Why the peer must be given up, or null.
  virtual const char* stall() const { return nullptr; }
  // Nothing more will be sent: close as soon as that cannot cost the peer the last PDU.
  virtual void finish() = 0;
  // Closes now; later calls do nothing. Connection::on_closed() follows.
  virtual void close(const std::string& reason) = 0;
};

}  // namespace rdmatgt::iscsi
