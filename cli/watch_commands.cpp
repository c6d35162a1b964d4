#include <unistd.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "cli/commands.h"
#include "cli/listings.h"
#include "cli/output.h"
#include "cli/units.h"

namespace rdmatgt::cli {
namespace {

constexpr size_t kTopRowsMax = 15;

void show_status(Value status) {
  const auto problems = status["problems"].items();
  say("{}", problems.empty() ? "No problems." : count_text(problems.size(), "problem") + ":");
  show_problems(status["problems"]);
  const Value counts = status["counts"];
  say("\nrdmatgtd {}, up {}: {} of {} online, {}, {}, {}", status["version"].text(),
      duration_text(status["uptime_s"].number()), counts["volumes_online"].text(),
      count_text(counts["volumes"].integer(), "volume"),
      count_text(counts["hosts"].integer(), "host"),
      count_text(counts["targets"].integer(), "target"),
      count_text(counts["sessions"].integer(), "session"));
  for (const Value portal : status["portals"].items()) {
    say("  {} {}", portal["name"].text(), portal["listening"].flag() ? "listens" : "is down");
  }
}

void show_sessions(Value result) {
  Table table({">ID", "HOST", "TRANSPORT", "ADDRESS", "TARGET", ">LUNS", ">CHANNELS", ">IN FLIGHT",
               ">READ", ">WRITTEN", ">AGE", "INITIATOR"});
  for (const Value session : result["sessions"].items()) {
    table.add({session["id"].text(), session["host"].text(),
               session["transport"].text() + (session["authenticated"].flag() ? "+chap" : ""),
               session["address"].text(), session["target"].text(),
               std::to_string(session["luns"].items().size()),
               std::to_string(session["channels"].items().size()), session["inflight"].text(),
               bytes_text(session["traffic"]["read_bytes"].number()),
               bytes_text(session["traffic"]["write_bytes"].number()),
               duration_text(session["age_s"].number()), session["initiator"].text()});
  }
  table.print("No sessions. If a host cannot log in, `rdmatgt why HOST` says why.");
}

Result<int> sessions(Context& context, Json& arguments) {
  // A misspelt name would look like a host that is not logged in.
  if (arguments.contains("host")) {
    const auto known = context.call("hosts", {{"name", arguments["host"]}});
    if (!known) return pass_on(known);
  }
  return query("sessions", show_sessions)(context, arguments);
}

std::string microseconds_text(Value value) {
  return value.number() == 0 ? "" : duration_text(value.number() / 1e6);
}

void show_rates(Value statistics, const std::string& by, size_t rows_max) {
  const bool by_host = by != "volume";
  const bool by_volume = by == "volume" || by == "pair";
  std::vector<Value> rows = statistics[by == "pair" ? "usage" : by + 's'].items();
  std::ranges::stable_sort(rows, std::greater(),
                           [](Value row) { return row["rates"]["iops"].number(); });
  if (rows.size() > rows_max)
    rows.erase(rows.begin() + static_cast<ptrdiff_t>(rows_max), rows.end());
  rows.insert(rows.begin(), statistics["total"]);

  Table table({"?HOST", "?VOLUME", "?>SESSION", ">IOPS", ">READ", ">WRITE", ">LATENCY", ">QUEUE",
               ">FABRIC", ">DISK", ">P99", ">ERRORS/S"});
  for (const Value& row : rows) {
    const Value rates = row["rates"];
    const auto name = [&](bool shown, const char* key) {
      return !shown ? "" : &row == rows.data() ? "(all)" : row[key].text();
    };
    table.add({name(by_host, "host"), name(by_volume, "volume"), row["session"].text(),
               fmt::format("{:.0f}", rates["iops"].number()),
               bytes_text(rates["read_bytes_per_second"].number()) + "/s",
               bytes_text(rates["write_bytes_per_second"].number()) + "/s",
               microseconds_text(rates["latency_us"]), microseconds_text(rates["queue_us"]),
               microseconds_text(rates["fabric_us"]), microseconds_text(rates["disk_us"]),
               microseconds_text(rates["p99_us"]),
               fmt::format("{:.0f}", rates["errors_per_second"].number())});
  }
  say("");
  table.print("");
}

Result<int> top(Context& context, Json& arguments) {
  const bool redraws =
      ::isatty(STDOUT_FILENO) == 1 && !context.json && !arguments.contains("count");
  const uint64_t count = arguments.value("count", redraws ? UINT64_MAX : 1);
  const Json params = {{"interval_ms", arguments.value("interval_ms", uint64_t{1000})}};
  for (uint64_t round = 0; round < count && std::fflush(stdout) == 0; ++round) {
    const auto result = context.call("statistics", params);
    if (!result) return pass_on(result);
    if (context.json) {
      print_json(*result, -1);
      continue;
    }
    const Value statistics(*result);
    const char* start = redraws ? "\x1b[H\x1b[2J" : round > 0 ? "\n" : "";
    say("{}{}, over {}", start, time_text(statistics["time_ms"].integer()),
        duration_text(statistics["interval_ms"].number() / 1e3));
    for (const std::string& by :
         arguments.value("by", std::vector<std::string>{"host", "volume"})) {
      show_rates(statistics, by, redraws ? kTopRowsMax : SIZE_MAX);
    }
  }
  return kDone;
}

void show_inflight(Value result) {
  Table table({">AGE", ">SESSION", "HOST", "VOLUME", "COMMAND", ">SIZE", "WAITS FOR"});
  const auto commands = result["commands"].items();
  for (const Value command : commands) {
    table.add({duration_text(command["age_us"].number() / 1e6), command["session"].text(),
               command["host"].text(), command["volume"].text(),
               command["command"].text() + (command["aborted"].flag() ? " (aborted)" : ""),
               bytes_text(command["bytes"].number()), command["waits_for"].text()});
  }
  table.print("No commands are in flight.");
  if (result["total"].integer() > commands.size()) {
    say("These are the oldest {} of {}; --limit shows more.", commands.size(),
        result["total"].text());
  }
}

void show_events(Value result) {
  const auto events = result["events"].items();
  if (events.empty()) say("No events.");
  for (const Value event : events) show_event(event);
}

Result<int> follow_events(Context& context, const Json& filter) {
  const auto show = [&](const Json& event) {
    for (const char* key : {"kind", "host", "volume"}) {
      if (filter.contains(key) && Value(event)[key].raw_text() != Value(filter)[key].raw_text())
        return;
    }
    context.json ? print_json(event, -1) : show_event(Value(event));
  };
  auto past = context.call("events", filter);
  if (!past) return pass_on(past);
  for (const Json& event : (*past)["events"]) show(event);

  // The events that were stored meanwhile may come before the answer.
  api::Client& client = **context.client();
  client.send("subscribe", {{"events", true}, {"after_id", (*past)["last_id"]}});
  while (std::fflush(stdout) == 0) {
    auto received = client.receive(std::nullopt);
    if (!received) return pass_on(received);
    const Value message(*received);
    if (message["error"].present()) return fail("{}", message["error"]["message"].text());
    if (message["method"].text() == "event") show((*received)["params"]);
    if (message["method"].text() == "lagged") {
      complain(fmt::format("rdmatgt: {} came too fast to show",
                           count_text(message["params"]["dropped"].integer(), "event")));
    }
  }
  return kDone;
}

Result<int> events(Context& context, Json& arguments) {
  const bool follows = arguments.erase("follow") > 0;
  if (!arguments.contains("limit") && !arguments.contains("since_ms")) {
    arguments["limit"] = follows ? 10 : 100;
  }
  return follows ? follow_events(context, arguments)
                 : query("events", show_events)(context, arguments);
}

void show_reservations(Value result) {
  Table table({"VOLUME", "KEY", "HOST", "HOLDS", "?SURVIVES REBOOT", "PORTAL", "INITIATOR"});
  for (const Value volume : result["reservations"].items()) {
    if (volume["reserved_by"].present()) {
      table.add({volume["volume"].text(), "", "", "RESERVE", "", "", volume["reserved_by"].text()});
    }
    for (const Value entry : volume["registrations"].items()) {
      table.add({volume["volume"].text(), entry["key"].text(), entry["host"].text(),
                 entry["holder"].flag() ? volume["type"].text() : "",
                 volume["persistent"].flag() ? "yes" : "no", entry["portal"].text(),
                 entry["initiator"].text()});
    }
  }
  table.print("No reservations or registrations.");
}

}  // namespace

Chapter watch_commands() {
  return {
      "Watch",
      {{.name = "status",
        .summary = "Problems, worst first, and whom they affect",
        .examples = {"status", "--json status | jq -e '.health == \"ok\"'"},
        .run = query("status", show_status)},
       {.name = "sessions",
        .summary = "Who is logged in",
        .parameters = {{"HOST", "host", Type::kHost, "Only this host's"}},
        .examples = {"sessions", "sessions node1 --json"},
        .run = sessions},
       {.name = "top",
        .summary = "IOPS, bandwidth and latency, busiest first",
        .parameters = {{"--by",
                        "by",
                        Type::kText,
                        "The rows (default: host, and volume)",
                        Count::kAny,
                        {"host", "volume", "pair", "session"}},
                       {"--interval", "interval_ms", Type::kDuration,
                        "From 100ms to 10s (default: 1s)"},
                       {"--count", "count", Type::kNumber,
                        "Samples to take (default: no end on a terminal, else 1)"}},
        .examples = {"top", "top --by session --interval 5s --count 3"},
        .run = top,
        .details = "LATENCY is the mean of QUEUE (limits and ordering), FABRIC and DISK together."},
       {.name = "inflight",
        .summary = "The oldest commands, and what each waits for",
        .parameters = {{"--limit", "limit", Type::kNumber, "How many to show (default: 50)"},
                       {"--session", "session", Type::kNumber, "Only this session's"}},
        .examples = {"inflight", "inflight --session 7"},
        .run = query("inflight", show_inflight)},
       {.name = "events",
        .summary = "Logins, refusals, faults and changes",
        .parameters = {{"--since", "since_ms", Type::kMoment, "How long ago, or a local time"},
                       {"--follow", "follow", Type::kFlag, "Keep printing new events"},
                       {"--for", "host", Type::kHost, "Only those about this host"},
                       {"--volume", "volume", Type::kVolume, "Only those about this volume"},
                       {"--kind", "kind", Type::kText, "Only this kind, such as refusal"},
                       {"--limit", "limit", Type::kNumber,
                        "The latest so many (default: 100; 10 with --follow; 1000 with --since)"}},
        .examples = {"events --since 2h", "events --since '2027-01-02 03:00' --for node1",
                     "events --follow --kind refusal"},
        .run = events},
       {.name = "reservations",
        .summary = "SCSI reservations and registered keys",
        .parameters = {{"VOLUME", "volume", Type::kVolume, "Only this volume's"}},
        .examples = {"reservations", "reservations db"},
        .run = query("reservations", show_reservations)}}};
}

}  // namespace rdmatgt::cli
