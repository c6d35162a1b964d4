#pragma once

#include <sys/types.h>
#include <sys/uio.h>

#include <span>

#include "base/address.h"

namespace rdmatgt::iscsi::tcp {

// A connected byte stream that never blocks: all that the TCP datamover knows of a socket.
// Destroying it closes it. No call on it calls back before it returns.
class Stream {
 public:
  class Handler {
   public:
    // Data, the end or an error may wait. Says whether anything was received.
    virtual bool on_readable() = 0;
    virtual void on_writable() = 0;

   protected:
    ~Handler() = default;
  };

  virtual ~Stream() = default;

  // The handler must not destroy the stream from within a call.
  virtual void start(Handler& handler) = 0;
  // Which calls the handler wants, for as long as they apply. At first it is only on_readable().
  // The end of the stream is announced through on_readable() regardless.
  virtual void want(bool readable, bool writable) = 0;

  // Each returns the byte count or -errno, such as -EAGAIN. receive() returns 0 at the end.
  virtual ssize_t receive(std::span<const iovec> parts) = 0;
  virtual ssize_t send(std::span<const iovec> parts) = 0;

  virtual const Endpoint& local() const = 0;
  virtual const Endpoint& peer() const = 0;
};

}  // namespace rdmatgt::iscsi::tcp
