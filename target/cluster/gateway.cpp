#include "target/cluster/gateway.h"

#include <unistd.h>

#include <algorithm>
#include <charconv>
#include <thread>

// What the rest of the daemon asks of a gateway. Its own thread's work is in gateway_keeper.cpp.
namespace rdmatgt::cluster {
namespace {

using namespace std::chrono_literals;

// Long enough to be expelled and come back, before hosts are sent to another gateway.
constexpr Duration kCutOffAfter = 5s;
constexpr Duration kTroubleAfter = 1s;

std::string host_name() {
  std::array<char, HOST_NAME_MAX + 1> name{};
  ::gethostname(name.data(), HOST_NAME_MAX);
  return name.data();
}

class AbsentGateway final : public scsi::Sharing {
  uint16_t gateway() const override { return 0; }
  Standing standing(bool) const override { return Standing::kCutOff; }
  std::vector<scsi::TargetPort> other_ports() const override { return {}; }
  Async<bool> change(Executor&, const Edit&) override { co_return false; }
};

}  // namespace

std::shared_ptr<scsi::Sharing> absent_gateway() { return std::make_shared<AbsentGateway>(); }

Result<std::shared_ptr<Gateway>> Gateway::open(Options options, EventSink& events) {
  auto client = open_image(options.address);
  auto facts = client.and_then([](const auto& opened) { return opened->facts(); });
  if (!facts) return pass_on(facts);
  auto ledger = edit_ledger(**client, [&](Ledger& next) {
    if (next.revision == 0) next.identity = options.identity;
    return next.enrol(options.id, host_name());
  });
  if (!ledger) return pass_on(ledger);
  options.identity = ledger->identity;
  return std::shared_ptr<Gateway>(new Gateway(std::move(options), std::move(*client),
                                              std::move(*facts), std::move(*ledger), events));
}

Gateway::Gateway(Options options, std::shared_ptr<Client> client, ImageFacts image, Ledger ledger,
                 EventSink& events)
    : options_(std::move(options)),
      image_(std::move(image)),
      number_(ledger.find(options_.id)->number),
      events_(events),
      client_(std::move(client)),
      ledger_(std::move(ledger)) {}

Gateway::~Gateway() {
  // Only if it never served. Closing can wait for the cluster.
  if (client_) pool_.start([client = std::move(client_)] {});
}

void Gateway::serve(const std::shared_ptr<scsi::Unit>& unit, Interrupter interrupt) {
  if (interrupter_) return;
  unit_ = unit;
  interrupter_ = std::move(interrupt);
  left_ = false;
  std::thread([self = shared_from_this()] { self->keep(); }).detach();
}

void Gateway::leave() {
  leaving_ = true;
  wake_keeper();
}

void Gateway::set_ports(std::vector<scsi::TargetPort> ports) {
  const std::lock_guard lock(mutex_);
  ports_ = std::move(ports);
}

void Gateway::note_pulse(Instant at, Instant settled) {
  settled_ = settled;
  pulse_ = at;
}

void Gateway::wake_keeper() {
  const std::lock_guard lock(mutex_);
  is_woken_ = true;
  woken_.notify_one();
}

Ledger Gateway::ledger() const {
  const std::lock_guard lock(mutex_);
  return ledger_;
}

std::string Gateway::trouble() const {
  const Instant now = Clock::now();
  if (now < writes_until_.load() + kTroubleAfter) return "";
  const std::lock_guard lock(mutex_);
  return trouble_.empty() ? "its Ceph cluster does not answer" : trouble_;
}

std::shared_ptr<Client> Gateway::client() const {
  const std::lock_guard lock(mutex_);
  return client_;
}

// The client comes first: after a stall between the two steps it is the old, blocklisted one.
std::shared_ptr<Client> Gateway::client_for_io(bool for_writing) const {
  std::shared_ptr<Client> current = client();
  return standing(for_writing) == Standing::kServing ? current : nullptr;
}

scsi::Sharing::Standing Gateway::standing(bool for_writing) const {
  // Not the loop's time, which a stall within one pass would leave behind.
  const Instant now = Clock::now();
  const Instant end = std::min(reads_until_.load(), pulse_.load() + kLease);
  if (now >= end)
    return has_peers_ && now - end > kCutOffAfter ? Standing::kCutOff : Standing::kWaiting;
  return for_writing && (paused_ || now >= writes_until_.load()) ? Standing::kWaiting
                                                                 : Standing::kServing;
}

std::vector<scsi::TargetPort> Gateway::other_ports() const {
  std::vector<scsi::TargetPort> ports;
  const std::lock_guard lock(mutex_);
  for (const Member& member : ledger_.members) {
    if (member.number != number_)
      ports.insert(ports.end(), member.ports.begin(), member.ports.end());
  }
  return ports;
}

Async<bool> Gateway::change(Executor& here, const Edit& edit) {
  const std::function<void(Ledger&)> edit_state = [&](Ledger& next) { edit(next.state); };
  const bool agreed = co_await change_ledger(here, edit_state);
  co_return agreed;
}

Async<bool> Gateway::pause(Executor& here) {
  {
    const std::lock_guard lock(mutex_);
    ++pauses_;
  }
  const std::function<void(Ledger&)> ask = [this](Ledger& next) {
    if (Member* self = next.find(options_.id)) self->pausing = true;
  };
  const bool agreed = co_await change_ledger(here, ask);
  co_return agreed;
}

// The keeper tells the others.
void Gateway::resume() {
  {
    const std::lock_guard lock(mutex_);
    --pauses_;
  }
  wake_keeper();
}

Async<bool> Gateway::change_ledger(Executor& here, const std::function<void(Ledger&)>& edit) {
  const std::shared_ptr<Client> connection = client_for_io(false);
  Result<StoredLedger> stored;
  Ledger next;
  bool agreed = connection != nullptr;
  bool replaced = false;
  // The ledger holds only the last notice, so all must have seen it before the next.
  const std::function<void()> read = [&] {
    stored = StoredLedger::read(*connection);
    agreed = stored && await_everyone(*connection, stored->ledger.revision);
  };
  const std::function<void()> write = [&] {
    const Result<bool> outcome = stored->replace(*connection, next);
    replaced = outcome.value_or(false);
    agreed = outcome && (!replaced || await_everyone(*connection, next.revision));
  };
  while (agreed && !replaced) {
    co_await pool_.run(here, read);
    if (!agreed) break;
    next = stored->ledger;
    edit(next);
    if (next == stored->ledger) break;
    co_await pool_.run(here, write);
  }
  co_return agreed;
}

// A peer that does not answer drops out of the ledger when the keeper expels it.
bool Gateway::await_everyone(Client& client, uint64_t revision) {
  for (Duration delay = 1ms; revision > 0 && this->client().get() == &client;
       delay = std::min<Duration>(2 * delay, 100ms)) {
    auto answers = call_roll(client, revision);
    if (!answers) return false;
    const auto is_done = [&](uint64_t instance) {
      return (*answers)[instance].applied >= revision;
    };
    if (is_done(client.instance()) &&
        std::ranges::all_of(ledger().members, [&](const Member& member) {
          return !member.present() || is_done(member.instance);
        })) {
      return true;
    }
    std::this_thread::sleep_for(delay);
  }
  return false;
}

Result<Answers> Gateway::call_roll(Client& client, uint64_t revision) {
  return client.ask(std::to_string(revision)).map([](const auto& texts) {
    Answers answers;
    for (const auto& [instance, text] : texts) {
      if (const auto parsed = Answer::parse(text)) answers[instance] = *parsed;
    }
    return answers;
  });
}

std::string Gateway::answer(std::string_view question) {
  uint64_t revision = 0;
  std::from_chars(question.begin(), question.end(), revision);
  std::unique_lock lock(mutex_);
  const Answer own{seen_, applied_, Clock::now() - settled_.load()};
  lock.unlock();
  if (revision > own.seen) wake_keeper();
  return own.serialize();
}

}  // namespace rdmatgt::cluster
