#pragma once

#include "target/iscsi/core/wire.h"
#include "target/iscsi/tcp/digest.h"
#include "target/iscsi/tcp/stream.h"

namespace rdmatgt::iscsi::tcp {

// Cuts a stream into PDUs. It leaves nothing in the scratch buffer between calls, so all the
// connections of a thread share one.
class Reader {
 public:
  class Handler {
   public:
    // Returns the place for the PDU's data, all of it, or null to discard that.
    virtual uint8_t* on_header(const Request& header) = 0;
    virtual void on_pdu(const Request& header) = 0;
    // Nothing follows these.
    virtual void on_bad_header_digest() = 0;
    virtual void on_bad_data_digest(const Request& header) = 0;

   protected:
    ~Handler() = default;
  };

  struct Progress {
    ssize_t bytes;  // As from Stream::receive().
    bool more;      // The stream had as much as was asked for.
  };

  explicit Reader(Handler& handler) : handler_(handler) {}

  // Receives once, and hands on all that came.
  Progress read(Stream& stream, MutableBytes scratch);
  void use(Digests digests) { digests_ = digests; }
  // The place that on_header() returned is gone.
  void discard_data() { destination_ = nullptr; }
  // Discards everything from here on.
  void stop() {
    part_ = Part::kStopped;
    discard_data();
  }

 private:
  enum class Part : uint8_t { kHeader, kData, kTrailer, kStopped };
  static constexpr size_t kFramingBytesMax = kHeaderBytes + 4 * UINT8_MAX + kDigestBytes;

  void consume(Bytes input);
  bool gather(Bytes& input, size_t bytes);
  bool take_header(Bytes& input);
  bool take_data(Bytes& input);
  bool take_trailer(Bytes& input);
  void count_data(Bytes data);
  size_t trailer_bytes() const;

  Handler& handler_;
  Digests digests_;
  Part part_ = Part::kHeader;
  Request header_{};
  uint8_t* destination_ = nullptr;
  uint32_t data_left_ = 0;
  Digest data_digest_;
  size_t gathered_ = 0;
  std::array<uint8_t, kFramingBytesMax> framing_{};  // The header, or the trailer, so far.
};

}  // namespace rdmatgt::iscsi::tcp
