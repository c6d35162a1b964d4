// CDBs and parameter lists. Each frame is a byte that picks the session and the LUN, a CDB of 16
// bytes, and the data to send.

#include <algorithm>
#include <list>

#include "tests/fuzz/bench.h"
#include "tests/fuzz/entry.h"

namespace rdmatgt::fuzz {
namespace {

constexpr size_t kHeadBytes = 17;

class Task final : public scsi::Task {
 public:
  Task(scsi::Session& session, Bytes frame)
      : session_(session), data_(frame.begin() + kHeadBytes, frame.end()) {
    lun = uint64_t{frame[0] & 3U} << 48;
    attribute = static_cast<scsi::Attribute>(frame[0] >> 6);
    std::ranges::copy(frame.subspan(1, cdb.size()), cdb.begin());
    out_bytes = data_.size();
    in_bytes = !data_.empty() ? 0 : (frame[0] & 0x20) != 0 ? 100 : scsi::kTransferBytesMax;
  }

  void fetch(uint32_t end_bytes) override {
    CHECK(end_bytes <= out_bytes);
    std::copy_n(data_.begin(), end_bytes, buffer.first(end_bytes).begin());
    fetched(scsi::sense::kNone);
  }

  void respond() override {
    CHECK(reply_bytes <= in_bytes && reply_bytes <= buffer.capacity());
    session_.finish(*this);
  }

 private:
  scsi::Session& session_;
  ByteVector data_;
};

class Initiator final : private scsi::Link {
 public:
  Initiator(sim::Server& server, access::Admission admission)
      : session(server.roster(0).worker(), std::move(admission.nexus), std::move(admission.grant),
                *this) {
    session.open(scsi::Session::Opening::kJoin).detach();
  }

  scsi::Session session;

 private:
  void disconnect(const std::string&) override { CHECK(false); }
};

std::vector<access::Login> logins(const access::Exports& exports) {
  using enum config::Protocol;
  const std::string iqn(sim::kTargetIqn);
  const std::string id = fmt::format("{0:016x}{0:016x}", sim::kTargetSrpId);
  const auto& portals = exports.portals();
  return {{kSrp, portals[0].name(), {}, fmt::format("{:032x}", sim::guid_of(0)), "", id},
          {kIser, portals[1].name(), {}, sim::iqn_of(0), "000000000001", iqn},
          {kIscsi, portals[2].name(), {}, sim::iqn_of(0), "000000000001", iqn}};
}

}  // namespace

void test(Bytes input) {
  Bench bench;
  const access::Exports& exports = bench.server().exports();
  std::deque<Initiator> initiators;
  for (const access::Login& login : logins(exports)) {
    initiators.emplace_back(bench.server(), exports.admit(login).value());
  }
  std::list<Task> tasks;
  while (const auto frame = Frame::take(input)) {
    if (frame->bytes.size() < kHeadBytes) continue;
    bench.before(*frame);
    scsi::Session& session = initiators[(frame->bytes[0] >> 2 & 3) % initiators.size()].session;
    session.submit(tasks.emplace_back(session, frame->bytes));
    bench.after(*frame);
  }
  bench.finish();
  // Whatever hosts can make the unit store, the next daemon must be able to read.
  for (const scsi::LunGrant& lun : initiators[0].session.grant().luns) {
    const scsi::HostState state = lun.unit->host_state();
    CHECK(scsi::HostState::parse({state.serialize()}) == state);
  }
}

}  // namespace rdmatgt::fuzz
