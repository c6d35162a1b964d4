#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include <boost/endian/conversion.hpp>

// The load generator shares no code with the target, so that it cannot share a fault either.
namespace rdmatgt::bench {

inline constexpr uint32_t kHeaderBytes = 48;

inline uint32_t get32(const uint8_t* at) { return boost::endian::load_big_u32(at); }
inline void put32(uint8_t* at, uint32_t value) { boost::endian::store_big_u32(at, value); }
inline uint32_t data_length(const uint8_t* pdu) { return boost::endian::load_big_u24(pdu + 5); }

// An iSCSI connection to 127.0.0.1 that batches outgoing PDUs and polls without sleeping.
// A frugal one, of which there can be many, sleeps and takes only small PDUs.
// Failures throw std::runtime_error.
class LoadConnection {
 public:
  LoadConnection(uint16_t port, bool frugal);
  LoadConnection(const LoadConnection&) = delete;
  LoadConnection& operator=(const LoadConnection&) = delete;
  ~LoadConnection();

  // From now on, PDUs carry both digests. Those that come in are not checked, which is cheaper.
  void use_digests() { digest_bytes_ = 4; }
  // Where a PDU's data begins.
  size_t data_offset() const { return kHeaderBytes + digest_bytes_; }

  // Queues a PDU for the caller to fill in. The pointer lasts until the next call.
  uint8_t* append(uint8_t opcode, uint8_t flags, uint32_t data_bytes);

  // Sends what is queued until a whole PDU has come. The pointer lasts until the next receive.
  const uint8_t* receive();
  // Whether receive() would return at once.
  bool has_pdu() const;
  // Sends and reads once, without waiting. Says whether anything came.
  bool exchange();
  // Until exchange() can do something, or for a moment.
  void sleep() const;

 private:
  size_t pdu_bytes(uint32_t data_bytes) const;
  void seal();
  void send_queued();
  bool read_available();

  int fd_;
  bool frugal_;
  std::vector<uint8_t> in_;
  std::vector<uint8_t> out_;
  size_t in_begin_ = 0;
  size_t in_end_ = 0;
  size_t out_begin_ = 0;
  size_t out_end_ = 0;
  size_t unsealed_bytes_ = 0;  // At the end of out_.
  size_t digest_bytes_ = 0;
};

}  // namespace rdmatgt::bench
