#pragma once

#include <atomic>
#include <condition_variable>
#include <memory>
#include <mutex>

#include "base/blocking_pool.h"
#include "target/cluster/leases.h"
#include "target/scsi/unit.h"

namespace rdmatgt::cluster {

// This daemon's part in serving one image. A thread of its own, the keeper, follows the ledger,
// renews the lease, expels peers, and connects anew after this gateway was expelled.
// Any thread may call it.
class Gateway final : public scsi::Sharing, public std::enable_shared_from_this<Gateway> {
 public:
  struct Options {
    Address address;
    std::string id;         // Of this daemon.
    DiskIdentity identity;  // For an image that has none yet.
  };

  // Carries out the interruption on every I/O thread, and then calls `done`. It must not block.
  using Interrupter = std::function<void(std::shared_ptr<scsi::Unit>, scsi::Interruption,
                                         std::function<void()> done)>;

  // It blocks.
  static Result<std::shared_ptr<Gateway>> open(Options options, EventSink& events);
  ~Gateway() override;

  // Joins the other gateways. It leaves them when the unit dies. Later calls do nothing.
  void serve(const std::shared_ptr<scsi::Unit>& unit, Interrupter interrupt);
  // For a unit that has no more tasks.
  void leave();
  bool has_left() const { return left_; }
  // As the unit shows them.
  void set_ports(std::vector<scsi::TargetPort> ports);
  // Every I/O thread has run since `at`, and every write that began before `settled` has ended.
  void note_pulse(Instant at, Instant settled);

  const Address& address() const { return options_.address; }
  const ImageFacts& image() const { return image_; }  // As it was opened.
  const DiskIdentity& identity() const { return options_.identity; }
  Ledger ledger() const;
  // Why it does not serve. Empty if it does, or has only just stopped.
  std::string trouble() const;
  // Null while it has no connection.
  std::shared_ptr<Client> client() const;
  // Null unless it may serve.
  std::shared_ptr<Client> client_for_io(bool for_writing) const;
  // Holds the writes of all gateways, and ends once the earlier ones have. False if it could not.
  Async<bool> pause(Executor& here);
  void resume();

  uint16_t gateway() const override { return number_; }
  Standing standing(bool for_writing) const override;
  std::vector<scsi::TargetPort> other_ports() const override;
  Async<bool> change(Executor& here, const Edit& edit) override;

 private:
  Gateway(Options options, std::shared_ptr<Client> client, ImageFacts image, Ledger ledger,
          EventSink& events);
  Async<bool> change_ledger(Executor& here, const std::function<void(Ledger&)>& edit);
  bool await_everyone(Client& client, uint64_t revision);
  static Result<Answers> call_roll(Client& client, uint64_t revision);
  std::string answer(std::string_view question);
  void wake_keeper();

  // The keeper's.
  void keep();
  Result<Leases> join();
  Result<> reconnect();
  Result<> take_over(const Member& former);
  Result<bool> renew(Leases& leases);
  Result<> publish_wishes();
  Result<> adopt(const Ledger& ledger);
  void interrupt(const std::shared_ptr<scsi::Unit>& unit, scsi::Interruption interruption);
  Result<> expel(const Member& peer);
  void disconnect();
  void depart();
  bool should_leave() const { return leaving_ || unit_.expired(); }
  void nap(Duration longest);
  void report(Severity severity, const std::string& what);

  const Options options_;
  const ImageFacts image_;
  const uint16_t number_;
  EventSink& events_;
  BlockingPool pool_{4};
  std::weak_ptr<scsi::Unit> unit_;
  Interrupter interrupter_;
  std::atomic<bool> leaving_ = false;
  std::atomic<bool> left_ = true;
  bool has_served_ = false;

  std::atomic<Instant> reads_until_ = Clock::now();
  std::atomic<Instant> writes_until_ = Clock::now();
  std::atomic<Instant> pulse_ = Clock::now();
  std::atomic<Instant> settled_ = Clock::now();
  std::atomic<bool> paused_ = false;
  std::atomic<bool> has_peers_ = false;

  mutable std::mutex mutex_;
  std::condition_variable woken_;
  bool is_woken_ = false;
  std::shared_ptr<Client> client_;
  Ledger ledger_;
  uint64_t seen_ = 0;
  uint64_t applied_ = 0;
  unsigned interruptions_ = 0;
  std::vector<scsi::TargetPort> ports_;
  unsigned pauses_ = 0;
  std::string trouble_;
};

// Stands in for the gateway of an image that could not be opened, so that no host can register or
// fence there in the belief that all gateways know of it.
std::shared_ptr<scsi::Sharing> absent_gateway();

}  // namespace rdmatgt::cluster
