#pragma once

#include <string>
#include <vector>

#include "target/cluster/client.h"
#include "target/scsi/sharing.h"

namespace rdmatgt::cluster {

struct DiskIdentity {
  std::string wwn;
  std::string serial;
  uint32_t block_bytes = 512;
  bool operator==(const DiskIdentity&) const = default;
};

// A gateway that has served the image. It keeps its number while it is away.
struct Member {
  bool present() const { return instance != 0; }
  bool operator==(const Member&) const = default;

  std::string id;  // From its state directory.
  std::string host_name;
  uint16_t number = 0;
  uint64_t instance = 0;  // Of its Client.
  std::string address;    // Of its last Client, unless that has left in good order.
  bool pausing = false;   // It has asked all to hold their writes.
  std::vector<scsi::TargetPort> ports;
};

// What the gateways of one image agree on. It is only ever replaced whole, by compare-and-swap.
struct Ledger {
  static constexpr unsigned kFormat = 1;

  static Result<Ledger> parse(const std::string& text);  // Empty text has revision 0.
  std::string serialize() const;

  Member* find(const std::string& id);
  const Member* find(const std::string& id) const;
  // Gives a gateway its number, if it has none yet.
  Result<> enrol(const std::string& id, const std::string& host_name);
  // Ends all that lasts only while a gateway is present.
  void mark_absent(Member& member);
  bool is_paused() const;
  bool operator==(const Ledger&) const = default;

  uint64_t revision = 0;
  uint64_t expulsions = 0;
  DiskIdentity identity;
  uint64_t shrunk_to_bytes = 0;  // Tells an administrator's shrinking from an accident.
  std::vector<Member> members;
  scsi::SharedState state;
};

// A ledger, with the text that a replacement must name. These calls block.
struct StoredLedger {
  static Result<StoredLedger> read(Client& client);
  // Gives `next` its revision. False if another gateway was first.
  Result<bool> replace(Client& client, Ledger& next) const;

  std::string text;
  Ledger ledger;
};

// Reads, edits and replaces until no other gateway comes between. It blocks.
Result<Ledger> edit_ledger(Client& client, const std::function<Result<>(Ledger&)>& edit);

}  // namespace rdmatgt::cluster
