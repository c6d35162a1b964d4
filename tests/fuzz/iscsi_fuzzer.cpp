// iSCSI over TCP: framing, logins, CHAP, text keys and data transfers. Each frame is what arrives
// at one time.

#include "tests/fuzz/bench.h"
#include "tests/fuzz/entry.h"
#include "tests/sim/tcp_wire.h"

void rdmatgt::fuzz::test(Bytes input) {
  sim::TcpWire wire;
  Bench bench;
  bench.server().serve(0, wire.connect());
  while (const auto frame = Frame::take(input)) {
    bench.before(*frame);
    wire.send(frame->bytes);
    wire.progress(SIZE_MAX, frame->has(Frame::kStallPeer) ? 0 : SIZE_MAX);
    bench.after(*frame);
    wire.incoming.clear();
  }
  bench.finish();
}
