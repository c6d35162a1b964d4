#pragma once

#include <memory>

#include "base/bytes.h"
#include "target/iscsi/tcp/stream.h"

namespace rdmatgt::sim {

// The initiator's end of a TCP connection, which moves only as much as it is told to. It must
// outlive its stream.
class TcpWire {
 public:
  std::unique_ptr<iscsi::tcp::Stream> connect();
  bool stream_exists() const { return stream_exists_; }

  void send(Bytes bytes) { outgoing_.insert(outgoing_.end(), bytes.begin(), bytes.end()); }
  void cut() { cut_ = true; }
  // Lets the target receive, and send, up to so many bytes. False if it has use for neither.
  bool progress(size_t receive_bytes, size_t send_bytes);

  ByteVector incoming;

 private:
  class TargetEnd;

  iscsi::tcp::Stream::Handler* handler_ = nullptr;
  ByteVector outgoing_;
  size_t received_ = 0;  // Of outgoing_.
  size_t may_receive_ = 0;
  size_t may_send_ = 0;
  bool wants_readable_ = true;
  bool wants_writable_ = false;
  bool stream_exists_ = false;
  bool cut_ = false;
};

}  // namespace rdmatgt::sim
