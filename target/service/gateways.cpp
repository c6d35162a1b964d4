#include "target/service/gateways.h"

#include "config/rbd_path.h"

namespace rdmatgt::service {

using namespace std::chrono_literals;

static_assert(config::kImagePortMax == scsi::kLocalPortMax);

Gateways::Gateways(Executor& here, IoThreads& threads) : here_(here), threads_(threads) {}

Result<> Gateways::check_ports(const ServedVolumes& volumes, const access::Exports& exports) {
  for (const auto& [name, volume] : volumes) {
    if (volume.unit->sharing() == nullptr) continue;
    for (const scsi::TargetPort& port : exports.ports_of(name)) {
      if (std::max(port.relative_id, port.group) <= scsi::kLocalPortMax) continue;
      return fail(
          "volume {0} is on Ceph, so the daemon can have only {1} pairs of target and portal, and "
          "no alua_group above {1}",
          name, scsi::kLocalPortMax);
    }
  }
  return {};
}

void Gateways::follow(const ServedVolumes& volumes, const access::Exports& exports) {
  for (const auto& [name, volume] : volumes) {
    const std::shared_ptr<cluster::Gateway>& gateway = volume.open.gateway;
    if (!gateway) continue;
    std::vector<scsi::TargetPort> ports = exports.ports_of(name);
    for (scsi::TargetPort& port : ports) port = volume.unit->shown(port);
    gateway->set_ports(std::move(ports));
    if (std::ranges::count(served_, gateway, &Served::gateway) > 0) continue;
    served_.push_back({volume.unit, gateway});
    gateway->serve(volume.unit, [this](auto unit, auto interruption, auto done) {
      here_.post([=, this] { interrupt(unit, interruption, done).detach(); });
    });
  }
  if (!served_.empty() && !std::exchange(is_beating_, true)) take_pulse().detach();
}

Async<> Gateways::interrupt(std::shared_ptr<scsi::Unit> unit, scsi::Interruption interruption,
                            std::function<void()> done) {
  const std::function<Async<>(IoThread&)> job = [&](IoThread& thread) {
    return scsi::Session::interrupt(thread.worker, *unit, interruption);
  };
  co_await threads_.on_each(job);
  done();
}

// A lease must not outlast a stalled I/O thread. And what a stalled thread finds on its connections
// may be writes that the hosts have long since repeated elsewhere, so it drops those connections.
Async<> Gateways::take_pulse() {
  last_pulses_.assign(threads_.size(), Clock::now());
  std::vector<std::map<const scsi::Unit*, Instant>> oldest_writes(threads_.size());
  const std::function<Async<>(IoThread&)> job = [&](IoThread& thread) {
    const Instant now = Clock::now();
    if (now - std::exchange(last_pulses_[thread.index], now) >= cluster::kLease) {
      scsi::Session::dismiss_sharers(thread.worker,
                                     "the daemon had stalled, so its commands are stale");
    }
    oldest_writes[thread.index] = scsi::Session::oldest_writes(thread.worker);
    return []() -> Async<> { co_return; }();
  };
  while (!served_.empty()) {
    const Instant began = Clock::now();
    co_await threads_.on_each(job);
    std::erase_if(served_, [](const Served& each) { return each.gateway->has_left(); });
    for (const Served& each : served_) {
      const std::shared_ptr<scsi::Unit> unit = each.unit.lock();
      Instant settled = began;
      for (const auto& writes : oldest_writes) {
        const auto oldest = writes.find(unit.get());
        if (oldest != writes.end()) settled = std::min(settled, oldest->second);
      }
      each.gateway->note_pulse(began, settled);
      if (unit) drop_idle_claim(unit, each.is_dropping_claim).detach();
    }
    co_await here_.sleep(cluster::kRollCallInterval / 2);
  }
  is_beating_ = false;
}

Async<> Gateways::drop_idle_claim(std::shared_ptr<scsi::Unit> unit, std::shared_ptr<bool> running) {
  if (std::exchange(*running, true)) co_return;
  co_await unit->drop_idle_claim(here_);
  *running = false;
}

Async<> Gateways::leave() {
  for (const Served& each : served_) each.gateway->leave();
  const auto has_left = [](const Served& each) { return each.gateway->has_left(); };
  for (const Instant end = here_.now() + 2s;
       !std::ranges::all_of(served_, has_left) && here_.now() < end;) {
    co_await here_.sleep(10ms);
  }
}

}  // namespace rdmatgt::service
