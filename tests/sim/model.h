#pragma once

#include <array>
#include <map>
#include <memory>

#include "tests/sim/disk.h"
#include "tests/sim/request.h"
#include "tests/sim/server.h"

namespace rdmatgt::sim {

constexpr size_t kPortsMax = 5;

// The product's promises. It sees only what hosts send and get and what reaches the disks, and
// calls violation() as soon as the two cannot be squared.
class Model {
 public:
  Model(World& world, Server::Backings backings);

  uint32_t next_tag() { return ++last_tag_; }
  const Disk& disk(size_t volume) const { return *volumes_[volume].disk; }

  void on_sent(const std::shared_ptr<Request>& request);
  void on_answer(const Request& request, const Answer& answer);
  // The host has been told that the request is over, so it must write nothing from now on.
  void seal(uint32_t tag);
  // A login that replaces the port's sessions has been answered. It was sent at `begun`.
  void on_login(size_t port, size_t host, Tick begun);

  // Between these two, either table may hold.
  void begin_reconfiguring(const AccessTable& next);
  void end_reconfiguring();
  const AccessTable& access() const { return next_access_; }

  void on_crash(bool power_cut);

 private:
  struct Volume {
    Disk* disk = nullptr;
    bool write_cache = true;
    // By sector, the last version whose write has been answered.
    std::vector<size_t> answered = std::vector<size_t>(kSectors);
    Tick reset = 0;  // When the last reset that has been answered was sent.
  };
  // Of the first volume, which is the only one that gets reserved.
  struct Fence {
    bool holds = false;
    Tick last_registering = 0;  // When a registration of this port could last take effect.
  };

  void on_landing(size_t volume, uint32_t lba, Stamp stamp, Tick begun) const;
  bool could_write(const Request& request, uint32_t lba, Stamp stamp) const;
  bool has_held(size_t volume, uint32_t lba, Stamp stamp, Tick since) const;
  bool had_access(size_t host, size_t volume, Tick since) const;
  void check_change(const Request& request);
  void check_read(const Request& request, Bytes data) const;
  void check_durable(const Request& request, uint32_t lba, size_t version) const;
  void raise_fence(const Request& preempt);

  World& world_;
  std::array<Volume, kVolumes> volumes_;
  uint32_t last_tag_ = 0;
  std::map<uint32_t, std::shared_ptr<Request>> unsealed_;

  AccessTable access_ = kFullAccess;
  AccessTable next_access_ = kFullAccess;
  std::array<std::array<Tick, kVolumes>, kStranger + 1> access_lost_{};

  Tick reserved_ = 0;       // When the reservation was granted, if it holds.
  bool forgetful_ = false;  // A registration without APTPL has been sent.
  std::array<Fence, kPortsMax> fences_;
};

}  // namespace rdmatgt::sim
