#pragma once

#include <functional>

#include "base/list.h"
#include "base/object_pool.h"
#include "target/iscsi/core/datamover.h"
#include "target/iscsi/tcp/digest.h"
#include "target/iscsi/tcp/stream.h"

namespace rdmatgt::iscsi::tcp {

// The PDUs that wait to be sent. They leave in as few system calls as the stream allows.
class Outbox {
 public:
  struct Pdu : ListHook<> {
    std::array<Bytes, 3> parts() const {
      return {Bytes(head.data(), head_bytes), data, Bytes(trailer.data(), trailer_bytes)};
    }
    size_t size() const { return head_bytes + data.size() + trailer_bytes; }

    std::array<uint8_t, kHeaderBytes + kDigestBytes> head;
    std::array<uint8_t, 3 + kDigestBytes> trailer;
    uint8_t head_bytes;
    uint8_t trailer_bytes;
    Bytes data;
    Command* last_of;
    size_t backlog_bytes;
    ByteVector copy;
  };

  // `release` gets each command once its buffer is no longer needed.
  Outbox(ObjectPool<Pdu>& pool, std::function<void(Command&)> release)
      : pool_(pool), release_(std::move(release)) {}

  void use(Digests digests) { digests_ = digests; }
  void add_copy(const Reply& header, Bytes data);
  // The data stays where it is. `last_of` is set for the last PDU out of a command's buffer.
  void add_borrowed(const Reply& header, Bytes data, Command* last_of);

  // Sends until the stream takes no more. Returns the byte count or -errno, but never -EAGAIN.
  ssize_t flush(Stream& stream);
  void clear();

  bool empty() const { return queue_.empty(); }
  // The memory that copies hold, and a little for each command. Data that was read from a volume
  // is limited by the session's share of buffers.
  size_t backlog_bytes() const { return backlog_bytes_; }

 private:
  void add(Pdu& pdu, Reply header, Bytes data);
  void pop();

  ObjectPool<Pdu>& pool_;
  std::function<void(Command&)> release_;
  Digests digests_;
  List<Pdu> queue_;
  size_t sent_of_first_ = 0;
  size_t backlog_bytes_ = 0;
};

}  // namespace rdmatgt::iscsi::tcp
