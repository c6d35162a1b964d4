#include "tests/sim/simulation.h"

#include <algorithm>
#include <deque>
#include <optional>

#include "tests/sim/port.h"

namespace rdmatgt::sim {
namespace {

using namespace std::chrono_literals;

constexpr uint32_t kStormSteps = 4000;
// Shorter than the deadlines for peers, so that none of them can cover up a lost wake-up.
constexpr Duration kSettleTimeMax = 10s;
constexpr unsigned kAttentionsMax = 10;

class Simulation {
 public:
  Simulation(uint64_t seed, Tally& tally, bool tracing)
      : world_(seed, tally, tracing), backings_(draw_backings()), model_(world_, backings_) {
    habits_.blocks_max = world_.pick({2, 8, 8, 24, 24, 96});
    habits_.sectors = std::max(habits_.blocks_max, world_.pick({8, 32, kSectors}));
    habits_.depth = world_.pick({2, 8, 32});
    habits_.ordered_odds = world_.pick({0, 0, 20, 3});
    habits_.ports = world_.between(2, kPortsMax);
    habits_.fencing = world_.one_in(3);
    habits_.aptpl = world_.one_in(2);
    for (size_t i = 0; i < habits_.ports; ++i) {
      const size_t host = i >= 3 && world_.one_in(3) ? kStranger : world_.below(kStranger);
      ports_.emplace_back(world_, model_, habits_, i, host);
    }
    start_server();
  }

  uint64_t run() {
    storm();
    calm();
    stop_server();
    return world_.next_random() ^ world_.tick();
  }

 private:
  Server::Backings draw_backings() {
    Server::Backings backings;
    for (size_t i = 0; i < kVolumes; ++i) {
      disks_[i] = std::make_shared<Disk>(world_);
      latches_[i] = std::make_shared<Record>(world_, 0);
      host_states_[i] = std::make_shared<Record>(world_, world_.pick({0, 10}));
      backings[i] = {disks_[i],         latches_[i],
                     host_states_[i],   kSectors * kSectorBytes,
                     !world_.one_in(5), world_.one_in(6) ? 200U : 0U};
    }
    return backings;
  }

  void start_server() {
    server_.emplace(world_.threads(), world_, backings_, model_.access(),
                    world_.pick({8 * kKiB, 64 * kKiB, 64 * kMiB, 64 * kMiB}));
  }

  // Each seed has its own speeds and its own kinds of fault.
  void storm() {
    const uint32_t disk_odds = world_.pick({1, 2, 6});
    const uint32_t wire_odds = world_.pick({1, 1, 3});
    const uint32_t thread_odds = world_.pick({1, 1, 4});
    const uint32_t management_odds = world_.pick({0, 300, 40});
    const uint32_t disconnect_odds = world_.pick({0, 1000, 150});
    const uint32_t reconfigure_odds = world_.pick({0, 0, 300});
    const uint32_t crash_odds = world_.pick({0, 1500});
    const uint32_t pause_odds = world_.pick({0, 0, 500});
    for (uint32_t step = 0; step < kStormSteps; ++step) {
      if (world_.one_in(4)) any_port().act(*server_);
      if (world_.one_in(wire_odds)) any_port().progress();
      if (world_.one_in(thread_odds)) step_thread(world_.below(world_.threads().size()));
      if (world_.one_in(disk_odds)) progress_storage(world_.below(kVolumes));
      if (world_.one_in(10)) world_.move_clock(2ms);
      if (world_.one_in(pause_odds)) world_.move_clock(16s);
      if (world_.one_in(management_odds)) any_port().send_management();
      if (world_.one_in(disconnect_odds)) any_port().walk_away();
      if (world_.one_in(1000)) any_port().cut_abandoned();
      if (world_.one_in(reconfigure_odds)) administer(reconfigure(draw_access()));
      if (world_.one_in(300)) administer(clear_latch(world_.below(kVolumes)));
      if (world_.one_in(crash_odds)) crash(world_.one_in(2));
    }
  }

  void calm() {
    world_.calm = true;
    world_.trace("the calm begins");
    settle();
    administer(reconfigure(kFullAccess));
    settle();
    for (Port& port : ports_) {
      if (!port.is_stranger()) read_everything(port);
    }
    for (size_t i = 0; i < world_.threads().size(); ++i) {
      if (server_->buffers(i).used_bytes() > 0) violation("an idle thread still holds buffers");
    }
  }

  void read_everything(Port& port) {
    if (!port.logged_in()) port.log_in(*server_);
    for (size_t volume = 0; volume < kVolumes; ++volume) {
      unsigned attempts = 0;
      do {
        settle();
        if (!port.logged_in()) violation("all is well again, but a host cannot stay logged in");
        if (++attempts > kAttentionsMax) violation("all is well again, but a host cannot read");
        port.send_read(volume);
        settle();
      } while (!port.last_answer_was_good());
    }
    if (!port.has_full_allowance()) violation("an idle host lacks credits, or part of its window");
  }

  // Runs until everything that was begun has ended.
  void settle() {
    for (Duration waited{};; waited += 100ms) {
      while (progress_everything()) {
      }
      std::string awaited = administrator_busy_ ? "the administrator's request" : "";
      for (const Port& port : ports_) {
        if (awaited.empty()) awaited = port.awaited();
      }
      if (awaited.empty()) return;
      if (waited > kSettleTimeMax) violation("nothing moves, but a wait goes on for " + awaited);
      world_.move_clock(100ms);
    }
  }

  bool progress_everything() {
    bool moved = false;
    for (Port& port : ports_) {
      port.cut_abandoned();
      moved |= port.progress();
    }
    for (size_t i = 0; i < kVolumes; ++i) moved |= progress_storage(i);
    for (size_t i = 0; i < world_.threads().size(); ++i) moved |= step_thread(i);
    return moved;
  }

  Port& any_port() { return ports_[world_.below(ports_.size())]; }

  bool progress_storage(size_t volume) {
    bool moved = disks_[volume]->progress();
    moved |= latches_[volume]->progress();
    return host_states_[volume]->progress() || moved;
  }

  // The pool gives out the buffer that came back last, so this spoils any that is still in use.
  bool step_thread(size_t index) {
    const bool ran = world_.threads()[index].step();
    if (world_.one_in(4)) {
      const Buffer free = server_->buffers(index).acquire(world_.pick({4096, 4096, 8192, 16384}));
      std::ranges::fill(free.first(free.capacity()), kPoisonByte);
    }
    return ran;
  }

  AccessTable draw_access() {
    AccessTable access = kFullAccess;
    for (uint32_t left = world_.below(4); left > 0; --left) {
      const size_t host = world_.below(kStranger);
      const size_t volume = world_.below(kVolumes);
      access[host][volume] = static_cast<Access>(world_.below(2));
    }
    return access;
  }

  // The administrator's requests take turns, as in the daemon: one that comes too soon is dropped.
  static void administer(Async<> request) { std::move(request).detach(); }

  Async<> reconfigure(AccessTable access) {
    if (std::exchange(administrator_busy_, true)) co_return;
    model_.begin_reconfiguring(access);
    world_.trace("reconfiguring");
    co_await server_->reconfigure(access);
    model_.end_reconfiguring();
    world_.count("reconfiguration");
    administrator_busy_ = false;
  }

  Async<> clear_latch(size_t volume) {
    if (!server_->volume(volume).sync_failure()) co_return;
    if (std::exchange(administrator_busy_, true)) co_return;
    const Result<> cleared =
        co_await server_->volume(volume).clear_sync_failure(world_.threads()[0]);
    if (cleared) {
      disks_[volume]->forgive_losses();
      world_.count("sync failure cleared");
    }
    administrator_busy_ = false;
  }

  // A coroutine cannot be killed. So the daemon is cut off from hosts and disks, and then stopped.
  void crash(bool power_cut) {
    world_.count(power_cut ? "power cut" : "kill");
    for (size_t i = 0; i < kVolumes; ++i) {
      // A stated limit: no host has been told of this failure, and the next daemon cannot know.
      if (latches_[i]->loaded().contents.empty() &&
          (disks_[i]->syncing() || latches_[i]->saving())) {
        disks_[i]->forgive_losses();
      }
    }
    for (Port& port : ports_) port.lose_all();
    set_storage_dead(true);
    stop_server();
    set_storage_dead(false);
    for (size_t i = 0; power_cut && i < kVolumes; ++i) {
      disks_[i]->cut_power();
      latches_[i]->cut_power();
      host_states_[i]->cut_power();
    }
    model_.on_crash(power_cut);
    start_server();
  }

  void set_storage_dead(bool dead) {
    for (size_t i = 0; i < kVolumes; ++i) {
      latches_[i]->set_dead(dead);
      host_states_[i]->set_dead(dead);
      disks_[i]->set_dead(dead);
    }
  }

  // It draws no random number, because connections are stopped in the order of their addresses.
  void stop_server() {
    const Async<> stopping = server_->shutdown();
    world_.threads().advance(1s);
    if (!stopping.done() || administrator_busy_) violation("the daemon does not stop");
    server_.reset();
  }

  World world_;
  std::array<std::shared_ptr<Disk>, kVolumes> disks_;
  std::array<std::shared_ptr<Record>, kVolumes> latches_;
  std::array<std::shared_ptr<Record>, kVolumes> host_states_;
  Server::Backings backings_;
  Model model_;
  Habits habits_;
  std::deque<Port> ports_;
  std::optional<Server> server_;
  bool administrator_busy_ = false;
};

}  // namespace

uint64_t simulate(uint64_t seed, Tally& tally, bool tracing) {
  return Simulation(seed, tally, tracing).run();
}

}  // namespace rdmatgt::sim
