#include "tests/sim/tcp_wire.h"

#include <algorithm>
#include <cerrno>

namespace rdmatgt::sim {

class TcpWire::TargetEnd final : public iscsi::tcp::Stream {
 public:
  explicit TargetEnd(TcpWire& wire) : wire_(wire) { wire_.stream_exists_ = true; }
  ~TargetEnd() override {
    wire_.stream_exists_ = false;
    wire_.handler_ = nullptr;
  }

  void start(Handler& handler) override { wire_.handler_ = &handler; }
  void want(bool readable, bool writable) override {
    wire_.wants_readable_ = readable;
    wire_.wants_writable_ = writable;
  }

  ssize_t receive(std::span<const iovec> parts) override {
    if (wire_.cut_) return -ECONNRESET;
    size_t total = 0;
    for (const iovec& part : parts) {
      const size_t bytes =
          std::min({part.iov_len, wire_.may_receive_, wire_.outgoing_.size() - wire_.received_});
      std::copy_n(wire_.outgoing_.data() + wire_.received_, bytes,
                  static_cast<uint8_t*>(part.iov_base));
      wire_.received_ += bytes;
      wire_.may_receive_ -= bytes;
      total += bytes;
    }
    if (wire_.received_ == wire_.outgoing_.size()) {
      wire_.outgoing_.clear();
      wire_.received_ = 0;
    }
    return total > 0 ? static_cast<ssize_t>(total) : -EAGAIN;
  }

  ssize_t send(std::span<const iovec> parts) override {
    if (wire_.cut_) return -EPIPE;
    size_t total = 0;
    for (const iovec& part : parts) {
      const size_t bytes = std::min(part.iov_len, wire_.may_send_);
      const auto* data = static_cast<const uint8_t*>(part.iov_base);
      wire_.incoming.insert(wire_.incoming.end(), data, data + bytes);
      wire_.may_send_ -= bytes;
      total += bytes;
    }
    return total > 0 ? static_cast<ssize_t>(total) : -EAGAIN;
  }

  const Endpoint& local() const override { return local_; }
  const Endpoint& peer() const override { return peer_; }

 private:
  TcpWire& wire_;
  const Endpoint local_{*IpAddress::parse("192.0.2.1"), 3260};
  const Endpoint peer_{*IpAddress::parse("192.0.2.2"), 40000};
};

std::unique_ptr<iscsi::tcp::Stream> TcpWire::connect() {
  return std::make_unique<TargetEnd>(*this);
}

bool TcpWire::progress(size_t receive_bytes, size_t send_bytes) {
  if (handler_ == nullptr) return false;
  may_receive_ = receive_bytes;
  may_send_ = send_bytes;
  const bool writable = wants_writable_;
  const bool readable = cut_ || (wants_readable_ && !outgoing_.empty());
  if (writable && send_bytes > 0) handler_->on_writable();
  if (readable && receive_bytes > 0) handler_->on_readable();
  return writable || readable;
}

}  // namespace rdmatgt::sim
