#include "tests/sim/link.h"

#include <algorithm>

namespace rdmatgt::sim {

ByteVector joined(Bytes first, Bytes second) {
  ByteVector both(first.size() + second.size());
  std::ranges::copy(second, std::ranges::copy(first, both.begin()).out);
  return both;
}

void drop_residual(Answer& answer, size_t residual) {
  const auto is_set = [](uint8_t byte) { return byte != 0; };
  if (residual > answer.data.size() ||
      (answer.good && std::ranges::any_of(Bytes(answer.data).last(residual), is_set))) {
    violation(fmt::format("the residual of request {} is not what was left", answer.tag));
  }
  answer.data.resize(answer.data.size() - residual);
}

scsi::Sense sense_in(Bytes fixed_format) {
  if (fixed_format.size() < 14) return {};
  return {fixed_format[2], fixed_format[12], fixed_format[13]};
}

RdmaWire::RdmaWire(const Link::Setting& setting, config::Protocol protocol, Bytes private_data)
    : world_(setting.world),
      thread_(world_.below(world_.threads().size())),
      peer_(world_.threads()[thread_]) {
  peer_.stall();
  peer_.out_of_resources = !world_.calm && world_.one_in(50);
  setting.server.serve(thread_, protocol, peer_.request(private_data));
}

bool RdmaWire::progress() {
  if (peer_.close_reason == "remote access error") {
    violation("the target touched memory that its host had taken back, or never offered");
  }
  if (!peer_.connected() || (outgoing_.empty() && peer_.waiting_operations() == 0)) return false;
  for (uint32_t left = world_.below(4); left > 0 && !outgoing_.empty(); --left) {
    peer_.send(outgoing_.front());
    outgoing_.pop_front();
  }
  peer_.let_through(world_.pick({0, 1, 2, 16, 200}));
  return true;
}

}  // namespace rdmatgt::sim
