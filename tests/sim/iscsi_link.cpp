#include <algorithm>
#include <map>

#include "target/iscsi/core/limits.h"
#include "target/iscsi/core/tasks.h"
#include "target/iscsi/iser/wire.h"
#include "tests/sim/link.h"
#include "tests/sim/tcp_wire.h"

namespace rdmatgt::sim {
namespace {

using iscsi::kHeaderBytes;
using iscsi::kNoTag;
using iscsi::Opcode;
using iscsi::Reply;
using Pdu = iscsi::Request;
namespace flag = iscsi::flag;

Pdu make_pdu(Opcode opcode, bool immediate, uint32_t tag) {
  Pdu pdu{.opcode_byte = static_cast<uint8_t>(opcode), .flags = flag::kFinal};
  if (immediate) pdu.opcode_byte |= flag::kImmediate;
  pdu.task_tag = tag;
  return pdu;
}

// What iSCSI over TCP and iSER have in common.
class IscsiLink : public Link {
 public:
  explicit IscsiLink(const Setting& setting)
      : world_(setting.world),
        // So that the numbers wrap.
        cmd_sn_(UINT32_MAX - world_.below(20)),
        first_burst_bytes_(world_.pick({512, 4096, 8192})),
        immediate_data_(!world_.one_in(3)) {}

  bool has_room() const override { return static_cast<int32_t>(max_cmd_sn_ - cmd_sn_) >= 0; }
  bool has_full_allowance() const override {
    return max_cmd_sn_ - cmd_sn_ + 1 == iscsi::kWindowCommands;
  }

  void send(const std::shared_ptr<Request>& request) override {
    Pdu pdu = make_pdu(request->is_management() ? Opcode::kManage : Opcode::kCommand,
                       request->is_management(), request->tag);
    pdu.lun = request->lun << 48;
    pdu.cmd_sn = cmd_sn_;
    if (request->is_management()) return send_management(pdu, *request);
    ++cmd_sn_;
    const Bytes data = request->data_out;
    pdu.flags |= request->attribute == scsi::Attribute::kOrdered       ? 2
                 : request->attribute == scsi::Attribute::kHeadOfQueue ? 3
                                                                       : 1;
    pdu.flags |= !data.empty() ? flag::kWrite : request->in_bytes > 0 ? flag::kRead : 0;
    pdu.argument = data.size() + request->in_bytes;
    pdu.tail = request->cdb;
    const size_t unasked = std::min<size_t>(data.size(), first_burst_bytes_);
    const size_t immediate = !immediate_data_ ? 0 : world_.one_in(4) ? unasked / 2 : unasked;
    send_command(pdu, request, immediate);
  }

  void log_out() override {
    Pdu pdu = make_pdu(Opcode::kLogout, true, 0);
    pdu.cmd_sn = cmd_sn_;
    transmit(pdu, {});
  }

 protected:
  virtual void transmit(Pdu pdu, Bytes data) = 0;
  virtual void send_command(Pdu pdu, const std::shared_ptr<Request>& request,
                            size_t immediate_bytes) = 0;
  // The buffer into which that command has read.
  virtual ByteVector data_of(uint32_t tag) = 0;

  // `keys` are divided by spaces.
  void log_in(const Setting& setting, std::string_view keys) {
    std::string text = fmt::format(
        "InitiatorName={} TargetName={} FirstBurstLength={} ImmediateData={} {} ",
        iqn_of(setting.host), kTargetIqn, first_burst_bytes_, immediate_data_ ? "Yes" : "No", keys);
    std::ranges::replace(text, ' ', '\0');
    Pdu pdu = make_pdu(Opcode::kLogin, true, 0);
    pdu.flags = 0x87;  // From the operational stage to the full feature phase.
    pdu.lun = (setting.port + 1) << 16;
    pdu.cmd_sn = cmd_sn_;
    transmit(pdu, text_bytes(text));
  }

  void receive(const Reply& reply, Bytes data) {
    const uint32_t tag = reply.task_tag.value();
    if (logged_in && static_cast<int32_t>(reply.max_cmd_sn.value() - max_cmd_sn_) < 0) {
      violation("the target took back a part of the command window");
    }
    max_cmd_sn_ = reply.max_cmd_sn.value();
    if (reply.opcode == Opcode::kLoginReply) {
      refused_ = reply.data_sn.value() != 0;
      logged_in = !refused_;
    } else if (reply.opcode == Opcode::kReject) {
      violation("the target rejected a PDU");
    } else if (reply.opcode == Opcode::kNopIn) {
      transmit(make_pdu(Opcode::kNopOut, true, kNoTag), {});
    } else if (reply.opcode == Opcode::kManageReply) {
      answers.push_back({tag, reply.response == 0});
    } else if (reply.opcode == Opcode::kStatus) {
      finish(reply, sense_in(data.subspan(std::min<size_t>(data.size(), 2))));
    } else if (reply.opcode == Opcode::kDataIn && (reply.flags & flag::kHasStatus) != 0) {
      finish(reply, {});
    }
  }

  World& world() const { return world_; }
  uint32_t first_burst_bytes() const { return first_burst_bytes_; }
  bool refused() const { return refused_; }

 private:
  void send_management(Pdu pdu, const Request& request) {
    using enum iscsi::ManageFunction;
    const bool one = request.kind == Request::Kind::kAbortTask;
    const auto function = one                                        ? kAbortTask
                          : request.kind == Request::Kind::kLunReset ? kLunReset
                                                                     : kAbortTaskSet;
    pdu.flags |= static_cast<uint8_t>(function);
    pdu.argument = one ? request.victim : kNoTag;
    transmit(pdu, {});
  }

  void finish(const Reply& reply, scsi::Sense sense) {
    const uint32_t tag = reply.task_tag.value();
    Answer& answer = answers.emplace_back(Answer{tag, reply.status == 0, sense, data_of(tag)});
    if (!answer.data.empty() && (reply.flags & flag::kUnderflow) != 0) {
      drop_residual(answer, reply.count.value());
    }
  }

  World& world_;
  uint32_t cmd_sn_;
  uint32_t max_cmd_sn_ = 0;
  const uint32_t first_burst_bytes_;
  const bool immediate_data_;
  bool refused_ = false;
};

class TcpLink final : public IscsiLink {
 public:
  explicit TcpLink(const Setting& setting)
      : IscsiLink(setting),
        unsolicited_data_(world().one_in(2)),
        segment_bytes_(world().pick({1024, 8192, 65536})) {
    setting.server.serve(world().below(world().threads().size()), wire_.connect());
    log_in(setting, fmt::format("InitialR2T={} MaxBurstLength={} MaxRecvDataSegmentLength={}",
                                unsolicited_data_ ? "No" : "Yes", world().pick({8192, 262144}),
                                segment_bytes_));
  }

  bool progress() override {
    const uint32_t receive_bytes = world().pick({0, 30, 700, 100'000, 100'000});
    bool moved = wire_.progress(receive_bytes, world().pick({0, 30, 700, 100'000, 100'000}));
    if (!bursts_.empty()) {
      if (world().one_in(2)) send_data_out();
      moved = true;
    }
    while (answers.empty() && take_pdu()) moved = true;
    return moved;
  }

  void forget(uint32_t tag) override {
    sent_.erase(tag);
    std::erase_if(bursts_, [tag](const Burst& burst) { return burst.tag == tag; });
  }
  void cut() override { wire_.cut(); }
  bool ended() const override { return refused() || released(); }
  bool released() const override { return !wire_.stream_exists(); }

 private:
  struct Sent {
    std::shared_ptr<Request> request;
    ByteVector data_in;
  };
  // Data-Out PDUs that are owed. Other PDUs may overtake them.
  struct Burst {
    uint32_t tag;
    uint32_t transfer_tag;
    size_t offset;
    size_t end;
    uint32_t data_sn = 0;
  };

  void transmit(Pdu pdu, Bytes data) override {
    pdu.data_bytes = data.size();
    wire_.send(wire_bytes(pdu));
    wire_.send(data);
    wire_.send(ByteVector(-data.size() & 3));
  }

  void send_command(Pdu pdu, const std::shared_ptr<Request>& request,
                    size_t immediate_bytes) override {
    sent_[request->tag] = {request, ByteVector(request->in_bytes)};
    const size_t unasked = std::min<size_t>(request->data_out.size(), first_burst_bytes());
    if (unsolicited_data_ && immediate_bytes < unasked) {
      pdu.flags &= ~flag::kFinal;
      bursts_.push_back({request->tag, kNoTag, immediate_bytes, unasked});
    }
    transmit(pdu, Bytes(request->data_out).first(immediate_bytes));
  }

  void send_data_out() {
    Burst& burst = bursts_.front();
    const size_t bytes = std::min<size_t>(burst.end - burst.offset, segment_bytes_);
    Pdu pdu = make_pdu(Opcode::kDataOut, false, burst.tag);
    pdu.argument = burst.transfer_tag;
    store_be<4>(pdu.tail, 4, burst.data_sn++);
    store_be<4>(pdu.tail, 8, burst.offset);
    const Bytes data = Bytes(sent_.at(burst.tag).request->data_out).subspan(burst.offset, bytes);
    burst.offset += bytes;
    if (burst.offset < burst.end) {
      pdu.flags = 0;
    } else {
      bursts_.pop_front();
    }
    transmit(pdu, data);
  }

  bool take_pdu() {
    ByteVector& incoming = wire_.incoming;
    const auto reply = read_wire<Reply>(incoming);
    if (!reply) return false;
    const size_t end = kHeaderBytes + round_up(reply->data_bytes.value(), 4);
    if (incoming.size() < end) return false;
    const Bytes data = Bytes(incoming).subspan(kHeaderBytes, reply->data_bytes.value());
    if (reply->opcode == Opcode::kDataIn || reply->opcode == Opcode::kReadyToTransfer) {
      take_transfer(*reply, data);
    }
    receive(*reply, data);
    incoming.erase(incoming.begin(), incoming.begin() + static_cast<ptrdiff_t>(end));
    return true;
  }

  void take_transfer(const Reply& reply, Bytes data) {
    const uint32_t tag = reply.task_tag.value();
    const auto found = sent_.find(tag);
    if (found == sent_.end()) violation(fmt::format("request {} is over, but moves data", tag));
    auto& [request, data_in] = found->second;
    const size_t offset = reply.offset.value();
    const bool asks = reply.opcode == Opcode::kReadyToTransfer;
    const size_t end = offset + (asks ? reply.count.value() : data.size());
    if (end > (asks ? request->data_out : data_in).size() || data.size() > segment_bytes_) {
      violation(fmt::format("request {} moves more data than was agreed", tag));
    }
    if (asks) return bursts_.push_back({tag, reply.transfer_tag.value(), offset, end});
    std::ranges::copy(data, data_in.data() + offset);
  }

  ByteVector data_of(uint32_t tag) override {
    const auto found = sent_.find(tag);
    return found == sent_.end() ? ByteVector() : std::move(found->second.data_in);
  }

  TcpWire wire_;
  const bool unsolicited_data_;
  const uint32_t segment_bytes_;
  std::map<uint32_t, Sent> sent_;
  std::deque<Burst> bursts_;
};

class IserLink final : public IscsiLink {
 public:
  using Header = iscsi::iser::Header;

  explicit IserLink(const Setting& setting)
      : IscsiLink(setting),
        // With remote invalidation, or without.
        wire_(setting, config::Protocol::kIser, ByteVector(1, world().pick({0x80, 0xc0}))) {
    log_in(setting, "RDMAExtensions=Yes InitialR2T=No");
  }

  bool progress() override {
    const bool moved = wire_.progress();
    if (wire_.peer().inbox.empty()) return moved;
    const ByteVector message = wire_.peer().take().bytes;
    receive(read_wire<Reply>(message, sizeof(Header)).value(),
            Bytes(message).subspan(sizeof(Header) + kHeaderBytes));
    return true;
  }

  void forget(uint32_t tag) override {
    if (const auto entry = sent_.extract(tag)) wire_.peer().memory(entry.mapped().memory) = {};
  }
  void cut() override { wire_.peer().disconnect(); }
  bool ended() const override { return refused() || wire_.ended(); }
  bool released() const override { return wire_.released(); }

 private:
  struct Sent {
    cm::RemoteMemory memory;
    bool reads = false;
  };

  void transmit(Pdu pdu, Bytes data) override { post({.flags = Header::kControl}, pdu, data); }

  void post(const Header& header, Pdu pdu, Bytes data) {
    pdu.data_bytes = data.size();
    wire_.send(joined(joined(wire_bytes(header), wire_bytes(pdu)), data));
  }

  void send_command(Pdu pdu, const std::shared_ptr<Request>& request,
                    size_t immediate_bytes) override {
    Header header{.flags = Header::kControl};
    if (request->in_bytes > 0) {
      const cm::RemoteMemory memory = wire_.peer().expose(ByteVector(request->in_bytes));
      sent_[request->tag] = {memory, true};
      header.flags |= Header::kReadKeyValid;
      header.read_key = memory.key;
      header.read_address = memory.address;
    } else if (immediate_bytes < request->data_out.size()) {
      const cm::RemoteMemory memory = wire_.peer().expose(request->data_out);
      sent_[request->tag] = {memory, false};
      header.flags |= Header::kWriteKeyValid;
      header.write_key = memory.key;
      header.write_address = memory.address + immediate_bytes;
    }
    post(header, pdu, Bytes(request->data_out).first(immediate_bytes));
  }

  ByteVector data_of(uint32_t tag) override {
    const auto found = sent_.find(tag);
    const bool reads = found != sent_.end() && found->second.reads;
    return reads ? wire_.peer().memory(found->second.memory) : ByteVector();
  }

  RdmaWire wire_;
  std::map<uint32_t, Sent> sent_;
};

}  // namespace

std::unique_ptr<Link> make_iser_link(const Link::Setting& setting) {
  return std::make_unique<IserLink>(setting);
}

std::unique_ptr<Link> make_tcp_link(const Link::Setting& setting) {
  return std::make_unique<TcpLink>(setting);
}

}  // namespace rdmatgt::sim
