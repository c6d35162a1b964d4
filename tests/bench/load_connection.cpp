#include "tests/bench/load_connection.h"

#include <arpa/inet.h>
#include <isa-l/crc.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <chrono>
#include <cstring>
#include <stdexcept>

namespace rdmatgt::bench {
namespace {

using Clock = std::chrono::steady_clock;

constexpr size_t kBufferBytes = 1 << 20;
constexpr size_t kFrugalBytes = 64 << 10;
constexpr size_t kReadBytesMax = 256 << 10;  // Stays within the processor's cache.
constexpr std::chrono::seconds kSilenceMax{20};

uint32_t padded(uint32_t bytes) { return (bytes + 3) & ~3U; }

void append_digest(uint8_t* data, uint32_t bytes) {
  boost::endian::store_little_u32(data + bytes, ~crc32_iscsi(data, static_cast<int>(bytes), ~0U));
}

void move_to_front(std::vector<uint8_t>& buffer, size_t& begin, size_t& end) {
  end -= begin;
  std::memmove(buffer.data(), buffer.data() + begin, end);
  begin = 0;
}

}  // namespace

LoadConnection::LoadConnection(uint16_t port, bool frugal)
    : fd_(socket(AF_INET, SOCK_STREAM, 0)),
      frugal_(frugal),
      in_(frugal ? kFrugalBytes : kBufferBytes),
      out_(in_.size()) {
  const sockaddr_in peer{AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}, {}};
  if (connect(fd_, reinterpret_cast<const sockaddr*>(&peer), sizeof peer) != 0) {
    close(fd_);
    throw std::runtime_error("cannot connect");
  }
  const int on = 1;
  setsockopt(fd_, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
}

LoadConnection::~LoadConnection() { close(fd_); }

size_t LoadConnection::pdu_bytes(uint32_t data_bytes) const {
  return data_offset() + (data_bytes > 0 ? padded(data_bytes) + digest_bytes_ : 0);
}

void LoadConnection::seal() {
  if (digest_bytes_ == 0) unsealed_bytes_ = 0;
  while (unsealed_bytes_ > 0) {
    uint8_t* pdu = &out_[out_end_ - unsealed_bytes_];
    append_digest(pdu, kHeaderBytes);
    if (data_length(pdu) > 0) append_digest(pdu + data_offset(), padded(data_length(pdu)));
    unsealed_bytes_ -= pdu_bytes(data_length(pdu));
  }
}

uint8_t* LoadConnection::append(uint8_t opcode, uint8_t flags, uint32_t data_bytes) {
  const size_t size = pdu_bytes(data_bytes);
  if (out_end_ + size > out_.size()) out_.resize(2 * (out_end_ + size));
  uint8_t* pdu = &out_[out_end_];
  out_end_ += size;
  unsealed_bytes_ += size;
  std::memset(pdu, 0, kHeaderBytes);
  pdu[0] = opcode;
  pdu[1] = flags;
  put32(pdu + 4, data_bytes);
  return pdu;
}

bool LoadConnection::has_pdu() const {
  const size_t have = in_end_ - in_begin_;
  return have >= kHeaderBytes && have >= pdu_bytes(data_length(&in_[in_begin_]));
}

void LoadConnection::sleep() const {
  const bool sending = out_begin_ < out_end_ || unsealed_bytes_ > 0;
  pollfd ready{fd_, static_cast<short>(sending ? POLLIN | POLLOUT : POLLIN), 0};
  poll(&ready, 1, 10);
}

bool LoadConnection::exchange() {
  send_queued();
  return read_available();
}

const uint8_t* LoadConnection::receive() {
  for (auto heard = Clock::now();;) {
    if (has_pdu()) {
      const uint8_t* pdu = &in_[in_begin_];
      in_begin_ += pdu_bytes(data_length(pdu));
      return pdu;
    }
    send_queued();
    if (pollfd readable{fd_, POLLIN, 0}; frugal_) poll(&readable, 1, 100);
    if (read_available()) {
      heard = Clock::now();
    } else if (Clock::now() - heard > kSilenceMax) {
      throw std::runtime_error("the target stopped answering");
    }
  }
}

void LoadConnection::send_queued() {
  if (out_begin_ == out_end_) return;
  seal();
  const ssize_t sent =
      send(fd_, &out_[out_begin_], out_end_ - out_begin_, MSG_DONTWAIT | MSG_NOSIGNAL);
  out_begin_ += std::max<ssize_t>(sent, 0);
  if (out_begin_ == out_end_ || out_begin_ > kBufferBytes) {
    move_to_front(out_, out_begin_, out_end_);
  }
}

bool LoadConnection::read_available() {
  if (in_begin_ == in_end_ || in_begin_ > in_.size() / 2) move_to_front(in_, in_begin_, in_end_);
  const size_t room = std::min(in_.size() - in_end_, kReadBytesMax);
  const ssize_t got = recv(fd_, in_.data() + in_end_, room, MSG_DONTWAIT);
  if (got == 0 || (got < 0 && errno != EAGAIN)) {
    throw std::runtime_error("the target closed the connection");
  }
  in_end_ += std::max<ssize_t>(got, 0);
  return got > 0;
}

}  // namespace rdmatgt::bench
