#pragma once

#include <atomic>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include "base/events.h"
#include "target/scsi/nexus.h"
#include "target/scsi/reservations.h"
#include "target/scsi/sharing.h"
#include "target/scsi/throttle.h"
#include "target/state/record.h"
#include "target/volume/volume.h"

namespace rdmatgt::scsi {

// What hosts have chosen with MODE SELECT.
struct Modes {
  bool write_cache = true;  // It is on only if the configuration allows it too.
  bool write_protect = false;
  bool descriptor_sense = false;
  bool operator==(const Modes&) const = default;
};

// What hosts have told a unit. It is stored, because they do not see a restart of the daemon.
struct HostState {
  static Result<HostState> parse(const state::Record::Loaded& stored);
  std::string serialize() const;
  bool operator==(const HostState&) const = default;

  Reservations reservations;
  Modes modes;
};

// A logical unit: one volume as all sessions on all threads see it. Any thread may call it.
class Unit {
 public:
  struct Identity {
    ByteVector naa;  // 16 bytes, or 8.
    std::string serial;
    uint32_t block_bytes = 512;
  };

  // What the administrator can change while hosts are connected.
  struct Settings {
    std::string name;
    uint64_t size_bytes = 0;  // A partial last block is not served.
    bool write_cache = true;
    bool thin = true;
    bool read_only = false;
    bool offline = false;
    bool operator==(const Settings&) const = default;
  };

  // With a null volume the unit is offline for good; once the store is there, make a new unit.
  // Fails if the record is damaged.
  static Result<std::shared_ptr<Unit>> create(Identity identity, Settings settings,
                                              std::shared_ptr<volume::Volume> volume,
                                              std::shared_ptr<state::Record> record,
                                              EventSink& events);

  // Its state comes through adopt().
  static std::shared_ptr<Unit> create_shared(Identity identity, Settings settings,
                                             std::shared_ptr<volume::Volume> volume,
                                             std::shared_ptr<Sharing> sharing, EventSink& events);

  const Identity& identity() const { return identity_; }
  const std::shared_ptr<volume::Volume>& volume() const { return volume_; }
  Throttle& limit() { return limit_; }
  Settings settings() const;
  // Raises the unit attentions that the change calls for.
  void configure(Settings settings);
  HostState host_state() const;
  // Who holds a RESERVE(6) or RESERVE(10).
  std::optional<NexusId> reserved_by() const;
  // Also true if that is a host of another gateway.
  bool is_reserved() const;
  // For the administrator: drops every registration and reservation.
  Async<Result<>> clear_reservations(Executor& here);

  // Null unless other gateways may serve it too.
  Sharing* sharing() const { return sharing_.get(); }
  // A port's ID or group, or what holds one, as hosts and stored reservations have it.
  uint16_t shown(uint16_t local) const;
  NexusId shown(NexusId nexus) const;
  TargetPort shown(TargetPort port) const;
  // These ports and those of the other gateways, as shown.
  std::vector<TargetPort> all_ports(const std::vector<TargetPort>& local) const;
  // Follows the gateways' state. Fails if that is damaged.
  Result<Interruption> adopt(const SharedState& state);
  // For a gateway that may have missed changes.
  Interruption start_over();
  // Tells the other gateways that a RESERVE has ended with its nexus. False if it could not.
  Async<bool> drop_idle_claim(Executor& here);

  // The rest is for this library. `nexus` is the serial number of a Nexus.

  // All that a command needs to know, for one nexus. It holds until generation() changes.
  struct Snapshot {
    uint64_t generation = 0;
    uint64_t blocks = 0;
    bool ready = false;
    bool thin = false;
    bool read_only = false;
    bool write_cache = true;
    bool write_cache_allowed = true;
    bool write_protect = false;
    bool descriptor_sense = false;
    bool has_attention = false;
    bool reserved_by_other = false;
    bool may_read = true;
    bool may_write = true;
  };
  uint64_t generation() const { return generation_.load(std::memory_order_acquire); }
  Snapshot snapshot(uint64_t nexus) const;

  void attach(uint64_t nexus, const NexusId& id);
  void detach(uint64_t nexus);
  std::vector<NexusId> attached() const;
  void raise_attention(uint64_t nexus, Sense attention);
  std::optional<Sense> take_attention(uint64_t nexus);
  void reset();
  Async<bool> reset_other_gateways(Executor& here);
  Async<Outcome> reserve(Executor& here, uint64_t nexus);
  Outcome release(uint64_t nexus);

  // Lets `edit` change a copy of the host state, stores that, and only then puts it into effect.
  // Changes take turns. `sender` gets no attention for a change of mode. `effects` has the aborts
  // that are left to the caller.
  using Edit = std::function<Outcome(HostState&, ReservationEffects&)>;
  Async<Outcome> change(Executor& here, uint64_t sender, const Edit& edit,
                        ReservationEffects& effects);

 private:
  struct Attachment {
    NexusId id;
    std::vector<Sense> attentions;
  };

  Unit(Identity identity, Settings settings, HostState host_state,
       std::shared_ptr<volume::Volume> volume, std::shared_ptr<state::Record> record,
       std::shared_ptr<Sharing> sharing, EventSink& events);
  Outcome reserve_locally(uint64_t nexus);
  Async<Outcome> reserve_shared(Executor& here, uint64_t nexus);
  Async<Outcome> change_shared(Executor& here, uint64_t sender, const Edit& edit);
  bool has_idle_claim() const;
  // These need the mutex.
  bool is_reserved_elsewhere() const;
  void put_into_effect(HostState state, const ReservationEffects& effects, uint64_t sender);
  static void queue_attention(Attachment& attachment, Sense attention);
  void tell_all(Sense attention, uint64_t except = 0);
  void publish() { generation_.fetch_add(1, std::memory_order_release); }
  std::optional<Outcome> outcome_under_registrations(uint64_t nexus) const;

  const Identity identity_;
  const std::shared_ptr<volume::Volume> volume_;
  const std::shared_ptr<state::Record> record_;
  const std::shared_ptr<Sharing> sharing_;  // In place of the record.
  EventSink& events_;
  std::atomic<uint64_t> generation_ = 1;
  Throttle limit_;
  volume::RangeGate turns_{1};

  mutable std::mutex mutex_;
  Settings settings_;
  HostState host_state_;
  std::map<uint64_t, Attachment> attachments_;
  uint64_t reserver_ = 0;
  bool changing_ = false;
  uint16_t reserved_through_ = 0;
  std::optional<uint64_t> notices_;
};

}  // namespace rdmatgt::scsi
