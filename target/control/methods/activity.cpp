// Queries about what goes on, and subscriptions to it.
#include <nlohmann/json.hpp>

#include "base/text.h"
#include "target/control/client.h"
#include "target/control/methods/methods.h"
#include "target/scsi/command_table.h"

namespace rdmatgt::control {
namespace {

using namespace std::chrono_literals;

Json to_json(const service::ChannelView& channel) {
  Json json{{"id", channel.id},
            {"thread", channel.thread},
            {"closing", channel.closing},
            {"inflight", channel.commands},
            {"parameters", Json::array()}};
  if (channel.rdma_channel) json["rdma_channel"] = *channel.rdma_channel;
  for (const auto& [name, value] : channel.parameters) {
    json["parameters"].push_back(Json::array({printable(name), printable(value)}));
  }
  return json;
}

Json to_json(const service::SessionView& session, const access::Exports& exports) {
  Json json{{"id", session.id},
            {"host", session.host},
            {"target", session.target},
            {"transport", to_string(session.login.transport)},
            {"portal", session.login.portal},
            {"initiator", printable(session.login.initiator)},
            {"authenticated", session.authenticated},
            {"age_s", (Clock::now() - session.start) / 1s},
            {"traffic", monitor::to_json(session.traffic)},
            {"luns", Json::array()}};
  if (session.login.address) json["address"] = session.login.address->to_string();
  size_t commands = 0;
  for (const service::ChannelView& channel : session.channels) {
    json["channels"].push_back(to_json(channel));
    commands += channel.commands;
  }
  json["inflight"] = commands;
  if (const auto admission = exports.admit(session.login)) {
    for (const scsi::LunGrant& lun : admission->grant.luns) {
      json["luns"].push_back(
          {{"lun", lun.lun}, {"volume", lun.volume}, {"read_only", lun.read_only}});
    }
  }
  return json;
}

Reply sessions(Parts& parts, Call& call) {
  const auto views = co_await service::list_sessions(parts.service.threads());
  const auto host = call.params.text("host");
  Json list = Json::array();
  for (const service::SessionView& view : views) {
    if (!host || *host == view.host) list.push_back(to_json(view, *parts.service.exports()));
  }
  co_return wrap("sessions", std::move(list));
}

std::string command_name(uint8_t opcode) {
  static const std::map<uint8_t, const char*> kNames{{0x00, "TEST UNIT READY"},
                                                     {0x08, "READ(6)"},
                                                     {0x0a, "WRITE(6)"},
                                                     {0x12, "INQUIRY"},
                                                     {0x15, "MODE SELECT(6)"},
                                                     {0x1a, "MODE SENSE(6)"},
                                                     {0x1b, "START STOP UNIT"},
                                                     {0x25, "READ CAPACITY(10)"},
                                                     {0x28, "READ(10)"},
                                                     {0x2a, "WRITE(10)"},
                                                     {0x2e, "WRITE AND VERIFY(10)"},
                                                     {0x2f, "VERIFY(10)"},
                                                     {0x34, "PRE-FETCH(10)"},
                                                     {0x35, "SYNCHRONIZE CACHE(10)"},
                                                     {0x41, "WRITE SAME(10)"},
                                                     {0x42, "UNMAP"},
                                                     {0x55, "MODE SELECT(10)"},
                                                     {0x5a, "MODE SENSE(10)"},
                                                     {0x5e, "PERSISTENT RESERVE IN"},
                                                     {0x5f, "PERSISTENT RESERVE OUT"},
                                                     {0x83, "EXTENDED COPY"},
                                                     {0x88, "READ(16)"},
                                                     {0x89, "COMPARE AND WRITE"},
                                                     {0x8a, "WRITE(16)"},
                                                     {0x8b, "ORWRITE(16)"},
                                                     {0x8e, "WRITE AND VERIFY(16)"},
                                                     {0x8f, "VERIFY(16)"},
                                                     {0x90, "PRE-FETCH(16)"},
                                                     {0x91, "SYNCHRONIZE CACHE(16)"},
                                                     {0x93, "WRITE SAME(16)"},
                                                     {0x9e, "SERVICE ACTION IN(16)"},
                                                     {0xa0, "REPORT LUNS"},
                                                     {0xa3, "MAINTENANCE IN"},
                                                     {0xa8, "READ(12)"},
                                                     {0xaa, "WRITE(12)"},
                                                     {0xae, "WRITE AND VERIFY(12)"},
                                                     {0xaf, "VERIFY(12)"}};
  const auto found = kNames.find(opcode);
  return found != kNames.end() ? found->second : fmt::format("opcode {:02X}h", opcode);
}

Json to_json(const service::CommandView& command) {
  constexpr std::array kPhases{"order", "limit", "buffer", "fence", "host-data", "disk", "reply"};
  return {{"session", command.session},
          {"host", command.host},
          {"volume", command.volume},
          {"tag", fmt::format("{:#x}", command.tag)},
          {"command", command_name(command.cdb[0])},
          {"cdb", to_hex(Bytes(command.cdb).first(scsi::cdb_bytes_of(command.cdb[0])))},
          {"bytes", command.bytes},
          {"age_us", command.age / 1us},
          {"aborted", command.aborted},
          {"phase", kPhases.at(static_cast<size_t>(command.phase))},
          {"waits_for", monitor::waits_for(command.phase)}};
}

Reply inflight(Parts& parts, Call& call) {
  auto commands = co_await service::list_commands(parts.service.threads());
  if (const auto session = call.params.number("session")) {
    std::erase_if(commands, [&](const auto& each) { return each.session != *session; });
  }
  Json result = wrap("commands", Json::array());
  result["total"] = commands.size();
  commands.resize(std::min<size_t>(commands.size(), call.params.number("limit").value_or(50)));
  for (const auto& command : commands) result["commands"].push_back(to_json(command));
  co_return result;
}

Reply statistics(Parts& parts, Call& call) {
  const monitor::Sample first = co_await monitor::take_sample(parts.service.threads());
  const auto interval_ms = call.params.number("interval_ms");
  if (!interval_ms) co_return monitor::to_json(first, nullptr);
  call.progress = "measuring";
  co_await parts.service.loop().sleep(std::chrono::milliseconds(*interval_ms));
  const monitor::Sample second = co_await monitor::take_sample(parts.service.threads());
  co_return monitor::to_json(second, &first);
}

Reply history(Parts& parts, Call&) { co_return parts.history.to_json(); }

uint64_t last_event_id(const monitor::EventLog& log) {
  return log.events().empty() ? 0 : log.events().back().id;
}

Reply events(Parts& parts, Call& call) {
  const Params& params = call.params;
  const auto since_ms = static_cast<int64_t>(params.number("since_ms").value_or(0));
  const uint64_t after_id = params.number("after_id").value_or(0);
  const uint64_t limit = params.number("limit").value_or(1000);
  const auto kind = params.text("kind");
  const auto host = params.text("host");
  const auto volume = params.text("volume");
  Json::array_t list;
  const auto& all = parts.log.events();
  for (auto at = all.rbegin(); at != all.rend() && at->id > after_id && list.size() < limit; ++at) {
    if (at->time_ms >= since_ms && (!kind || kind == at->kind) && (!host || host == at->host) &&
        (!volume || volume == at->volume)) {
      list.push_back(monitor::to_json(*at));
    }
  }
  std::ranges::reverse(list);
  Json result = wrap("events", std::move(list));
  result["last_id"] = last_event_id(parts.log);
  co_return result;
}

// One client's subscriptions. The client owns it. Events are read from the log as the client makes
// room, so it misses only those that have left the log by then.
class Feed : public ListHook<>, public std::enable_shared_from_this<Feed> {
 public:
  Feed(Parts& parts, Client& client)
      : parts_(parts), client_(client), timer_(parts.service.loop(), [this] { tick(); }) {}

  void follow_events(uint64_t after_id) { sent_id_ = after_id; }
  void follow_statistics(Duration interval) {
    interval_ = interval;
    tick();
  }
  void wake() { client_.wake(); }

  void send_events() {
    if (!sent_id_) return;
    const auto& all = parts_.log.events();
    auto next = std::ranges::upper_bound(all, *sent_id_, {}, &monitor::LoggedEvent::id);
    if (next != all.end() && next == all.begin() && next->id > *sent_id_ + 1) {
      client_.notify("lagged", wrap("dropped", next->id - *sent_id_ - 1));
      sent_id_ = next->id - 1;
    }
    for (; next != all.end() && client_.has_room(); ++next) {
      client_.notify("event", monitor::to_json(*next));
      sent_id_ = next->id;
    }
  }

 private:
  void tick() { sample(weak_from_this(), parts_.service.threads()).detach(); }

  static Async<> sample(std::weak_ptr<Feed> feed, service::IoThreads& threads) {
    monitor::Sample now = co_await monitor::take_sample(threads);
    const std::shared_ptr<Feed> self = feed.lock();
    if (!self) co_return;
    self->timer_.arm(self->interval_);
    if (!self->client_.has_room()) co_return;  // The next one covers this interval too.
    if (self->last_) self->client_.notify("statistics", monitor::to_json(now, &*self->last_));
    self->last_ = std::move(now);
  }

  Parts& parts_;
  Client& client_;
  std::optional<uint64_t> sent_id_;
  Duration interval_{};
  std::optional<monitor::Sample> last_;
  Timer timer_;
};

Reply subscribe(Parts& parts, List<Feed>& event_feeds, Call& call) {
  const auto feed = std::make_shared<Feed>(parts, *call.client);
  const uint64_t last_id = last_event_id(parts.log);
  if (call.params.flag("events").value_or(false)) {
    feed->follow_events(std::min(last_id, call.params.number("after_id").value_or(last_id)));
    event_feeds.push_back(*feed);
  }
  if (const auto interval_ms = call.params.number("statistics_ms")) {
    feed->follow_statistics(std::chrono::milliseconds(*interval_ms));
  }
  call.client->on_room = [feed] { feed->send_events(); };
  co_return wrap("last_id", last_id);
}

}  // namespace

void add_activity_methods(Parts& parts) {
  using P = Parameter;
  add_query(parts, "sessions", sessions, {{"host"}});
  add_query(parts, "inflight", inflight, {{"limit", P::kNumber}, {"session", P::kNumber}});
  add_query(parts, "statistics", statistics,
            {{"interval_ms", P::kNumber, P::kOptional, 100, 10'000}});
  add_query(parts, "statistics.history", history);
  add_query(parts, "events", events,
            {{"since_ms", P::kNumber},
             {"after_id", P::kNumber},
             {"limit", P::kNumber},
             {"kind"},
             {"host"},
             {"volume"}});

  const auto feeds = std::make_shared<List<Feed>>();
  parts.log.set_listener([feeds](const monitor::LoggedEvent&) {
    for (Feed& feed : *feeds) feed.wake();
  });
  parts.methods["subscribe"] = {
      .parameters = {{"events", P::kFlag},
                     {"after_id", P::kNumber},
                     {"statistics_ms", P::kNumber, P::kOptional, 100, 60'000}},
      .handler = [&parts, feeds](Call& call) { return subscribe(parts, *feeds, call); },
      .in_bundle = false};
}

}  // namespace rdmatgt::control
