#include "target/iscsi/tcp/reader.h"

#include <algorithm>

namespace rdmatgt::iscsi::tcp {
namespace {

// From this size on, a copy costs more than a system call.
constexpr uint32_t kLargeDataBytes = 32 * kKiB;

}  // namespace

Reader::Progress Reader::read(Stream& stream, MutableBytes scratch) {
  const size_t direct = destination_ != nullptr ? data_left_ : 0;
  // A large PDU is mostly followed by another: stop at its header, so that its data too can go
  // straight to its place.
  const bool discarding = part_ == Part::kStopped || data_left_ > direct;
  if (header_.data_bytes.value() >= kLargeDataBytes && !discarding) {
    scratch = scratch.first((part_ == Part::kHeader ? 0 : trailer_bytes()) + kHeaderBytes +
                            (digests_.header ? kDigestBytes : 0));
  }
  const std::array<iovec, 2> parts{{{destination_, direct}, {scratch.data(), scratch.size()}}};
  const ssize_t bytes = stream.receive(std::span(parts).subspan(direct > 0 ? 0 : 1));
  if (bytes <= 0) return {bytes, false};

  const size_t placed = std::min<size_t>(bytes, direct);
  if (placed > 0) count_data({destination_, placed});
  consume(scratch.first(bytes - placed));
  return {bytes, static_cast<size_t>(bytes) == direct + scratch.size()};
}

void Reader::consume(Bytes input) {
  while (part_ != Part::kStopped) {
    if (part_ == Part::kHeader && !take_header(input)) return;
    if (part_ == Part::kData && !take_data(input)) return;
    if (part_ == Part::kTrailer && !take_trailer(input)) return;
  }
}

// Says whether framing_ now holds that many bytes.
bool Reader::gather(Bytes& input, size_t bytes) {
  if (gathered_ >= bytes) return true;
  const size_t taken = std::min(bytes - gathered_, input.size());
  std::copy_n(input.data(), taken, framing_.data() + gathered_);
  input = input.subspan(taken);
  gathered_ += taken;
  return gathered_ == bytes;
}

bool Reader::take_header(Bytes& input) {
  if (!gather(input, kHeaderBytes)) return false;
  header_ = *read_wire<Request>(framing_);
  // Additional headers are for long CDBs and bidirectional commands, which no disk needs.
  const size_t covered = kHeaderBytes + header_.extra_header_bytes();
  if (!gather(input, covered + (digests_.header ? kDigestBytes : 0))) return false;
  gathered_ = 0;
  if (digests_.header && !Digest().add({framing_.data(), covered}).matches(&framing_[covered])) {
    stop();
    handler_.on_bad_header_digest();
    return false;
  }
  part_ = Part::kData;
  data_left_ = header_.data_bytes.value();
  data_digest_ = {};
  destination_ = handler_.on_header(header_);
  if (part_ == Part::kStopped) discard_data();
  return true;
}

void Reader::count_data(Bytes data) {
  if (digests_.data) data_digest_.add(data);
  if (destination_ != nullptr) destination_ += data.size();
  data_left_ -= data.size();
}

bool Reader::take_data(Bytes& input) {
  const Bytes data = input.first(std::min<size_t>(data_left_, input.size()));
  if (destination_ != nullptr) std::copy_n(data.data(), data.size(), destination_);
  count_data(data);
  input = input.subspan(data.size());
  if (data_left_ > 0) return false;
  discard_data();
  part_ = Part::kTrailer;
  return true;
}

size_t Reader::trailer_bytes() const {
  const uint32_t data_bytes = header_.data_bytes.value();
  return padding_after(data_bytes) + (digests_.data && data_bytes > 0 ? kDigestBytes : 0);
}

bool Reader::take_trailer(Bytes& input) {
  if (!gather(input, trailer_bytes())) return false;
  const uint32_t padding = padding_after(header_.data_bytes.value());
  if (std::exchange(gathered_, 0) > padding &&
      !data_digest_.add({framing_.data(), padding}).matches(&framing_[padding])) {
    stop();
    handler_.on_bad_data_digest(header_);
    return false;
  }
  part_ = Part::kHeader;
  handler_.on_pdu(header_);
  return true;
}

}  // namespace rdmatgt::iscsi::tcp
