#include "target/cluster/ledger.h"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <set>

#include "base/text.h"

// Every later release must read what this writes.
namespace rdmatgt::scsi {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(TargetPort, relative_id, protocol, target_name, group, state)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(SharedState, host_state, notice, notices, reserved_through)

}  // namespace rdmatgt::scsi

namespace rdmatgt::cluster {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(DiskIdentity, wwn, serial, block_bytes)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Member, id, host_name, number, instance, address, pausing, ports)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Ledger, revision, expulsions, identity, shrunk_to_bytes, members,
                                   state)

namespace {

bool is_sound(const Ledger& ledger) {
  const DiskIdentity& disk = ledger.identity;
  std::set<uint16_t> numbers;
  return ledger.revision > 0 && (disk.wwn.size() == 16 || disk.wwn.size() == 32) &&
         from_hex(disk.wwn) && (disk.block_bytes == 512 || disk.block_bytes == 4096) &&
         std::ranges::all_of(ledger.members, [&](const Member& each) {
           return each.number > 0 && each.number <= scsi::kGatewaysMax &&
                  numbers.insert(each.number).second;
         });
}

}  // namespace

Result<Ledger> Ledger::parse(const std::string& text) {
  Ledger ledger;
  if (text.empty()) return ledger;
  try {
    const nlohmann::json root = nlohmann::json::parse(text);
    if (root.at("format") > kFormat) {
      return fail("the image's ledger was written by a newer rdmatgt; upgrade this gateway");
    }
    root.get_to(ledger);
  } catch (const nlohmann::json::exception& problem) {
    return fail("the image's ledger is damaged: {}", problem.what());
  }
  if (!is_sound(ledger)) return fail("the image's ledger is damaged: it has impossible values");
  return ledger;
}

std::string Ledger::serialize() const {
  nlohmann::json root = *this;
  root["format"] = kFormat;
  return root.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

Member* Ledger::find(const std::string& id) {
  return const_cast<Member*>(std::as_const(*this).find(id));
}

const Member* Ledger::find(const std::string& id) const {
  const auto found = std::ranges::find(members, id, &Member::id);
  return found == members.end() ? nullptr : &*found;
}

Result<> Ledger::enrol(const std::string& id, const std::string& host_name) {
  if (find(id) != nullptr) return {};
  if (members.size() >= scsi::kGatewaysMax) {
    const auto oldest = std::ranges::find(members, false, &Member::present);
    if (oldest == members.end()) return fail("the image has {} gateways already", members.size());
    members.erase(oldest);
  }
  uint16_t number = 1;
  while (std::ranges::count(members, number, &Member::number) > 0) ++number;
  members.push_back({id, host_name, number});
  return {};
}

void Ledger::mark_absent(Member& member) {
  member.instance = 0;
  member.pausing = false;
  if (state.reserved_through == member.number) state.reserved_through = 0;
}

bool Ledger::is_paused() const { return std::ranges::any_of(members, &Member::pausing); }

Result<StoredLedger> StoredLedger::read(Client& client) {
  return client.read_ledger().and_then([](const std::string& stored) {
    return Ledger::parse(stored).map([&](const Ledger& read) {
      return StoredLedger{stored, read};
    });
  });
}

Result<bool> StoredLedger::replace(Client& client, Ledger& next) const {
  if (next == ledger) return true;
  next.revision = ledger.revision + 1;
  return client.replace_ledger(text, next.serialize());
}

Result<Ledger> edit_ledger(Client& client, const std::function<Result<>(Ledger&)>& edit) {
  for (;;) {
    const auto stored = StoredLedger::read(client);
    if (!stored) return pass_on(stored);
    Ledger next = stored->ledger;
    const auto replaced = edit(next).and_then([&] { return stored->replace(client, next); });
    if (!replaced) return pass_on(replaced);
    if (*replaced) return next;
  }
}

}  // namespace rdmatgt::cluster
