#include <algorithm>
#include <thread>

#include "target/cluster/gateway.h"

// A gateway's own thread. Only it replaces the client and the copy of the ledger, so it reads
// them without the mutex.
namespace rdmatgt::cluster {
namespace {

using namespace std::chrono_literals;

// Nobody knows how long a stalled machine will sleep. It shortens its own entry once it is back.
constexpr std::chrono::seconds kBanOfStalled = std::chrono::years(10);
constexpr std::chrono::seconds kBanOfClosed = 1h;
constexpr Duration kRejoinDelayMax = 2s;

std::string name_of(const Member& member) {
  return fmt::format("gateway {} ({})", member.number, member.host_name);
}

}  // namespace

void Gateway::keep() {
  for (Duration delay = 100ms; !should_leave(); delay = std::min(2 * delay, kRejoinDelayMax)) {
    Result<Leases> leases = join();
    Result<bool> serving = leases.map([](const auto&) { return false; });
    for (Duration haste = 5ms; serving && !should_leave();) {
      serving = renew(*leases);
      if (!serving) break;
      if (*serving) delay = 50ms;
      haste = *serving ? 5ms : std::min(2 * haste, kRollCallInterval);
      nap(*serving ? kRollCallInterval : haste);
    }
    if (serving) break;
    std::unique_lock lock(mutex_);
    trouble_ = serving.error().message;
    lock.unlock();
    if (leases) report(Severity::kWarning, serving.error().message + "; it connects anew");
    disconnect();
    nap(delay);
  }
  depart();
}

void Gateway::nap(Duration longest) {
  std::unique_lock lock(mutex_);
  woken_.wait_for(lock, longest, [this] { return std::exchange(is_woken_, false); });
}

Result<> Gateway::reconnect() {
  auto opened = open_image(options_.address);
  const auto facts = opened.and_then([](const auto& fresh) { return fresh->facts(); });
  if (!facts) return pass_on(facts);
  if (facts->id != image_.id) return fail("image {} was replaced", options_.address.name());
  const std::lock_guard lock(mutex_);
  client_ = std::move(*opened);
  return {};
}

Result<Leases> Gateway::join() {
  Result<> ready = client_ ? Result<>() : reconnect();
  const auto stored = ready.and_then([this] { return StoredLedger::read(*client_); });
  if (!stored) return pass_on(stored);
  const Member* former = stored->ledger.find(options_.id);
  if (former == nullptr || former->number != number_ ||
      stored->ledger.identity != options_.identity) {
    return fail("the image's ledger was removed or replaced; restart the daemon");
  }
  ready = client_->listen([this](std::string_view question) { return answer(question); });
  if (ready) ready = take_over(*former);
  const auto address = ready.and_then([this] { return client_->network_address(); });
  if (!address) return pass_on(address);

  const auto joined = edit_ledger(*client_, [&](Ledger& next) -> Result<> {
    Member* self = next.find(options_.id);
    if (self == nullptr || (self->present() && self->instance != former->instance)) {
      return fail("another daemon has just joined in this one's place");
    }
    if (self->present()) ++next.expulsions;
    next.mark_absent(*self);
    self->instance = client_->instance();
    self->address = *address;
    const std::lock_guard lock(mutex_);
    self->ports = ports_;
    return {};
  });
  if (!joined) return pass_on(joined);
  if (const auto unit = unit_.lock(); unit && std::exchange(has_served_, true)) {
    interrupt(unit, unit->start_over());
  }
  ready = client_->learn_blocklist().and_then([&] { return adopt(*joined); });
  if (!ready) return pass_on(ready);
  return Leases(client_->instance(), joined->revision);
}

// The connection that this gateway had before is closed, but its last writes may be on their way.
Result<> Gateway::take_over(const Member& former) {
  if (former.present()) {
    const auto answers = call_roll(*client_, 0);
    if (!answers) return pass_on(answers);
    if (answers->contains(former.instance)) {
      return fail(
          "{} has the same gateway ID; if its state directory was copied to this machine, "
          "remove gateway.state from the copy and restart",
          name_of(former));
    }
  }
  return former.address.empty() ? Result<>() : client_->blocklist(former.address, kBanOfClosed);
}

// Says whether it may serve.
Result<bool> Gateway::renew(Leases& leases) {
  const Instant began = Clock::now();
  Result<> done = publish_wishes();
  const auto stored = done.and_then([this] { return StoredLedger::read(*client_); });
  if (!stored) return pass_on(stored);
  const Member* self = stored->ledger.find(options_.id);
  if (self == nullptr) return fail("the image's ledger was removed or replaced");
  if (self->instance != client_->instance()) return fail("this gateway was expelled");
  done = adopt(stored->ledger);
  const auto answers = done.and_then([this] { return call_roll(*client_, ledger_.revision); });
  if (!answers) return pass_on(answers);

  const Leases::Verdict verdict = leases.judge(began, Clock::now(), ledger_, *answers);
  writes_until_ = verdict.writes_until;
  reads_until_ = verdict.reads_until;
  const bool is_fresh = verdict.writes_until >= began + kLease / 2;
  {
    const std::lock_guard lock(mutex_);
    trouble_ = is_fresh || verdict.awaited->id == options_.id
                   ? ""
                   : fmt::format("it waits for {}", name_of(*verdict.awaited));
  }
  if (!verdict.heard_itself) done = client_->listen(nullptr);
  for (const Member& peer : verdict.to_expel) {
    if (done) done = expel(peer);
  }
  return done.map([&] { return is_fresh && verdict.to_expel.empty(); });
}

Result<> Gateway::publish_wishes() {
  const auto grant = [this](Ledger& next) {
    Member* self = next.find(options_.id);
    if (self == nullptr || self->instance != client_->instance()) return Result<>();
    const std::lock_guard lock(mutex_);
    self->ports = ports_;
    self->pausing &= pauses_ > 0;
    return Result<>();
  };
  Ledger wanted = ledger_;
  if (grant(wanted) && wanted == ledger_) return {};
  return edit_ledger(*client_, grant).map([](const Ledger&) {});
}

Result<> Gateway::adopt(const Ledger& ledger) {
  const auto unit = unit_.lock();
  if (!unit || ledger.revision == seen_) return {};
  if (ledger.expulsions != ledger_.expulsions) {
    if (auto learnt = client_->learn_blocklist(); !learnt) return learnt;
  }
  auto interruption = unit->adopt(ledger.state);
  if (!interruption) return fail("the image's ledger is damaged: {}", interruption.error().message);
  interruption->drains_writes = !paused_.exchange(ledger.is_paused()) && ledger.is_paused();
  has_peers_ = std::ranges::any_of(ledger.members, [this](const Member& member) {
    return member.present() && member.number != number_;
  });
  if (!interruption->empty()) interrupt(unit, std::move(*interruption));
  const std::lock_guard lock(mutex_);
  ledger_ = ledger;
  seen_ = ledger.revision;
  if (interruptions_ == 0) applied_ = seen_;
  return {};
}

void Gateway::interrupt(const std::shared_ptr<scsi::Unit>& unit, scsi::Interruption interruption) {
  {
    const std::lock_guard lock(mutex_);
    ++interruptions_;
  }
  interrupter_(unit, std::move(interruption), [self = shared_from_this()] {
    const std::lock_guard lock(self->mutex_);
    if (--self->interruptions_ == 0) self->applied_ = self->seen_;
  });
}

// Those who find it gone from the ledger may rely on the blocklist, so that comes first.
Result<> Gateway::expel(const Member& peer) {
  const auto stored = StoredLedger::read(*client_);
  if (!stored) return pass_on(stored);
  const auto is_still_there = [&](const Ledger& now) {
    const Member* member = now.find(peer.id);
    return member != nullptr && member->instance == peer.instance;
  };
  if (!is_still_there(stored->ledger)) return {};
  if (auto banned = client_->blocklist(peer.address, kBanOfStalled); !banned) return banned;
  report(Severity::kWarning,
         name_of(peer) + " has stalled or died, and was put on Ceph's blocklist");
  const auto edited = edit_ledger(*client_, [&](Ledger& next) {
    if (is_still_there(next)) {
      next.mark_absent(*next.find(peer.id));
      ++next.expulsions;
    }
    return Result<>();
  });
  return edited.map([](const Ledger&) {});
}

void Gateway::disconnect() {
  const Instant now = Clock::now();
  reads_until_ = std::min(now, reads_until_.load());
  writes_until_ = std::min(now, writes_until_.load());
  std::unique_lock lock(mutex_);
  const std::shared_ptr<Client> old = std::exchange(client_, nullptr);
  seen_ = applied_ = 0;
  lock.unlock();
  // It must be closed before its ban is shortened, and by a thread that may wait.
  while (old.use_count() > 1) std::this_thread::sleep_for(10ms);
}

void Gateway::depart() {
  reads_until_ = writes_until_ = Clock::now();
  // If this fails, the others expel it.
  if (client_) {
    [[maybe_unused]] const auto edited = edit_ledger(*client_, [this](Ledger& next) {
      Member* self = next.find(options_.id);
      if (self != nullptr && self->instance == client_->instance()) {
        next.mark_absent(*self);
        self->address.clear();
      }
      return Result<>();
    });
  }
  disconnect();
  left_ = true;
}

void Gateway::report(Severity severity, const std::string& what) {
  const auto unit = unit_.lock();
  const std::string name = unit ? unit->settings().name : options_.address.name();
  events_.report({.severity = severity,
                  .kind = "volume",
                  .message = fmt::format("volume {}: {}", name, what),
                  .volume = name});
}

}  // namespace rdmatgt::cluster
