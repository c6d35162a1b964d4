#include "tests/bench/load_connection.h"

#include <arpa/inet.h>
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

size_t pdu_bytes(uint32_t data_bytes) { return kHeaderBytes + ((data_bytes + 3) & ~3U); }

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

uint8_t* LoadConnection::append(uint8_t opcode, uint8_t flags, uint32_t data_bytes) {
  const size_t size = pdu_bytes(data_bytes);
  if (out_end_ + size > out_.size()) out_.resize(2 * (out_end_ + size));
  uint8_t* pdu = &out_[out_end_];
  out_end_ += size;
  std::memset(pdu, 0, kHeaderBytes);
  pdu[0] = opcode;
  pdu[1] = flags;
  put32(pdu + 4, data_bytes);
  return pdu;
}

const uint8_t* LoadConnection::receive() {
  for (auto heard = Clock::now();;) {
    const uint8_t* pdu = in_.data() + in_begin_;
    const size_t have = in_end_ - in_begin_;
    if (have >= kHeaderBytes && have >= pdu_bytes(data_length(pdu))) {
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
