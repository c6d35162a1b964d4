#pragma once

#include <map>
#include <memory>
#include <vector>

#include "tests/sim/link.h"
#include "tests/sim/model.h"

namespace rdmatgt::sim {

// What all the hosts of one run tend to do.
struct Habits {
  uint32_t sectors = kSectors;  // Fewer make for more overlaps.
  uint32_t blocks_max = 8;
  uint32_t depth = 8;
  uint32_t ordered_odds = 0;
  bool fencing = false;  // Port 0 reserves the first volume, and preempts the other ports.
  bool aptpl = false;
  size_t ports = 1;
};

// One initiator port of a host: its logins, its commands and its error recovery.
class Port {
 public:
  Port(World& world, Model& model, const Habits& habits, size_t index, size_t host);

  // Logs in, or sends a command.
  void act(Server& server);
  void send_management();
  // Gives up its connections, whether or not the target gets to know.
  void walk_away();
  // False if nothing waits to move.
  bool progress();

  void log_in(Server& server);
  bool logged_in() const { return !links_.empty() && links_[0]->logged_in; }
  void send_read(size_t volume);
  bool last_answer_was_good() const { return last_answer_was_good_; }
  bool is_stranger() const { return host_ == kStranger; }

  // Its connections end with the daemon.
  void lose_all();
  // The target learns of the connections that were given up silently.
  void cut_abandoned();
  // Empty if it waits for nothing.
  std::string awaited() const;
  bool has_full_allowance() const;

 private:
  struct Outstanding {
    std::shared_ptr<Request> request;
    Link* link = nullptr;
  };
  struct Abandoned {
    std::unique_ptr<Link> link;
    bool cut = false;
  };

  Request draw_command();
  void draw_reservation(Request& request);
  Link* draw_link();
  void send(Link& link, Request request);
  void take_answer(Link& link, const Answer& answer);
  void end_victims(Link& link, const Request& function);
  void forget(uint32_t tag);
  void abandon_links(bool cut);

  World& world_;
  Model& model_;
  const Habits& habits_;
  const size_t index_;
  const size_t host_;
  const config::Protocol protocol_;
  std::vector<std::unique_ptr<Link>> links_;  // More than one only for SRP.
  std::vector<Abandoned> abandoned_;
  std::map<uint32_t, Outstanding> outstanding_;
  Tick login_sent_ = 0;
  bool last_answer_was_good_ = false;
};

}  // namespace rdmatgt::sim
