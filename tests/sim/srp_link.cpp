#include <algorithm>
#include <map>

#include "target/srp/login.h"
#include "tests/sim/link.h"

namespace rdmatgt::sim {
namespace {

using namespace srp;

constexpr uint16_t kImmediateOffset = 68;
constexpr uint32_t kImmediateBytesMax = 8192;

IpLoginIu login_for(const Link::Setting& setting, bool joins) {
  IpLoginIu login{.formats = Be16(kDirectFormatBit | kIndirectFormatBit),
                  .flags = static_cast<uint8_t>(kImmediateData | (joins ? kAddChannel : 0)),
                  .iu_bytes_max = Be32(kImmediateOffset + kImmediateBytesMax),
                  .immediate_offset = Be16(kImmediateOffset)};
  store_be<8>(login.initiator, 0, setting.port);
  store_be<8>(login.initiator, 8, guid_of(setting.host));
  store_be<8>(login.target, 0, kTargetSrpId);
  store_be<8>(login.target, 8, kTargetSrpId);
  return login;
}

MemoryDescriptor descriptor_of(cm::RemoteMemory memory, size_t offset, size_t bytes) {
  return {Be64(memory.address + offset), Be32(memory.key), Be32(bytes)};
}

class SrpLink final : public Link {
 public:
  SrpLink(const Setting& setting, bool joins)
      : world_(setting.world),
        wire_(setting, config::Protocol::kSrp, wire_bytes(login_for(setting, joins))) {}

  bool progress() override {
    testing::FakePeer& peer = wire_.peer();
    const bool moved = wire_.progress() || !peer.inbox.empty() || logged_in != peer.accepted();
    if (peer.accepted() && !std::exchange(logged_in, true)) {
      credits_ = read_wire<LoginResponseIu>(peer.handshake.reply_data)->credits.value();
    }
    // One at a time, since an answer can make the host take memory back.
    if (!peer.inbox.empty()) receive(peer.take().bytes);
    return moved;
  }

  bool has_room() const override { return credits_ > 0; }

  void send(const std::shared_ptr<Request>& request) override {
    --credits_;
    Sent& sent = sent_[request->tag];
    sent.in_bytes = request->in_bytes;
    wire_.send(request->is_management() ? management_iu(*request) : command_iu(*request, sent));
  }

  void forget(uint32_t tag) override {
    const auto found = sent_.find(tag);
    if (found == sent_.end()) return;
    for (const cm::RemoteMemory region : found->second.regions) wire_.peer().memory(region) = {};
    sent_.erase(found);
  }

  void log_out() override { wire_.send({static_cast<uint8_t>(IuType::kInitiatorLogout)}); }
  void cut() override { wire_.peer().disconnect(); }
  bool ended() const override { return wire_.ended(); }
  bool released() const override { return wire_.released(); }
  bool has_full_allowance() const override { return credits_ == kCredits; }

 private:
  struct Sent {
    uint32_t in_bytes = 0;
    std::vector<cm::RemoteMemory> regions;  // The data, then any table.
  };

  static ByteVector management_iu(const Request& request) {
    const TaskFunction function =
        request.kind == Request::Kind::kAbortTask  ? TaskFunction::kAbortTask
        : request.kind == Request::Kind::kLunReset ? TaskFunction::kLunReset
                                                   : TaskFunction::kAbortTaskSet;
    return joined(wire_bytes(TaskManagementIu{.tag = Be64(request.tag),
                                              .lun = Be64(request.lun << 48),
                                              .function = function,
                                              .victim_tag = Be64(request.victim)}));
  }

  ByteVector command_iu(const Request& request, Sent& sent) {
    CommandIu header{.tag = Be64(request.tag), .lun = Be64(request.lun << 48), .cdb = request.cdb};
    if (request.attribute == scsi::Attribute::kHeadOfQueue) header.attribute = 1;
    if (request.attribute == scsi::Attribute::kOrdered) header.attribute = 2;
    const ByteVector& data = request.data_out;
    ByteVector rest;
    if (request.in_bytes > 0) {
      header.formats = describe(ByteVector(request.in_bytes), sent, header.in_count, rest);
    } else if (!data.empty() && data.size() <= kImmediateBytesMax && world_.one_in(2)) {
      header.formats = static_cast<uint8_t>(BufferFormat::kImmediate) << 4;
      rest.resize(kImmediateOffset - sizeof header);
      store_be<4>(rest, 0, data.size());
      rest = joined(rest, data);
    } else if (!data.empty()) {
      header.formats = describe(data, sent, header.out_count, rest) << 4;
    }
    return joined(wire_bytes(header), rest);
  }

  // Offers the memory whole, or in pieces with their table in the IU or in host memory. Returns
  // the format.
  uint8_t describe(ByteVector contents, Sent& sent, uint8_t& count, ByteVector& descriptor) {
    const size_t bytes = contents.size();
    const auto memory = sent.regions.emplace_back(wire_.peer().expose(std::move(contents)));
    if (world_.one_in(2)) {
      descriptor = joined(wire_bytes(descriptor_of(memory, 0, bytes)));
      return static_cast<uint8_t>(BufferFormat::kDirect);
    }
    const size_t piece = bytes / world_.pick({1, 2, 5, 5, 150}) + 1;
    ByteVector table;
    for (size_t at = 0; at < bytes; at += piece) {
      const MemoryDescriptor entry = descriptor_of(memory, at, std::min(piece, bytes - at));
      std::ranges::copy(wire_bytes(entry), std::back_inserter(table));
    }
    const size_t entries = table.size() / sizeof(MemoryDescriptor);
    count = world_.one_in(2) ? entries : world_.below(entries);
    const auto place = sent.regions.emplace_back(wire_.peer().expose(table));
    descriptor =
        joined(wire_bytes(IndirectDescriptor{descriptor_of(place, 0, table.size()), Be32(bytes)}),
               Bytes(table).first(count * sizeof(MemoryDescriptor)));
    return static_cast<uint8_t>(BufferFormat::kIndirect);
  }

  void receive(Bytes message) {
    credits_ += load_be<4>(message, 4);
    if (credits_ > kCredits) violation("the target returned more credits than it had");
    if (static_cast<IuType>(message[0]) == IuType::kCreditRequest) {
      return wire_.send(joined(wire_bytes(CreditIu{.type = IuType::kCreditResponse})));
    }
    const ResponseIu response = read_wire<ResponseIu>(message).value();
    const Bytes rest = message.subspan(sizeof response);
    Answer& answer = answers.emplace_back(Answer{static_cast<uint32_t>(response.tag.value())});
    if ((response.flags & kHasResponseData) != 0) {
      answer.good = load_be<4>(rest, 0) == 0;
      return;
    }
    answer.good = response.status == 0;
    answer.sense = sense_in(rest);
    const auto sent = sent_.find(answer.tag);
    if (sent == sent_.end() || sent->second.in_bytes == 0) return;
    answer.data = wire_.peer().memory(sent->second.regions[0]);
    if ((response.flags & kInUnderflow) != 0) drop_residual(answer, response.in_residual.value());
  }

  World& world_;
  RdmaWire wire_;
  uint32_t credits_ = 0;
  std::map<uint32_t, Sent> sent_;
};

}  // namespace

std::unique_ptr<Link> make_srp_link(const Link::Setting& setting, bool joins) {
  return std::make_unique<SrpLink>(setting, joins);
}

}  // namespace rdmatgt::sim
