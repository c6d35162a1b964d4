// Logs in to an SRP portal as a plain librdmacm client, and prints the answer as NAME=VALUE lines.
// It reads the wire by offsets of its own, so that it shares no mistake with the target.
// With --flood it then sends READs, heedless of its credits, and takes no reply. With
// --overrun it does so, but slowly enough for the target to keep up.

#include <unistd.h>

#include <algorithm>

#include "base/text.h"
#include "tests/device/verbs_peer.h"

namespace rdmatgt {
namespace {

constexpr uint64_t kTag = 0x1122334455667788;

ByteVector login(Bytes initiator, Bytes target) {
  ByteVector iu(56);
  store_be<8>(iu, 0, kTag);
  store_be<2>(iu, 8, 0x06);  // Direct and indirect.
  iu[10] = 0x80;             // Immediate data.
  store_be<4>(iu, 12, 8260);
  std::ranges::copy(initiator, &iu[16]);
  std::ranges::copy(target, &iu[32]);
  std::ranges::copy(target, &iu[40]);
  store_be<2>(iu, 48, 68);
  return iu;
}

void print_reply(const cm::CmEvent& event) {
  const rdma_conn_param& seen = event.parameters;
  const Bytes iu = event.private_data;
  // The event has the two depths the other way round from the wire.
  fmt::print(
      "flow_control={}\ninitiator_depth={}\nresponder_resources={}\nrnr_retry_count={}\nsrq={}\n",
      seen.flow_control, seen.responder_resources, seen.initiator_depth, seen.rnr_retry_count,
      seen.srq);
  fmt::print(
      "type={:#x}\ncredits={}\ntag_echoed={:d}\nmax_it_iu_len={}\nmax_ti_iu_len={}\nformats={:#x}\n"
      "flags={:#x}\n",
      iu[0], load_be<4>(iu, 4), load_be<8>(iu, 8) == kTag, load_be<4>(iu, 16), load_be<4>(iu, 20),
      load_be<2>(iu, 24), iu[26]);
}

void flood(testing::VerbsPeer& peer, bool slowly) {
  ByteVector iu(64);
  iu[0] = 0x02;
  iu[5] = 0x01;   // One direct descriptor, for data in.
  iu[32] = 0x28;  // READ(10)
  iu[40] = 128;
  store_be<8>(iu, 48, peer.remote(0).address);
  store_be<4>(iu, 56, peer.remote(0).key);
  store_be<4>(iu, 60, 64 * kKiB);
  uint64_t sent = 0;
  for (; !peer.disconnected; peer.pump()) {
    for (const uint64_t most = slowly ? sent + 16 : UINT64_MAX; sent < most && peer.can_send();) {
      store_be<8>(iu, 8, ++sent);
      peer.send(iu);
    }
    ::usleep(slowly ? 20'000 : 1000);
  }
  fmt::print("disconnected_after={}\n", sent);
}

int probe(std::vector<std::string> words) {
  const bool overruns = std::erase(words, "--overrun") > 0;
  const bool floods = std::erase(words, "--flood") > 0 || overruns;
  if (words.size() != 3 && words.size() != 4) return 2;
  const auto address = IpAddress::parse(words[0]);
  const auto target = from_hex(words[2]);
  const auto initiator = from_hex(words.size() > 3 ? words[3] : std::string(32, '1'));
  if (!address || !target || target->size() != 8 || !initiator || initiator->size() != 16) return 2;
  const auto port = static_cast<uint16_t>(std::strtoul(words[1].c_str(), nullptr, 10));
  testing::VerbsPeer peer({*address, port},
                          {.private_data = login(*initiator, *target), .posts_receives = !floods});
  for (int waits = 0; !peer.reply && !peer.rejection && waits < 3000; ++waits) {
    ::usleep(10'000);
    peer.pump();
  }
  if (peer.reply) {
    print_reply(*peer.reply);
    floods ? flood(peer, overruns) : peer.disconnect();
    return 0;
  }
  if (peer.rejection) {
    const Bytes iu = peer.rejection->private_data;
    fmt::print("rejected={}\n", peer.rejection->status);
    if (iu.size() >= 32) fmt::print("type={:#x}\nreason={:#x}\n", iu[0], load_be<4>(iu, 4));
  }
  return 1;
}

}  // namespace
}  // namespace rdmatgt

// NOLINTNEXTLINE(bugprone-exception-escape): an exception should end a test program.
int main(int argc, char** argv) {
  const int status = rdmatgt::probe({argv + 1, argv + argc});
  if (status == 2)
    fmt::print(stderr, "usage: {} [--flood|--overrun] ADDRESS PORT SRP_ID [INITIATOR_PORT_ID]\n",
               argv[0]);
  return status;
}
