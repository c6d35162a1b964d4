#include "tests/sim/port.h"

#include <algorithm>

namespace rdmatgt::sim {
namespace {

using Kind = Request::Kind;

constexpr size_t kChannelsMax = 3;
constexpr ptrdiff_t kFunctionsMax = 4;

}  // namespace

Port::Port(World& world, Model& model, const Habits& habits, size_t index, size_t host)
    : world_(world),
      model_(model),
      habits_(habits),
      index_(index),
      host_(host),
      protocol_(static_cast<config::Protocol>(world.below(3))) {}

void Port::log_in(Server& server) {
  const Link::Setting setting{world_, server, host_, index_};
  const bool joins = !links_.empty();
  if (!joins) login_sent_ = world_.tick();
  world_.trace("port {} of host {} connects by {}", index_, host_, config::to_string(protocol_));
  links_.push_back(protocol_ == config::Protocol::kSrp    ? make_srp_link(setting, joins)
                   : protocol_ == config::Protocol::kIser ? make_iser_link(setting)
                                                          : make_tcp_link(setting));
}

void Port::act(Server& server) {
  if (links_.empty()) {
    if (world_.one_in(is_stranger() ? 20 : 3)) log_in(server);
    return;
  }
  if (!logged_in()) return;
  if (protocol_ == config::Protocol::kSrp && links_.size() < kChannelsMax && world_.one_in(20)) {
    return log_in(server);
  }
  Link* link = draw_link();
  if (link != nullptr && outstanding_.size() < habits_.depth) send(*link, draw_command());
}

Link* Port::draw_link() {
  if (!logged_in()) return nullptr;
  Link& link = *links_[world_.below(links_.size())];
  return link.logged_in && link.has_room() ? &link : nullptr;
}

Request Port::draw_command() {
  using enum Request::Kind;
  constexpr std::array kMix = {kWrite, kWrite, kWrite,  kWrite,     kWrite, kRead,
                               kRead,  kRead,  kFlush,  kWriteSame, kUnmap, kCompareAndWrite,
                               kCopy,  kFlush, kInquiry};
  Request request{.kind = kMix[world_.below(kMix.size())]};
  request.lun = request.volume = world_.below(kVolumes);
  if (habits_.fencing && world_.one_in(index_ == 0 ? 3 : 8)) {
    draw_reservation(request);
    return request;
  }
  request.blocks = request.kind == kCompareAndWrite ? 1 : world_.between(1, habits_.blocks_max);
  request.lba = world_.between(0, habits_.sectors - request.blocks);
  const bool has_fua = request.kind == kWrite || request.kind == kCompareAndWrite;
  request.fua = has_fua && world_.one_in(4);
  if (world_.one_in(habits_.ordered_odds)) {
    request.attribute =
        world_.one_in(3) ? scsi::Attribute::kHeadOfQueue : scsi::Attribute::kOrdered;
  }
  request.expected = model_.disk(request.volume).sector(request.lba).versions.back().stamp;
  if (request.kind == kCopy) {
    request.source_volume = world_.below(kVolumes);
    request.source_lba = world_.between(0, habits_.sectors - request.blocks);
    if (world_.one_in(2)) request.lun = request.source_volume;
  }
  return request;
}

void Port::draw_reservation(Request& request) {
  request.lun = request.volume = 0;
  request.kind = Kind::kRegister;
  request.fua = habits_.aptpl;
  if (index_ != 0 || world_.one_in(4)) return;
  request.kind = world_.one_in(3) ? Kind::kReserve : Kind::kPreempt;
  request.victim = world_.between(1, habits_.ports - 1);
}

void Port::send_read(size_t volume) {
  send(*links_[0], {.kind = Kind::kRead, .lun = volume, .volume = volume, .blocks = kSectors});
}

void Port::send_management() {
  Link* link = draw_link();
  const auto is_function = [](const auto& entry) { return entry.second.request->is_management(); };
  if (link == nullptr || std::ranges::count_if(outstanding_, is_function) >= kFunctionsMax) return;
  Request request{.kind = world_.one_in(2) ? Kind::kLunReset : Kind::kAbortTaskSet};
  request.lun = request.volume = world_.below(kVolumes);
  if (!outstanding_.empty() && world_.one_in(2)) {
    const auto& victim = *std::next(outstanding_.begin(), world_.below(outstanding_.size()));
    link = victim.second.link;
    if (is_function(victim) || !link->has_room()) return;
    request = {.kind = Kind::kAbortTask, .lun = victim.second.request->lun, .victim = victim.first};
  }
  send(*link, std::move(request));
}

void Port::send(Link& link, Request request) {
  request.tag = model_.next_tag();
  request.port = index_;
  request.host = host_;
  request.encode();
  const auto shared = std::make_shared<Request>(std::move(request));
  model_.on_sent(shared);
  outstanding_[shared->tag] = {shared, &link};
  link.send(shared);
}

bool Port::progress() {
  bool moved = false;
  for (const auto& [link, cut] : abandoned_) {
    if (cut) link->cut();  // Again, because its login may have been accepted only now.
    moved |= link->progress();
    link->answers.clear();
  }
  std::erase_if(abandoned_, [](const Abandoned& each) { return each.link->released(); });

  const bool was_logged_in = logged_in();
  for (size_t i = 0; i < links_.size(); ++i) {
    Link& link = *links_[i];
    moved |= link.progress();
    if (i == 0 && !was_logged_in && logged_in()) model_.on_login(index_, host_, login_sent_);
    for (const Answer& answer : std::exchange(link.answers, {})) take_answer(link, answer);
  }
  if (std::ranges::none_of(links_, &Link::ended)) return moved;
  world_.count(is_stranger() ? "stranger refused" : "connection ended by the target");
  abandon_links(true);
  return true;
}

void Port::take_answer(Link& link, const Answer& answer) {
  const auto found = outstanding_.find(answer.tag);
  if (found == outstanding_.end()) {
    violation(fmt::format("request {} is over, but port {} got an answer", answer.tag, index_));
  }
  const std::shared_ptr<Request> request = found->second.request;
  forget(answer.tag);
  last_answer_was_good_ = answer.good;
  model_.on_answer(*request, answer);
  if (request->kind == Kind::kAbortTask) {
    // Linux takes any answer for success.
    model_.seal(request->victim);
    forget(request->victim);
  } else if (request->is_management() && answer.good) {
    end_victims(link, *request);
  } else if (request->is_management()) {
    abandon_links(true);
  }
}

// Nothing orders the channels of an SRP initiator, and it goes on waiting for each status.
void Port::end_victims(Link& link, const Request& function) {
  for (auto at = outstanding_.begin(); at != outstanding_.end() && at->first < function.tag;) {
    const auto [request, used] = (at++)->second;
    if (used != &link || request->is_management() || request->lun != function.lun) continue;
    model_.seal(request->tag);
    if (protocol_ != config::Protocol::kSrp) forget(request->tag);
  }
}

void Port::forget(uint32_t tag) {
  if (const auto entry = outstanding_.extract(tag)) entry.mapped().link->forget(tag);
}

void Port::walk_away() {
  if (links_.empty()) return;
  const bool logs_out = logged_in() && world_.one_in(4);
  if (logs_out) links_[0]->log_out();
  const bool cut = !logs_out && world_.one_in(2);
  world_.count(logs_out ? "logout" : cut ? "disconnect" : "silent disconnect");
  abandon_links(cut);
}

void Port::abandon_links(bool cut) {
  world_.trace("port {} gives up its connections", index_);
  outstanding_.clear();
  for (auto& link : std::exchange(links_, {})) abandoned_.push_back({std::move(link), cut});
}

void Port::lose_all() {
  abandon_links(true);
  cut_abandoned();
}

void Port::cut_abandoned() {
  for (Abandoned& each : abandoned_) {
    each.cut = true;
    each.link->cut();
  }
}

std::string Port::awaited() const {
  if (!abandoned_.empty()) return "the target to close a connection";
  if (!std::ranges::all_of(links_, &Link::logged_in)) return "the answer to a login";
  if (outstanding_.empty()) return {};
  const Request& oldest = *outstanding_.begin()->second.request;
  return fmt::format("the answer to {} {}", oldest.name(), oldest.tag);
}

bool Port::has_full_allowance() const {
  return std::ranges::all_of(links_, &Link::has_full_allowance);
}

}  // namespace rdmatgt::sim
