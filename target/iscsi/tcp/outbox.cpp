#include "target/iscsi/tcp/outbox.h"

#include <algorithm>
#include <cerrno>

namespace rdmatgt::iscsi::tcp {
namespace {

constexpr size_t kPartsPerCall = 512;
// A pooled PDU keeps room for sense data or a rejected header, but not for a long text.
constexpr size_t kKeptCopyBytes = 128;
// A command leaves the window when its reply is queued, so a peer that does not read could pile up
// any number. With this a full window is no backlog to speak of, but twice that is.
constexpr size_t kBacklogOfCommandBytes = kKiB;

}  // namespace

void Outbox::add_copy(const Reply& header, Bytes data) {
  Pdu& pdu = pool_.acquire();
  pdu.copy.assign(data.begin(), data.end());
  pdu.last_of = nullptr;
  pdu.backlog_bytes = sizeof pdu + data.size();
  add(pdu, header, pdu.copy);
}

void Outbox::add_borrowed(const Reply& header, Bytes data, Command* last_of) {
  Pdu& pdu = pool_.acquire();
  pdu.last_of = last_of;
  pdu.backlog_bytes = last_of != nullptr ? kBacklogOfCommandBytes : 0;
  add(pdu, header, data);
}

void Outbox::add(Pdu& pdu, Reply header, Bytes data) {
  header.data_bytes = data.size();
  std::memcpy(pdu.head.data(), &header, kHeaderBytes);
  pdu.head_bytes = kHeaderBytes;
  if (digests_.header) {
    std::ranges::copy(Digest().add(wire_bytes(header)).on_wire(), &pdu.head[kHeaderBytes]);
    pdu.head_bytes += kDigestBytes;
  }
  pdu.data = data;
  pdu.trailer = {};
  pdu.trailer_bytes = padding_after(data.size());
  if (digests_.data && !data.empty()) {
    const Bytes padding(pdu.trailer.data(), pdu.trailer_bytes);
    std::ranges::copy(Digest().add(data).add(padding).on_wire(), &pdu.trailer[padding.size()]);
    pdu.trailer_bytes += kDigestBytes;
  }
  backlog_bytes_ += pdu.backlog_bytes;
  queue_.push_back(pdu);
}

ssize_t Outbox::flush(Stream& stream) {
  ssize_t total = 0;
  while (!empty()) {
    std::array<iovec, kPartsPerCall> parts;
    size_t count = 0;
    size_t offered = 0;
    size_t skip = sent_of_first_;
    for (auto pdu = queue_.begin(); pdu != queue_.end() && count + 3 <= parts.size(); ++pdu) {
      for (const Bytes part : pdu->parts()) {
        const size_t skipped = std::min(skip, part.size());
        skip -= skipped;
        if (skipped == part.size()) continue;
        parts[count++] = {const_cast<uint8_t*>(part.data()) + skipped, part.size() - skipped};
        offered += part.size() - skipped;
      }
    }

    const ssize_t sent = stream.send({parts.data(), count});
    if (sent < 0) return sent == -EAGAIN ? total : sent;
    total += sent;
    sent_of_first_ += sent;
    while (!empty() && sent_of_first_ >= queue_.front().size()) {
      sent_of_first_ -= queue_.front().size();
      pop();
    }
    if (static_cast<size_t>(sent) < offered) break;
  }
  return total;
}

void Outbox::clear() {
  while (!empty()) pop();
  sent_of_first_ = 0;
}

void Outbox::pop() {
  Pdu& pdu = queue_.front();
  queue_.pop_front();
  backlog_bytes_ -= pdu.backlog_bytes;
  if (pdu.copy.capacity() > kKeptCopyBytes) ByteVector().swap(pdu.copy);
  if (pdu.last_of != nullptr) release_(*pdu.last_of);
  pool_.release(pdu);
}

}  // namespace rdmatgt::iscsi::tcp
