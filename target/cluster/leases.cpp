#include "target/cluster/leases.h"

#include <algorithm>
#include <sstream>

namespace rdmatgt::cluster {
namespace {

using std::chrono::milliseconds;

// A roll call that took longer was held up by the cluster or by this gateway, not by a peer.
constexpr Duration kRollCallMax = milliseconds(1500);

}  // namespace

std::optional<Answer> Answer::parse(const std::string& text) {
  Answer answer;
  uint32_t unsettled_ms = 0;
  if (!(std::istringstream(text) >> answer.seen >> answer.applied >> unsettled_ms)) return {};
  answer.unsettled = milliseconds(unsettled_ms);
  return answer;
}

std::string Answer::serialize() const {
  const int64_t unsettled_ms = std::chrono::ceil<milliseconds>(unsettled).count();
  return fmt::format("{} {} {}", seen, applied, std::clamp<int64_t>(unsettled_ms, 0, UINT32_MAX));
}

Leases::Verdict Leases::judge(Instant began, Instant ended, const Ledger& ledger,
                              const Answers& answers) {
  const auto own = answers.find(instance_);
  Verdict verdict{Instant::max(), Instant::max(), nullptr, {}, own != answers.end()};
  // Only a gateway that is in good order itself holds anything against others.
  const bool is_sound = verdict.heard_itself && own->second.unsettled < kLease;
  const Duration step = std::min(ended - (last_revision_ > 0 ? last_ended_ : began), kRollCallMax);

  std::map<uint64_t, Peer> peers;
  for (const Member& member : ledger.members) {
    if (!member.present()) continue;
    // One that has joined since the last roll call had no writes then.
    Peer& peer = peers[member.instance] =
        peers_.try_emplace(member.instance, Peer{last_began_, last_began_}).first->second;
    const auto found = answers.find(member.instance);
    const Answer* answer = found == answers.end() ? nullptr : &found->second;
    const bool is_self = member.instance == instance_;
    // Until a peer knows of this gateway, it would not wait for it.
    if (answer != nullptr && (is_self ? answer->applied : answer->seen) >= joined_revision_) {
      peer.heard = began;
      peer.settled = is_self ? began : std::max(peer.settled, began - answer->unsettled);
    }
    verdict.reads_until = std::min(verdict.reads_until, peer.heard + kLease);
    if (peer.settled + kLease < verdict.writes_until) {
      verdict.writes_until = peer.settled + kLease;
      verdict.awaited = &member;
    }
    if (is_self) continue;

    const bool lags =
        answer != nullptr && (answer->seen < last_revision_ || answer->unsettled >= kLease);
    peer.silence = answer == nullptr && verdict.heard_itself ? peer.silence + step : Duration();
    peer.lag = lags && is_sound ? peer.lag + step : Duration();
    if (peer.silence >= kSilenceMax || peer.lag >= kLagMax) verdict.to_expel.push_back(member);
  }
  peers_ = std::move(peers);
  last_began_ = began;
  last_ended_ = ended;
  last_revision_ = ledger.revision;
  return verdict;
}

}  // namespace rdmatgt::cluster
