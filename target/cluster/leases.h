#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/executor.h"
#include "target/cluster/ledger.h"

// When a gateway may serve, as plain values with no I/O. Only its own clock is ever read.
namespace rdmatgt::cluster {

constexpr Duration kRollCallInterval = std::chrono::milliseconds(500);
// With the half second that a command may wait, this is under the 5 s after which hosts fail over.
constexpr Duration kLease = std::chrono::seconds(4);
constexpr Duration kSilenceMax = std::chrono::seconds(2);
// A gateway that answers, but whose writes do not end, goes before the hosts' 30 s timeout.
constexpr Duration kLagMax = std::chrono::seconds(15);

// What a gateway says of itself in a roll call.
struct Answer {
  static std::optional<Answer> parse(const std::string& text);
  std::string serialize() const;

  uint64_t seen = 0;     // The revision of the ledger that it follows.
  uint64_t applied = 0;  // The one whose aborts have ended too.
  Duration unsettled{};  // Every write that it began longer ago has ended.
};

using Answers = std::map<uint64_t, Answer>;  // By instance.

// One instance's record of its roll calls.
class Leases {
 public:
  struct Verdict {
    Instant reads_until;
    Instant writes_until;
    const Member* awaited = nullptr;  // The one that limits writes.
    std::vector<Member> to_expel;
    bool heard_itself = false;
  };

  Leases(uint64_t instance, uint64_t joined_revision)
      : instance_(instance), joined_revision_(joined_revision) {}

  // The ledger was read after `began`, and the answers came after that.
  Verdict judge(Instant began, Instant ended, const Ledger& ledger, const Answers& answers);

 private:
  struct Peer {
    Instant heard;
    Instant settled;
    Duration silence{};
    Duration lag{};
  };

  const uint64_t instance_;
  const uint64_t joined_revision_;
  std::map<uint64_t, Peer> peers_;
  Instant last_began_;
  Instant last_ended_;
  uint64_t last_revision_ = 0;
};

}  // namespace rdmatgt::cluster
