#pragma once

#include <gtest/gtest.h>

#include <deque>
#include <list>

#include "target/access/quota.h"
#include "target/iscsi/engine.h"
#include "tests/support/memory_store.h"
#include "tests/unit/iscsi/initiator.h"

namespace rdmatgt::iscsi {

inline const std::string kStore = "iqn.2027-01.test:store";      // For "plain" and "secure".
inline const std::string kPrivate = "iqn.2027-01.test:private";  // For "secure" alone.
inline const std::string kSecret = "the-hosts-secret";
inline const std::string kTargetSecret = "the-targets-secret";

// The keys that begin a login of the host, to a target or, with none, for discovery.
Keys names(const std::string& host, const std::string& target, const Keys& more = {});

// The iSCSI engine on two simulated threads, with one disk in memory. Host "plain" needs no CHAP,
// "secure" does, and "idle" has no LUN.
class Rig : public ::testing::Test {
 protected:
  static constexpr size_t kLoginsMax = 8;

  Rig();
  ~Rig() override;

  // Makes `portals`, `hosts` and `targets` the current configuration.
  void reconfigure();
  TcpInitiator& connect(const char* address = "192.0.2.2", size_t thread = 0);
  IserInitiator& connect_iser(uint8_t flags = 0x80);
  // As host "plain", in one step, and with the first unit attention cleared.
  TcpInitiator& login(const Keys& more = {}, size_t thread = 0, uint64_t isid = 1);
  IserInitiator& login_iser(uint8_t flags = 0x80);
  // The event of that kind has been raised, with these words in it.
  ::testing::AssertionResult reported(const std::string& kind, const std::string& words) const;

  std::vector<config::Portal> portals;
  std::vector<access::Host> hosts;
  std::vector<access::Target> targets;

  testing::ManualThreads threads{2};
  testing::EventList events;
  std::shared_ptr<testing::MemoryStore> store = std::make_shared<testing::MemoryStore>();
  std::array<BufferPool, 2> pools;
  scsi::Core core{events};
  std::shared_ptr<scsi::Unit> unit;
  Shared shared{kLoginsMax};
  std::deque<scsi::Worker> workers;
  std::deque<access::Roster> rosters;
  std::list<TcpInitiator> tcp_initiators;
  std::list<IserInitiator> iser_initiators;
  std::deque<Engine> engines;
};

}  // namespace rdmatgt::iscsi
