#include "tests/fuzz/bench.h"

#include <algorithm>

#include "target/srp/describe.h"

namespace rdmatgt::fuzz {
namespace {

using namespace std::chrono_literals;

constexpr size_t kFrameHeaderBytes = 3;
constexpr uint64_t kVolumeBytes = 128 * kKiB;
constexpr size_t kPeerMemoryBytes = 16 * kKiB;
constexpr sim::AccessTable kAccess = {{{sim::Access::kWrite, sim::Access::kRead}}};

}  // namespace

std::optional<Frame> Frame::take(Bytes& input) {
  if (input.size() < kFrameHeaderBytes) return std::nullopt;
  const Bytes rest = input.subspan(kFrameHeaderBytes);
  const Bytes bytes = rest.first(std::min<size_t>(load_be<2>(input, 1), rest.size()));
  Frame frame{input[0], {bytes.begin(), bytes.end()}};
  input = rest.subspan(bytes.size());
  return frame;
}

void Frame::append_to(ByteVector& input) const {
  input.resize(input.size() + kFrameHeaderBytes, flags);
  store_be<2>(input, input.size() - 2, bytes.size());
  input.insert(input.end(), bytes.begin(), bytes.end());
}

Bench::Bench() : server_(threads_, *this, backings(), kAccess, kMiB) { read_only_->hold_writes(); }

sim::Server::Backings Bench::backings() const {
  const auto record = [] { return std::make_shared<testing::MemoryRecord>(); };
  return {{{writable_, record(), record(), kVolumeBytes},
           {read_only_, record(), record(), kVolumeBytes}}};
}

void Bench::report(Event event) { CHECK(event.kind != "login" || event.host == "host0"); }

void Bench::before(const Frame& frame) {
  frame.has(Frame::kStallDisk) ? writable_->hold_writes() : writable_->release_writes();
  if (frame.has(Frame::kLetTimePass)) threads_.advance(16s);
}

void Bench::after(const Frame& frame) {
  if (!frame.has(Frame::kHurry)) threads_.run();
}

void Bench::finish() {
  threads_.run();
  CHECK(read_only_->held_writes() == 0);
  const Async<> stopping = server_.shutdown();
  threads_.run();
  writable_->release_writes();
  threads_.run();
  CHECK(stopping.done() && server_.buffers(0).used_bytes() == 0);
}

void Bench::play_rdma(config::Protocol protocol, Bytes input) {
  const auto request = Frame::take(input);
  auto memory = Frame::take(input);
  if (!memory) return;
  testing::FakePeer peer(threads_[0]);
  // A native InfiniBand connection.
  if (request->has(Frame::kHurry)) peer.handshake.peer = peer.handshake.local = std::nullopt;
  memory->bytes.resize(kPeerMemoryBytes);
  CHECK(peer.expose(std::move(memory->bytes)).key == kPeerMemory.key);
  server_.serve(0, protocol, peer.request(request->bytes));
  threads_.run();
  srp::describe_request(peer.handshake);
  while (const auto frame = Frame::take(input)) {
    frame->has(Frame::kStallPeer) ? peer.stall() : peer.resume();
    before(*frame);
    peer.send(frame->bytes);
    after(*frame);
  }
  finish();
}

}  // namespace rdmatgt::fuzz
